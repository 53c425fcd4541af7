package columns_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"waybill.invalid/functions/internal/columns"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// parse reads "id:name:TYPE" words. The type is INT64 unless given.
func parse(text string) []schema.Column {
	var all []schema.Column
	for word := range strings.FieldsSeq(text) {
		parts := append(strings.Split(word, ":"), "INT64")
		all = append(all, schema.Column{ID: parts[0], Name: parts[1], Type: schema.Type(parts[2])})
	}
	return all
}

func filled(all []schema.Column) []batch.MappedColumn {
	var placed []batch.MappedColumn
	for _, c := range all {
		placed = append(placed, batch.MappedColumn{Column: c, Filled: true})
	}
	return placed
}

func describe(c columns.Change) string {
	var words []string
	for _, w := range c.Widened {
		words = append(words, w.Name+"+"+string(w.Type))
	}
	for _, r := range c.Renames {
		words = append(words, strings.ReplaceAll(r.From+">"+r.To, "_waybill_", "_"))
	}
	words = append(words, "|")
	for _, p := range c.Columns {
		switch {
		case p.Mirror:
			p.Name += "(mirror)"
		case p.CopyFrom != "":
			p.Name += "(from " + p.CopyFrom + ")"
		case !p.Filled:
			p.Name += "?"
		}
		words = append(words, p.Name)
	}
	return strings.Join(words, " ")
}

func TestPlan(t *testing.T) {
	for _, c := range []struct{ name, stored, foreign, partition, wanted, want string }{
		{"same", "1:a 2:b", "", "", "1:a 2:b", "| a b"},
		{"added", "1:a", "", "", "1:a 2:b", "| a b?"},
		{"dropped", "1:a 2:b", "", "", "1:a", "| a b?"},
		{"renamed", "1:a 2:b", "", "", "1:a 2:c", "b>c | a c"},
		{"recased", "1:a", "", "", "1:A", "a>_moving_0 _moving_0>A | A"},
		{"swapped", "1:a 2:b", "", "", "1:b 2:a", "a>_moving_0 b>_moving_1 _moving_0>b _moving_1>a | b a"},
		{"widened and renamed", "1:a", "", "", "1:b:NUMERIC", "a+NUMERIC a>b | b"},
		{"never widened to a float", "1:a", "", "", "1:a:FLOAT64", "a>a__before_7 | a? a__before_7?"},
		{"added again", "1:a", "", "", "2:a", "a>a__before_7 | a? a__before_7?"},
		{"a user's column in the way", "1:a", "u:B u:B__before_7", "", "1:a 2:b", "B>B__before_7_ | a b?"},
		{"key retyped", "1:k", "", "", "1:k:STRING", "k>k__before_7 | k(from k__before_7) k__before_7?"},
		{"partition renamed", "1:a", "", "a", "1:b", "| b(from a) a(mirror)"},
		{"partition widened", "1:a", "", "a", "1:a:NUMERIC", "| a__numeric(from a) a(mirror)"},
		{"partition retyped", "1:a:DATE", "", "a", "1:a:TIMESTAMP 2:a__timestamp", "| a__timestamp_? a__timestamp? a(mirror)"},
		{"partition added again", "1:a", "", "a", "2:a", "| a__int64? a?"},
	} {
		actual := columns.Actual{Columns: parse(c.stored + " " + c.foreign), PartitionColumn: c.partition}
		change := columns.Plan(actual, filled(parse(c.stored)), schema.Table{Columns: parse(c.wanted), Key: []string{"k"}}, 7)
		if got := describe(change); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestExactTextIsKeptOnceWhenAColumnIsLeftBehind(t *testing.T) {
	actual, wanted := columns.Actual{Columns: parse("1:a 2:b"), HasUnfit: true}, schema.Table{Columns: parse("1:a")}
	first := columns.Plan(actual, filled(actual.Columns), wanted, 7)
	if got, want := describe(first), "_exact>_exact__before_7 | a b?"; got != want || !first.Renames[0].Copies {
		t.Errorf("got %s, want a copy in %s", got, want)
	}
	if again := columns.Plan(actual, first.Columns, wanted, 8); again.Alters() {
		t.Errorf("the next plan is %s", describe(again))
	}
}

func TestColumnThatSomeoneDroppedIsMissing(t *testing.T) {
	wanted := schema.Table{Columns: parse("1:a 2:b")}
	if got := columns.Plan(columns.Actual{Columns: parse("1:a")}, filled(wanted.Columns), wanted, 2).Missing; got != "b" {
		t.Errorf("Missing is %q, want b", got)
	}
}

// modelTable alters columns by BigQuery's rules. A column's ID is that of the source column whose values it holds.
type modelTable struct{ columns.Actual }

func (m *modelTable) index(name string) int {
	return slices.IndexFunc(m.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

func (m *modelTable) alter(change columns.Change) error {
	for _, w := range change.Widened {
		c := &m.Columns[m.index(w.Name)]
		if c.Name == m.PartitionColumn || !c.Type.WidensTo(w.Type) {
			return fmt.Errorf("cannot widen %v to %s", c, w.Type)
		}
		c.Type = w.Type
	}
	for _, r := range change.Renames {
		if r.From == m.PartitionColumn || m.index(r.From) < 0 || m.index(r.To) >= 0 {
			return fmt.Errorf("cannot rename %v", r)
		}
		m.Columns[m.index(r.From)].Name = r.To
	}
	return nil
}

func TestNoColumnIsEverWrittenFromAnother(t *testing.T) {
	name := rapid.SampledFrom([]string{"a", "A", "b", "c", "a__string", "b__before_2"})
	kind := rapid.SampledFrom([]schema.Type{schema.Int64, schema.Numeric, schema.String})
	source := rapid.MapOfN(rapid.SampledFrom([]string{"1", "2", "3", "4"}), rapid.Custom(func(t *rapid.T) schema.Column {
		return schema.Column{Name: name.Draw(t, "name"), Type: kind.Draw(t, "type")}
	}), 1, 4)
	for seed := range 500 {
		table := modelTable{columns.Actual{Columns: parse("1:a"), PartitionColumn: "a"}}
		known := filled(table.Columns)
		for step, byID := range rapid.SliceOfN(source, 5, 5).Example(seed) {
			var wanted schema.Table
			for _, id := range slices.Sorted(maps.Keys(byID)) {
				if c := byID[id]; (&modelTable{columns.Actual{Columns: wanted.Columns}}).index(c.Name) < 0 {
					c.ID = id
					wanted.Columns = append(wanted.Columns, c)
				}
			}
			change := columns.Plan(table.Actual, known, wanted, int64(step+2))
			if err := table.alter(change); err != nil {
				t.Fatalf("seed %d, step %d: %v in %s", seed, step, err, describe(change))
			}
			// The loader plans again after the DDL, and only then adds columns.
			if change = columns.Plan(table.Actual, change.Columns, wanted, int64(step+2)); change.Alters() || change.Missing != "" {
				t.Fatalf("seed %d, step %d: %v is not settled: %s", seed, step, table, describe(change))
			}
			known = change.Columns
			for i, w := range wanted.Columns {
				if table.index(known[i].Name) < 0 {
					table.Columns = append(table.Columns, known[i].Column)
				}
				if c := table.Columns[table.index(known[i].Name)]; c.ID != w.ID || c.Type != w.Type {
					t.Fatalf("seed %d, step %d: %v would be written to %v", seed, step, w, c)
				}
				known[i].Filled, known[i].CopyFrom = true, ""
			}
		}
	}
}
