package status

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Source is the config's database. Without an address, every target counts as its own.
type Source struct {
	Address batch.Address
	// Ask connects. It is called only if some target was not last pushed from Address.
	Ask func(context.Context) (Answer, error)
}

// Answer is what a database says of itself.
type Answer struct {
	Identity state.Identity
	Listed   []catalog.Listed
}

// UnsureError is a target that may be another database's, while the source cannot be asked.
// It does not name the target, so that the tables which share it can be told of it once.
type UnsureError struct {
	Pusher batch.Address
	Cause  error
}

func (u UnsureError) Error() string {
	return fmt.Sprintf("cannot tell whether the target is this source's: it was last pushed from %s, and the source did not answer: %v",
		u.Pusher, u.Cause)
}

// checkOwners sets the Refusal of each table that is not known to be the source's. It returns the source's relations, if it was asked.
func checkOwners(ctx context.Context, bucket *store.Bucket, stored []Table, src Source) ([]catalog.Listed, error) {
	var elsewhere []*Table
	var here []batch.Source
	for i, t := range stored {
		recorded := t.Heartbeat.Source
		switch {
		case recorded != nil && recorded.Address == src.Address:
			here = append(here, *recorded)
		case recorded != nil || t.hasBatch():
			elsewhere = append(elsewhere, &stored[i])
		}
	}
	if src.Address == (batch.Address{}) || len(elsewhere) == 0 {
		return nil, nil
	}
	answer, askErr := src.Ask(ctx)
	return answer.Listed, Each(ctx, len(elsewhere), func(i int) {
		t := elsewhere[i]
		if askErr != nil {
			t.Refusal = refusalByHeartbeats(*t, src.Address, here, askErr)
		} else {
			t.checkOwner(ctx, bucket, answer.Identity)
		}
	})
}

func (t Table) hasBatch() bool { return t.Heartbeat.Batch > 0 || t.Progress.Applied > 0 }

// checkOwner judges the target as a push would.
func (t *Table) checkOwner(ctx context.Context, bucket *store.Bucket, own state.Identity) {
	s := state.State{Standing: t.Standing, Target: t.Target, Last: max(1, t.Heartbeat.Batch)}
	if t.Heartbeat.Source == nil && t.Unreadable == nil {
		// Only the manifest says where the batch came from.
		s, t.Unreadable = state.Load(ctx, bucket, t.Target)
	}
	t.Refusal = s.CheckOwner(own, t.Name)
}

// refusalByHeartbeats judges a target without the source. Here holds what heartbeats record at the source's address.
func refusalByHeartbeats(t Table, address batch.Address, here []batch.Source, askErr error) error {
	recorded := t.Heartbeat.Source
	if recorded == nil {
		// An older pusher's heartbeat gives no reason for doubt.
		return nil
	}
	samePrimary := func(s batch.Source) bool { return s.Same(*recorded) && s.Started != 0 && s.Started == recorded.Started }
	switch {
	case recorded.WasAt(address.Server) && recorded.Address.Name == address.Name:
		return nil
	case slices.ContainsFunc(here, samePrimary):
		return nil
	case len(here) > 0 && !slices.ContainsFunc(here, recorded.Same):
		return state.ForeignError{Target: t.Target, Owner: recorded.Address}
	default:
		return UnsureError{Pusher: recorded.Address, Cause: askErr}
	}
}

// Unsure reports whether it is not known whose the target is.
func (t Table) Unsure() bool { return errors.As(t.Refusal, new(UnsureError)) }

func (t Table) isForeign() bool { return errors.As(t.Refusal, new(state.ForeignError)) }

// refusedWith returns a row that shows nothing but the table's name, and why its target is not the source's.
func (t Table) refusedWith(refusal error) Table {
	if foreign, ok := errors.AsType[state.ForeignError](refusal); ok {
		foreign.Table = t.Name
		refusal = foreign
	}
	row := Table{Name: t.Name, ChangelogOf: t.ChangelogOf, Refusal: refusal, relation: t.relation}
	row.Heartbeat.Paused = t.Heartbeat.Paused
	return row
}

// ownTables returns the config's tables. One whose target is, or may be, another database's has only its Refusal.
// Listed is empty if the source was not asked.
func ownTables(stored []Table, configured []config.Table, listed []catalog.Listed) []Table {
	foreign := map[string]Table{}
	for _, t := range stored {
		// A target without a batch is still free.
		if t.isForeign() && t.hasBatch() {
			foreign[t.Target] = t
		}
	}
	tables := covered(slices.DeleteFunc(slices.Clone(stored), Table.isForeign), configured)
	for i, t := range tables {
		if t.Refusal != nil {
			tables[i] = t.refusedWith(t.Refusal)
		}
	}
	for _, c := range configured {
		taken, isTaken := foreign[selection.TargetOf(c, c.Schema, c.Relation)]
		i := slices.IndexFunc(tables, func(t Table) bool { return t.Target == "" && t.Name == c.Name })
		if isTaken && !c.Pattern && i >= 0 {
			tables[i] = emptyRow(c).refusedWith(taken.Refusal)
		}
	}
	if len(foreign) == 0 {
		return tables
	}
	// A refused table leaves nothing in the bucket, so only the source knows that a pattern covers it.
	for _, e := range selection.Entries(configured, listed) {
		taken, isTaken := foreign[e.Target]
		if isTaken && e.Pattern {
			tables = append(tables, emptyRow(e.Table).refusedWith(taken.Refusal))
		}
	}
	sortByName(tables)
	return tables
}
