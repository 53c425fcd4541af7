package loader

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/columns"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

var fuzzedRef = batch.Ref{Target: "t", Batch: 2}

func seedManifests() []batch.Manifest {
	whole := batch.Manifest{
		Version: batch.Version, ID: "b", Lineage: "a", Target: fuzzedRef.Target, Batch: fuzzedRef.Batch,
		TakenAt: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Deletes: batch.Mark,
		Parts: []batch.Part{{Name: fuzzedRef.Part("b", 0), Size: 9, Tag: record.Tag(2, 0), Records: 3}},
		Table: schema.Table{Columns: []schema.Column{
			{ID: "1", Name: "id", Type: schema.Int64}, {ID: "2", Name: "it's -- #1", Type: schema.Date},
			{ID: "3", Name: "select", Type: schema.ArrayOf(schema.String)},
		}},
		Windows: batch.Windows{{Span: batch.Span{From: batch.Lowest, To: batch.Highest}, Content: batch.AllRows}},
	}
	dated := whole
	dated.Deletes = batch.Apply
	dated.History = &batch.History{Retention: 60}
	windowed := whole
	windowed.Table.Key = []string{"id"}
	windowed.Table.Cursor = "it's -- #1"
	windowed.Repair = true
	windowed.ExtraScanSpans = []batch.Span{{From: -5, To: 7}}
	windowed.Windows = batch.Windows{
		{Span: batch.Span{Null: true}, Content: batch.ListedKeys},
		{Span: batch.Span{From: batch.Lowest, To: 100}},
		{Span: batch.Span{From: 100, To: batch.Highest}, Content: batch.AddedRows},
	}
	captured := windowed
	captured.Changes = &batch.Changes{Spans: batch.Everything(windowed.Table), Truncations: []int64{2}}
	return []batch.Manifest{whole, dated, windowed, captured}
}

// scriptFor builds a manifest's transaction as for a new final table.
func scriptFor(l *Loader, m batch.Manifest) string {
	t := &table{Loader: l, target: m.Target}
	group := queue{{Manifest: m}}
	for _, d := range t.destinations(m) {
		mapped := columns.Plan(columns.Actual{}, nil, d.wanted, m.Batch).Columns
		for i := range mapped {
			mapped[i].Filled = true
		}
		setColumnMap(&t.progress, d.table.Name, batch.ColumnMap{Columns: mapped})
	}
	t.progress.Step = &batch.Step{ID: "step", Receipts: []batch.Receipt{t.draft(group[0], replacement{})}}
	return t.describe(group, l.Warehouse.Staging("step"), m.AcceptTable).Script()
}

// tamed returns the manifest with plain names in place of its own.
func tamed(m batch.Manifest) batch.Manifest {
	own := m.Table
	plain := func(name string) string { return fmt.Sprint("n", own.Index(name)) }
	m.ID = "x"
	m.Lineage = "x"
	m.Table.Columns = slices.Clone(own.Columns)
	m.Table.Key = slices.Clone(own.Key)
	for i, c := range own.Columns {
		m.Table.Columns[i].Name = plain(c.Name)
	}
	for i, name := range own.Key {
		m.Table.Key[i] = plain(name)
	}
	if own.Cursor != "" {
		m.Table.Cursor = plain(own.Cursor)
	}
	return m
}

var quotedText = regexp.MustCompile("`(?:[^`\\\\\n]|\\\\.)*`|'(?:[^'\\\\\n]|\\\\.)*'")

// Whatever is accepted builds SQL in which its names are only names, and which names no table but its own.
func FuzzAcceptedManifestBuildsHarmlessSQL(f *testing.F) {
	w, err := warehouse.Open(f.Context(), warehouse.Config{Project: "p", Dataset: "final", StagingDataset: "staging", Endpoint: "http://127.0.0.1"})
	if err != nil {
		f.Fatal(err)
	}
	l := &Loader{Warehouse: w}
	own := []bqsql.Table{w.Final("t"), w.Final("t" + schema.HistorySuffix), w.Final(bqsql.LedgerTable), w.Staging("step")}
	for _, m := range seedManifests() {
		data, err := json.Marshal(m)
		if err != nil {
			f.Fatal(err)
		}
		if _, err := batch.ParseManifest(fuzzedRef, data); err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := batch.ParseManifest(fuzzedRef, data)
		if err != nil {
			return
		}
		script := scriptFor(l, m)
		bare := quotedText.ReplaceAllString(script, "?")
		if bare != quotedText.ReplaceAllString(scriptFor(l, tamed(m)), "?") || strings.ContainsAny(bare, "`'\"#") || strings.Contains(bare, "--") {
			t.Fatalf("a name has changed the statements:\n%s", script)
		}
		for _, name := range quotedText.FindAllString(script, -1) {
			if name[0] == '`' && strings.Contains(name, ".") && !slices.ContainsFunc(own, func(o bqsql.Table) bool { return o.String() == name }) {
				t.Fatalf("the script names %s", name)
			}
		}
	})
}
