package scan

import (
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// keyPasses does not slice integer keys by page, which would break up their runs.
func (t *Table) keyPasses(windows batch.Windows) []pass {
	if t.RunsKeys() && !t.Clustered() && len(windows) > 0 {
		return t.sliced(pass{windows: windows})
	}
	return t.passes(windows)
}

func (t *Table) keysFrom(p pass) string {
	keys := make([]string, len(t.Shape.Key))
	for i, name := range t.Shape.Key {
		keys[i] = t.Field(name).Copied()
	}
	return "SELECT " + strings.Join(keys, ", ") + " " + t.from(p)
}

func (t *Table) keysSQL(p pass) string {
	if t.RunsKeys() {
		return t.keysFrom(p) + " ORDER BY 1"
	}
	return t.keysFrom(p)
}

// RunsKeys reports whether keys are listed in order as signed integers, so that they can be written as runs.
func (t *Table) RunsKeys() bool {
	return t.Shape.IntegerKey() && t.Field(t.Shape.Key[0]).Source.Type.Name != "oid"
}

// CanSketch reports whether the pusher can format each key as the loader will.
func (t *Table) CanSketch() bool {
	return t.Shape.Sketchable() && !slices.ContainsFunc(t.Shape.Key, func(name string) bool {
		of := t.Field(name).Source.Type
		formatted := []string{"int2", "int4", "int8", "date", "timestamp", "timestamptz", "uuid", "text", "varchar", "bpchar", "citext"}
		return !of.Enum && !of.IsSmallWhole() && !slices.Contains(formatted, of.Name)
	})
}

func (t *Table) sketchSQL(r *pg.Reader, p pass) string {
	b := binsOf(p.windows)
	return t.keysFrom(p) + " AND NOT " + t.writtenSince(r, "age(xmin)", b, t.bin(b), xminOf)
}
