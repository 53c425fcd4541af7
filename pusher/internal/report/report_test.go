package report

import (
	"bytes"
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/shared/batch"
)

var pageFile = flag.String("page", "", "write the page of docs/report.png to this file")

func render(t rapid.TB, r Report) string {
	t.Helper()
	page, err := r.HTML()
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestShop(t *testing.T) {
	page := render(t, shop())
	for _, text := range []string{"1 of 8 tables needs attention", "Query exceeded limit", "43 of 48 windows verified", "212,480,117", "IN_PROGRESS", "<code>waybill retry</code>"} {
		if !strings.Contains(page, text) {
			t.Errorf("the page does not say %q", text)
		}
	}
	if outside := regexp.MustCompile(`(?i)<script|<link|<img|\bsrc=|url\(|@import|href="[^#]|ZgotmplZ|NaN`).FindString(page); outside != "" {
		t.Errorf("the page has %q", outside)
	}
	if *pageFile != "" {
		if err := os.WriteFile(*pageFile, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNoWindowIsVerifiedOnTrust(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Table)
		want   string
	}{
		"a batch in progress":    {func(*Table) {}, "45 good busy"},
		"an unreadable manifest": {func(t *Table) { t.Batches[0].Contents = nil }, "0 busy"},
		"a backlog past history": {func(t *Table) { t.Progress.Applied = t.Last - 10 }, "0 busy"},
		"a failed batch":         {func(t *Table) { t.Progress.Failure = &batch.Failure{Batch: t.Last, Final: true} }, "45 good bad"},
		"a dropped table":        {func(t *Table) { t.Progress.Failure = &batch.Failure{Final: true, Remedy: batch.Reload} }, "0 bad"},
		"a pending window":       {func(t *Table) { t.Newest.Windows[3].Pending = batch.PendingFirstLoad }, "44 good quiet good busy"},
	} {
		table := madeUp("t", 4700, 10, 3).waitingFor(batch.InProgress, 3)
		c.change(&table)
		coverage := table.coverage()
		got := fmt.Sprint(coverage.Verified)
		for _, s := range coverage.Segments {
			got += " " + s.Tone
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestTotalsStartWhereEveryHistoryIsRead(t *testing.T) {
	short := madeUp("short", 4700, 10, 3)
	v := Report{At: reportTime, Tables: []Table{madeUp("long", 4700, 10, 50), short}}.view()
	if from := v.Plots[0].From; !from.Equal(short.Batches[2].TakenAt) {
		t.Fatalf("the plots start at %s, before the short history at %s", from, short.Batches[2].TakenAt)
	}
}

func TestPlotsStaySmallWhateverTheClocksSay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Batch {
			taken := time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "taken"), 0)
			return Batch{Receipt: batch.Receipt{TakenAt: taken, ShippedRows: rapid.Int64().Draw(t, "rows")}}
		}), 1, 5).Draw(t, "batches")
		for _, p := range plots(batches, time.Time{}, reportTime) {
			if p.Bars < 1 || p.Bars > maxBars+1 || strings.ContainsAny(p.Path, "-NI") {
				t.Fatalf("%+v", p)
			}
		}
	})
}

// Whatever the names, the page has the same markup, and shows them as they are.
func TestHostileTextStaysText(t *testing.T) {
	with := func(text string) Report {
		table := madeUp("t", 4700, 10, 2).waitingFor(batch.Error, 1)
		table.Name, table.Target, table.Cause = text, text, text
		table.Newest.Origin.Mode, table.Newest.Table.Cursor, table.Newest.Table.Columns[0].Name = text, text, text
		b := &table.Batches[0]
		b.Range, b.Cause, b.ManifestID, b.Jobs, table.Batches[1].Error = text, text, text, []string{text}, text
		return Report{Bucket: text, At: reportTime, Tables: []Table{table}}
	}
	tag := regexp.MustCompile(`<[^>]*>`)
	plain := render(t, with("harmless"))
	pieces := []string{"<script>", "</title>", "</style>", "</svg>", "<!--", "-->", `"`, "'", "`", "&amp;", "&", "<", ">", " onload=", "{{.}}", "javascript:", "\x00", "\n", "\u202e"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(pieces), rapid.StringN(1, 4, -1)), 1, 6).Draw(t, "text"), "")
		page := render(t, with(text))
		if got, want := tag.FindAllString(page, -1), tag.FindAllString(plain, -1); !slices.Equal(got, want) {
			t.Fatalf("markup (-want +got):\n%s", cmp.Diff(want, got))
		}
		shown := func(page string) string { return html.UnescapeString(tag.ReplaceAllString(page, "")) }
		if got, want := shown(page), strings.ReplaceAll(shown(plain), "harmless", format.Printable(text)); got != want {
			t.Fatalf("text (-want +got):\n%s", cmp.Diff(want, got))
		}
	})
}

func TestThreeHundredTablesMakeASmallPage(t *testing.T) {
	r := Report{At: reportTime}
	for i := range 300 {
		r.Tables = append(r.Tables, madeUp(fmt.Sprint("t", i), 1e7, 1000, DefaultDepth(300)))
	}
	page, err := r.HTML()
	if err != nil || len(page) > 5e6 || bytes.Count(page, []byte("<details>")) != 300 {
		t.Fatalf("%d bytes with %d folded tables, error %v", len(page), bytes.Count(page, []byte("<details>")), err)
	}
}
