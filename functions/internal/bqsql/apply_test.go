package bqsql

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func applyTo(table schema.Table, windows batch.Windows) Apply {
	a := Apply{
		Shape: Shape{Final: Table{"p", "d", "orders"}, Table: table}, Staging: Table{"p", "s", "step"},
		Ledger: Ledger{
			Table: Table{"p", "d", LedgerTable}, Target: "orders", Lineage: "L", Step: "step", Predecessor: 6,
			Entries: []batch.Receipt{{Batch: 7, ManifestID: "M", SourceRows: 30, ShippedRows: 4, TakenAt: time.Unix(1_800_000_000, 0)}},
		},
		Deletes: batch.Mark, FirstRow: 1000, Written: windows.Spans(), Verify: windows,
	}
	for i, c := range table.Columns {
		a.Names = append(a.Names, c.Name)
		a.Comparable = append(a.Comparable, i)
	}
	return a
}

func TestScriptsAreThoseReviewed(t *testing.T) {
	march := batch.Span{From: 20513, To: 20544}
	base := applyTo(schema.Table{Key: []string{"id"}, Cursor: "day", Columns: []schema.Column{
		{Name: "id", Type: schema.Int64}, {Name: "day", Type: schema.Date}, {Name: "it's", Type: schema.String},
	}}, batch.Windows{{Span: march, Stamp: batch.Stamp{Rows: 30, Versions: 900}}})
	listed := []Listing{{Span: march, Batch: 7}}
	scripts := map[string]string{"checksums": Checksums(base.Staging, base.Table) + "\n", "sketch": base.Sketch(base.Written, []int64{11, 13}) + "\n"}
	for name, change := range map[string]func(*Apply){
		"add": func(a *Apply) { a.OnlyInserts = true },
		"mark": func(a *Apply) {
			a.Listings = listed
			a.MayReturn = true
			a.ExtraScanSpans = []batch.Span{{Null: true}}
		},
		"not_in_sketch": func(a *Apply) { a.NotInSketch = NotInSketch{Batch: 7, Hashes: []int64{11, 12}} },
		"unsent":        func(a *Apply) { a.Unsent = batch.Unsent{Columns: []int{2}, Moves: 1} },
		"apply_without_key": func(a *Apply) {
			a.Listings = listed
			a.Key = nil
			a.ByContent = true
			a.Deletes = batch.Apply
		},
		"salvage_for_reload": func(a *Apply) {
			a.Key = []string{"id", "it's"}
			a.Verify = nil
			a.Repair = true
			a.Ledger.AcceptTable = true
			a.Parts = []batch.Part{{Tag: 70001, Records: 5}, {Tag: 70003, Records: 2}}
		},
	} {
		a := base
		change(&a)
		scripts[name] = a.Script()
	}
	for name, sql := range scripts {
		wantGolden(t, name, sql)
	}
}

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".sql")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got; rewrite with -update):\n%s", path, diff)
	}
}

func TestOtherStatementsAreThoseReviewed(t *testing.T) {
	march := batch.Span{From: 20513, To: 20544}
	a := applyTo(schema.Table{
		Key:       []string{"id"},
		Cursor:    "day",
		Columns:   []schema.Column{{Name: "id", Type: schema.Int64}, {Name: "day", Type: schema.Date}},
		Partition: &schema.Partition{Column: "day", Unit: "DAY"},
	}, batch.Windows{{Span: march}})
	a.OnlyInserts = true
	a.Spread = true
	history := History{Table: Table{"p", "d", "orders__history"}, Names: a.Names, TakenAt: time.Unix(1_800_000_000, 0), Retention: 48 * time.Hour}
	audit := Audit{Shape: a.Shape, Staging: a.Staging, Request: batch.Audit{
		Parts:   []batch.Part{{}},
		Windows: []batch.AuditWindow{{Span: march, Since: 900, Recent: 5, Kept: true}},
		Before:  new(march.From + 10),
	}}
	widened := []schema.Column{{Name: "n", Type: schema.Numeric}}
	renames := []Rename{{From: "a", To: "b"}, {From: "it's", To: "a"}, {From: schema.ExactColumn, To: "kept", Copies: true}}
	for name, statements := range map[string][]string{
		"alter":   {Alter(a.Final, widened, renames)},
		"audit":   {audit.SQL()},
		"history": history.statements(a.Shape),
		"spread":  a.merges(),
	} {
		wantGolden(t, name, strings.Join(statements, ";\n\n")+"\n")
	}
}

// The columns have PostgreSQL's longest names, and every other window is listed. Matching without a key takes more text.
func TestTheLargestBatchesFitAQuery(t *testing.T) {
	for _, c := range []struct{ columns, keys, windows int }{{1600, 1, 1000}, {1200, 0, 1000}, {100, 0, batch.MaxWindows}} {
		table := schema.Table{Columns: make([]schema.Column, c.columns)}
		for i := range table.Columns {
			table.Columns[i] = schema.Column{Name: fmt.Sprintf("c%062d", i), Type: schema.String}
		}
		table.Columns[0].Type = schema.Timestamp
		table.Cursor = table.Columns[0].Name
		for _, column := range table.Columns[:c.keys] {
			table.Key = append(table.Key, column.Name)
		}
		var (
			windows  batch.Windows
			listings []Listing
		)
		for i := range int64(c.windows) {
			span := batch.Span{From: i*1_000_000 + 1, To: (i+1)*1_000_000 + 1}
			windows = append(windows, batch.Window{Span: span, Stamp: batch.Stamp{Rows: 1_000_000, Versions: 4_000_000_000_000_000}})
			if i%2 == 0 {
				listings = append(listings, Listing{Span: span, Batch: 100_000})
			}
		}
		a := applyTo(table, windows)
		a.Listings = listings
		a.ByContent = c.keys == 0
		a.MayReturn = true
		if n := len(a.Script()); n > MaxLength {
			t.Errorf("%d columns and %d windows take %d characters", c.columns, c.windows, n)
		}
	}
}
