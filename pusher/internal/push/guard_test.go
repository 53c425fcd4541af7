package push

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

func TestAVanishedTableIsEmptiedOnlyOnceConfirmed(t *testing.T) {
	for _, tables := range []string{"tables: {t: {}}", "tables: {'public.*': {}}"} {
		f := newFixture(t, "")
		f.db.Create("other")
		f.configureAll(tables)
		f.run(Options{})
		f.load("t")
		f.db.Drop("t")
		outcome := func(options Options) Outcome {
			results := f.run(options)
			return results[len(results)-1].Outcome
		}
		got := []Outcome{outcome(Options{}), outcome(Options{Confirm: true, DryRun: true}), outcome(Options{Confirm: true}), outcome(Options{})}
		if want := []Outcome{Failed, Planned, Shipped, Retired}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", tables, got, want)
		}
		f.load("t")
		f.wantCopied("t")
	}
}

func TestATableThatNeverWasIsNamed(t *testing.T) {
	f := newFixture(t, "")
	f.db.Drop("t")
	f.wantRefused(Options{Confirm: true}, "no such table")
}

func TestAnotherDatabaseNeedsConfirmingByName(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.copy(Options{})
		before := f.objects("")
		f.db = newShop("other")
		f.update(3)
		f.wantRefused(Options{Confirm: true}, "belongs to a different database")
		if !slices.Equal(f.objects(""), before) {
			f.Error("the other database's objects have changed")
		}
		f.copy(Options{Confirm: true, Named: true})
		f.push(Options{}, Unchanged)
	})
}

func TestATargetFollowsAnotherTableOnlyOnceConfirmed(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.db.Create("other")
	f.configureAll("tables: {other: {target: t}}")
	f.wantRefused(Options{}, "would be made to follow public.other")
	f.push(Options{Confirm: true}, Shipped)
}

func TestMarkedRowsAreDroppedOnlyOnceConfirmed(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	sourcetest.Delete(f.db, "t", 3)
	f.push(Options{}, Shipped)
	f.configure("deletes: apply")
	f.wantRefused(Options{}, "would delete the marked rows")
	f.load("t")
	f.wantRefused(Options{}, "would delete the marked rows")
	if m := f.copy(Options{Confirm: true})[0]; !m.DropMarked || m.Deletes != batch.Apply {
		t.Errorf("got %+v", m)
	}
}

func TestALeakIsLetOutOnlyByName(t *testing.T) {
	f := newFixture(t, "exclude: [place]")
	f.db.Leak("t")
	const refusal = `column "note" comes from "secret"`
	f.wantRefused(Options{Confirm: true, Matched: true}, refusal)

	e := f.entries()[0]
	sourcetest.Must(t, f.db.Engine().WithSnapshot(t.Context(), e, func(ctx context.Context, s source.Snapshot) error {
		opened, err := s.Open(ctx, e, nil)
		sourcetest.Must(t, err)
		for _, err := range []error{f.pusher().Guard(ctx, e, f.state("t"), opened), f.pusher().CheckLeaks(ctx, e, f.state("t"), opened)} {
			if !strings.Contains(fmt.Sprint(err), refusal) {
				t.Errorf("another command is told %v", err)
			}
		}
		return nil
	}))

	f.push(Options{Confirm: true, Named: true}, Shipped)
	f.push(Options{}, Unchanged)
	if exclusions := f.state("t").Heartbeat.Exclusions; len(exclusions) != 1 {
		t.Errorf("the heartbeat remembers %v", exclusions)
	}
}

func TestATableKeepsOutOfAnothersCompanions(t *testing.T) {
	for suffix, settings := range map[string]string{
		schema.HistorySuffix:   "mode: snapshot, history: true",
		schema.ChangelogSuffix: "mode: cdc, changelog: true",
	} {
		owner := "tables: {t: {" + settings + "}}"
		intruder := "tables: {t: {target: t" + suffix + "}}"
		for _, configs := range [][2]string{{owner, intruder}, {intruder, owner}} {
			f := newFixture(t, "")
			f.configureAll(configs[0])
			f.push(Options{}, Shipped)
			f.configureAll(configs[1])
			results := f.run(Options{Confirm: true, Named: true})
			if last := results[len(results)-1]; !strings.Contains(last.Error, "a `target:` of its own") {
				t.Errorf("%s after %s: %+v", configs[1], configs[0], last)
			}
		}
	}
}

func TestARetiredTableThatIsBlockedQueuesNothingMore(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.db.Drop("t")
	f.push(Options{Confirm: true}, Shipped)
	f.block(batch.Retry)
	f.wantRefused(Options{}, "is ERROR: broken")
	f.block(batch.Replace)
	f.copy(Options{})
}
