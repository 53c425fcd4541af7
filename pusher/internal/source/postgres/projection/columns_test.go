package projection

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// relation has integer columns with these names, numbered in order. A "-" stands for a dropped one.
func relation(oid uint32, names string) pg.Relation {
	rel := pg.Relation{OID: oid, Unique: [][]int16{{1}}}
	for i, name := range strings.Fields(names) {
		if name != "-" {
			integer := pg.Type{PGType: encode.PGType{OID: pgtype.Int4OID, Name: "int4"}}
			rel.Columns = append(rel.Columns, pg.Column{Number: int16(i + 1), Name: name, NotNull: true, Type: integer})
		}
	}
	return rel
}

func chosen(t *testing.T, settings string, rel pg.Relation, previous batch.Origin) *Projection {
	t.Helper()
	s := &Projection{
		Entry:    selection.Entry{Table: configured(t, "tables: {t: {"+settings+"}}")[0]},
		Relation: rel,
		Origin:   batch.Origin{Relation: rel.OID},
	}
	if err := s.choose(identify(rel, s.Origin, previous)); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestColumnsThroughAChange(t *testing.T) {
	for _, c := range []struct {
		settings                string
		after                   pg.Relation
		shipped, changes, leaks string
		readsDifferently        bool
	}{
		{"", relation(1, "id a b"), "id a b", "", "", false},
		{"", relation(1, "id b a"), "id b a", `"a" was renamed to "b", "b" was renamed to "a"`, "", false},
		{"", relation(1, "id - b a"), "id b a", `"a" was added, "a" was dropped`, "", true},
		{"", relation(2, "id b a"), "id b a", "", "", false},
		{"exclude: b", relation(1, "id a c"), "id a", "", "", false},
		{"exclude: b", relation(1, "id b a"), "id", "", "", false},
		{"exclude: b", relation(2, "id b a"), "id a", "", `"a"`, false},
		{"exclude: b", relation(2, "id - a b"), "id a", "", "", false},
		{"columns: [id, a]", relation(1, "id c b"), "id c", `"a" was renamed to "c"`, "", false},
		{"columns: [id, a]", relation(1, "id b a"), "id a", `"b" was renamed to "a"`, `"a"`, true},
	} {
		before := chosen(t, c.settings, relation(1, "id a b"), batch.Origin{})
		s := chosen(t, c.settings, c.after, before.Origin)
		var shipped []string
		for _, column := range s.Shape.Columns {
			shipped = append(shipped, column.Name)
		}
		_, leaks, _ := strings.Cut(strings.Join(s.PossibleLeaks(before.Origin), ""), " as ")
		changes := strings.Join(selection.SchemaChanges(before.Origin, s.Origin), ", ")
		got := [3]string{strings.Join(shipped, " "), strings.ReplaceAll(changes, "column ", ""), leaks}
		differs := s.ReadsDifferently(batch.Manifest{Origin: before.Origin})
		want := [3]string{c.shipped, c.changes, c.leaks}
		if got != want || differs != c.readsDifferently {
			t.Errorf("{%s} on %v: got %q, %t; want %q, %t", c.settings, c.after.Columns, got, differs, want, c.readsDifferently)
		}
	}
}

func TestOnlyNewLabelsLeaveValuesAsTheyWere(t *testing.T) {
	was := withLabels("base", "1'a'2'b'")
	for labels, want := range map[string]bool{
		"1'a'2'b'":     true,
		"1'a'2'b'3'c'": true,
		"1'a'2'bb'":    false,
		"1'z'2'b'3'c'": false,
		"1'a'":         false,
	} {
		got := sameValues(was, withLabels("base", labels), labels)
		if got != want {
			t.Errorf("with the labels %s: got %t", labels, got)
		}
	}
	labels := "1'a'2'b'"
	if sameValues(was, withLabels("other", labels), labels) || sameValues("", was, labels) {
		t.Error("a digest matches one of another type, or none")
	}
}

func configured(t *testing.T, yaml string) []config.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waybill.yaml")
	if err := os.WriteFile(path, []byte("bucket: acme\n"+yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	return c.Tables
}
