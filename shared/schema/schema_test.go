package schema_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"waybill.invalid/shared/schema"
)

func TestNamesAreKeptWhereBigQueryTakesThem(t *testing.T) {
	for name, want := range map[string]string{
		"Größe":          "Größe",
		"1st":            "1st",
		"it's 100%":      "it's 100%",
		"net (EUR)":      "net _EUR_",
		"a.b":            "a_b",
		"q\"`\\\n":       "q____",
		" padded name ":  "_padded_name_",
		"_PARTITIONTIME": "x_PARTITIONTIME",
		"_Waybill_row":   "x_Waybill_row",
		".waybill.row":   "x_waybill_row",
	} {
		got := schema.ColumnName(name)
		if got != want {
			t.Errorf("%q becomes %q, want %q", name, got, want)
		}
	}
}

func TestAnyCleanedNameIsValid(t *testing.T) {
	pieces := []string{"a", " ", "_", ".", "/", "`", "'", "\x00", "\xff", "é", "\u0301", "\u00a0", "waybill", "partition", "*", "#"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var name strings.Builder
		for range 1 + random.IntN(5) {
			name.WriteString(pieces[random.IntN(len(pieces))])
		}
		table := schema.Table{Columns: []schema.Column{{ID: "1", Name: schema.ColumnName(name.String()), Type: schema.Bool}}}
		if err := table.Validate(); err != nil {
			t.Fatalf("%q: %v", name.String(), err)
		}
		target := schema.TargetName(name.String())
		if schema.CheckTarget(target) != nil || strings.ContainsAny(target, "./`*#\x00") {
			t.Fatalf("%q becomes the target %q", name.String(), target)
		}
	}
}

func TestEachBrokenRuleOfATableIsNamed(t *testing.T) {
	for _, c := range []struct {
		want  string
		spoil func(*schema.Table)
	}{
		{"0 columns", func(s *schema.Table) { s.Columns = nil }},
		{"columns, want 1 to", func(s *schema.Table) { s.Columns = make([]schema.Column, schema.MaxColumns+1) }},
		{"cannot name", func(s *schema.Table) { s.Columns[1].Name = schema.RowColumn }},
		{"cannot name", func(s *schema.Table) { s.Columns[1].Name = strings.Repeat("x", 301) }},
		{"unknown type", func(s *schema.Table) { s.Columns[1].Type = "ARRAY<ARRAY<INT64>>" }},
		{"unknown type", func(s *schema.Table) { s.Columns[1].Type = schema.ArrayOf(schema.JSON) }},
		{"of its own", func(s *schema.Table) { s.Columns[1].Name = "ID" }},
		{"of its own", func(s *schema.Table) { s.Columns[1].ID = "1" }},
		{"is not a column", func(s *schema.Table) { s.Key = []string{"other"} }},
		{"can bound windows", func(s *schema.Table) { s.Cursor = "ratio" }},
		{"cannot cluster", func(s *schema.Table) { s.Cluster = []string{"ratio"} }},
		{"BigQuery takes 4", func(s *schema.Table) { s.Cluster = []string{"id", "id", "id", "id", "id"} }},
		{"not an integer, date", func(s *schema.Table) { s.Partition = &schema.Partition{Column: "ratio"} }},
		{"not by \"HOUR\"", func(s *schema.Table) { s.Partition = &schema.Partition{Column: "day", Unit: "HOUR"} }},
		{"at most 4000 ranges", func(s *schema.Table) { s.Partition = &schema.Partition{Column: "id", End: 4001, Interval: 1} }},
		{"at most 4000 ranges", func(s *schema.Table) { s.Partition = &schema.Partition{Column: "id", End: 10} }},
	} {
		table := schema.Table{Columns: []schema.Column{
			{ID: "1", Name: "id", Type: schema.Int64},
			{ID: "2", Name: "ratio", Type: schema.Float64},
			{ID: "3", Name: "day", Type: schema.Date},
		}}
		c.spoil(&table)
		err := table.Validate()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error that says %q", err, c.want)
		}
	}
}

func TestBoundsLieInsideBigQuerysRange(t *testing.T) {
	for kind, want := range map[schema.Type]string{
		schema.Int64:     "-9223372036854775807 to 9223372036854775806",
		schema.Date:      "0001-01-02 to 9999-12-30",
		schema.DateTime:  "0001-01-02 00:00:00 to 9999-12-31 00:00:00",
		schema.Timestamp: "0001-01-02 00:00:00+00 to 9999-12-31 00:00:00+00",
		schema.String:    "00000000-0000-0010-0000-000000000000 to ffffffff-ffff-fff0-0000-000000000000",
	} {
		axis, _ := schema.AxisOf(kind)
		got := axis.Text(axis.First) + " to " + axis.Text(axis.Last)
		if got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestAMomentBefore1970LiesInItsOwnDay(t *testing.T) {
	axis, _ := schema.AxisOf(schema.Date)
	got := axis.Text(axis.Position(time.Date(1969, 12, 31, 23, 0, 0, 0, time.UTC)))
	if got != "1969-12-31" {
		t.Errorf("got %s", got)
	}
}
