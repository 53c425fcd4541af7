package batch_test

import (
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

var soundRef = batch.Ref{Target: "orders", Batch: 2}

func soundManifest() batch.Manifest {
	return batch.Manifest{
		Version: batch.Version, ID: "b", Lineage: "a", Target: soundRef.Target, Batch: soundRef.Batch,
		TakenAt: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), SourceRows: 3, ShippedRows: 3, Deletes: batch.Mark,
		Parts: []batch.Part{{Name: soundRef.Part("b", 0), Size: 9, Tag: record.Tag(2, 0), Records: 3, Checksum: 1<<64 - 1}},
		Table: schema.Table{Columns: []schema.Column{{ID: "1", Name: "day", Type: schema.Date}}, Cursor: "day"},
		Windows: batch.Windows{
			{Span: batch.Span{Null: true}},
			{Span: batch.Span{From: batch.Lowest, To: 100}, Stamp: batch.Stamp{Rows: 5}},
			{Span: batch.Span{From: 100, To: batch.Highest}, Stamp: batch.Stamp{Rows: 3, Hash: 1<<64 - 1}, Content: batch.AddedRows},
		},
	}
}

func reparse(t *testing.T, m batch.Manifest) (batch.Manifest, error) {
	t.Helper()
	data, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return batch.ParseManifest(soundRef, data)
}

func TestManifestSurvivesItsEncoding(t *testing.T) {
	got, err := reparse(t, soundManifest())
	if err = errors.Join(err, got.CheckCounts()); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(soundManifest(), got); diff != "" {
		t.Error(diff)
	}
}

func TestEachBrokenRuleOfAManifestIsNamed(t *testing.T) {
	for _, c := range []struct {
		want  string
		spoil func(*batch.Manifest)
	}{
		{"no format version", func(m *batch.Manifest) { m.Version = 0 }},
		{"upgrade the functions", func(m *batch.Manifest) { m.Version++ }},
		{"is stored as batch 2", func(m *batch.Manifest) { m.Batch++ }},
		{"letters and digits", func(m *batch.Manifest) { m.ID = "b'" }},
		{"want mark or apply", func(m *batch.Manifest) { m.Deletes = "" }},
		{"cannot replace", func(m *batch.Manifest) { m.Replaces = 3 }},
		{"taken_at", func(m *batch.Manifest) { m.TakenAt = time.Time{} }},
		{"retention", func(m *batch.Manifest) { m.History = &batch.History{Retention: -1} }},
		{"schema: ", func(m *batch.Manifest) { m.Table.Cursor = "other" }},
		{"not that of NULL", func(m *batch.Manifest) { m.Windows = m.Windows[1:] }},
		{"overlap or leave a gap", func(m *batch.Manifest) { m.Windows[1].To++ }},
		{"overlap or leave a gap", func(m *batch.Manifest) { m.Windows[1].To-- }},
		{"do not cover", func(m *batch.Manifest) { m.Windows = m.Windows[:2] }},
		{"cannot hold", func(m *batch.Manifest) { m.ExtraScanSpans = []batch.Span{{From: 0, To: 1 << 40}} }},
		{"cannot be verified", func(m *batch.Manifest) { m.Windows[2].Pending = batch.PendingFirstLoad }},
		{"cannot be verified", func(m *batch.Manifest) { m.Windows[2].Content = "some" }},
		{"out of range", func(m *batch.Manifest) { m.Changes = &batch.Changes{Truncations: []int64{0}} }},
		{"outside this batch", func(m *batch.Manifest) { m.Parts[0].Name = batch.Ref{Target: "orders", Batch: 1}.Part("b", 0) }},
		{"a tag of its own", func(m *batch.Manifest) { m.Parts = append(m.Parts, m.Parts[0]) }},
		{"a tag of its own", func(m *batch.Manifest) { m.Parts[0].Tag = record.Tag(3, 0) }},
		{"empty or over", func(m *batch.Manifest) { m.Parts[0].Size = 5 << 30 }},
	} {
		m := soundManifest()
		c.spoil(&m)
		if _, err := reparse(t, m); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error that says %q", err, c.want)
		}
	}
}

// Each manifest is as long as one may be, and spends it all on one list of empty entries.
func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const mostAllocated = 4 * batch.MaxDocumentBytes
	entries := strings.Repeat("{},", (batch.MaxDocumentBytes-200)/3) + "{}"
	for list, want := range map[string]string{
		`"windows":[*]`: "windows", `"reach":[*]`: "windows", `"changes":{"spans":[*]}`: "windows", `"parts":[*]`: "parts",
		`"schema":{"columns":[*]}`: "columns", `"origin":{"columns":[*]}`: "columns",
		`"windows":[*],"windows":[]`: "", `"origin":{"columns":[*]},"origin":{"columns":null}`: "",
	} {
		data := []byte(`{"version":1,"target":"orders","batch":2,` + strings.Replace(list, "*", entries, 1) + `}`)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := batch.ParseManifest(soundRef, data)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that names the %s", list, err, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > mostAllocated {
			t.Errorf("%s: allocated %d MiB", list, allocated>>20)
		}
	}
}

func TestObjectNamesAreReadStrictly(t *testing.T) {
	ref := batch.Ref{Target: "größe 1", Batch: batch.MaxBatch}
	if got, ok := batch.ParseRef(ref.Manifest()); !ok || got != ref {
		t.Errorf("%s is read as %v, %t", ref.Manifest(), got, ok)
	}
	if got, ok := batch.ParsePart(ref.Target, ref.Part("id", 9999)); !ok || got != ref.Batch {
		t.Errorf("the part is read as batch %d, %t", got, ok)
	}
	for _, stray := range []batch.Ref{
		{Target: "t"}, {Target: "t", Batch: batch.MaxBatch + 1}, {Target: "..", Batch: 1},
		{Target: "a/b", Batch: 1}, {Target: "_WAYBILL_batches", Batch: 1}, {Batch: 1},
	} {
		if _, ok := batch.ParseRef(stray.Manifest()); ok {
			t.Errorf("%s is taken for a manifest", stray.Manifest())
		}
	}
	for _, stray := range []string{soundRef.Part("*", 0), soundRef.Part("a/../b", 0), soundRef.Part("a", 0) + "\n", ref.Part("a", 0)} {
		if _, ok := batch.ParsePart(soundRef.Target, stray); ok {
			t.Errorf("%q is taken for a part", stray)
		}
	}
}

func TestUnsentColumnsMustBeTheSchemas(t *testing.T) {
	for name, c := range map[string]struct {
		columns []int
		valid   bool
	}{
		"known":    {[]int{0}, true},
		"none":     {nil, false},
		"negative": {[]int{-1}, false},
		"too high": {[]int{1}, false},
	} {
		m := soundManifest()
		m.Table.Key = []string{"day"}
		m.Changes = &batch.Changes{Unsent: &batch.Unsent{Columns: c.columns}}
		_, err := reparse(t, m)
		if (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
