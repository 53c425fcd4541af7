package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/credential"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/schema"
)

func (t *tableCheck) adviseKeyAndCursor(sel *projection.Projection) {
	if sel.Mode != config.Incremental {
		return
	}
	shape := sel.Shape
	switch {
	case len(shape.Key) == 0 && shape.Cursor == "":
		t.advise("there is no key and no cursor, so an update or a delete ships the whole table again",
			"add a primary key, or set `key` or `cursor`")
	case len(shape.Key) == 0:
		t.advise("there is no key, so an updated row counts as one deleted and one added", "add a primary key, or name unique columns in `key`")
	case !sel.KeyProven:
		t.advise("no index proves that the key is unique and never NULL, so each push that ships reads the whole table to check it",
			"give the key's columns a unique index and NOT NULL")
	}
	if sel.Shape.Cursor == "" || sel.Shape.Cursor == schema.HashColumn {
		return
	}
	cursor := sel.Field(sel.Shape.Cursor)
	if !cursor.Source.Indexed {
		concurrently := "CONCURRENTLY "
		if sel.Listed.Kind == catalog.Partitioned {
			concurrently = ""
		}
		t.advise(fmt.Sprintf("the cursor %q has no index, so finding new rows reads the whole table", cursor.Source.Name),
			fmt.Sprintf("CREATE INDEX %sON %s (%s);", concurrently, sel.From, strings.ReplaceAll(cursor.SQL, "\n", "")))
	}
	if sel.Shape.Movable() && SoundsMutable(cursor.Source.Name) {
		t.advise(fmt.Sprintf("the cursor %q sounds as if it changes, and a row that moves costs more to merge", cursor.Source.Name),
			"updates are found without it: choose a column that never changes, or leave `cursor` out")
	}
}

// SoundsMutable reports whether a column's name suggests that updates change it.
func SoundsMutable(column string) bool {
	name := strings.ReplaceAll(strings.ToLower(column), "credit", "") // it holds "edit"
	stems := []string{"updat", "modif", "chang", "edit", "last", "touch", "sync", "seen", "delet"}
	return slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(name, stem) })
}

func (t *tableCheck) adviseTypes(sel *projection.Projection) {
	for _, f := range sel.Fields {
		pg := f.Source.Type
		if pg.OID != pgtype.NumericOID || pg.Typmod != -1 || f.Codec.Type == schema.String {
			continue
		}
		outcome := "land as the nearest, with its exact text in " + schema.ExactColumn
		if sel.Unfit == config.UnfitFail {
			outcome = "stop the table"
		}
		t.advise(fmt.Sprintf("column %q is a numeric of any size, and a value that %s cannot hold would %s", f.Source.Name, f.Codec.Type, outcome),
			fmt.Sprintf("if it can hold such values, set `types: {%q: STRING}`", f.Source.Name))
	}
}

func (t *tableCheck) adviseCredentials(sel *projection.Projection) {
	// The columns that are not copied help to tell what the table is.
	var columns []credential.Column
	for _, c := range sel.Relation.Columns {
		columns = append(columns, credential.Column{Name: c.Name, Type: c.Type.OID})
	}
	for _, f := range sel.Fields {
		columns = append(columns, credential.Column{Name: f.Source.Name, Type: f.Source.Type.OID})
	}
	credentials := credential.Find(sel.Table.Relation, columns)
	for i, f := range sel.Fields {
		name := f.Source.Name
		if !slices.Contains(credentials, name) {
			continue
		}
		fix := "add it to `exclude`"
		switch {
		case slices.Contains(sel.Shape.Key, sel.Shape.Columns[i].Name):
			fix = "leave the table out, or choose another `key` and add the column to `exclude`"
		case slices.ContainsFunc(sel.Computed, func(c config.Computed) bool { return c.Name == name }):
			fix = "take it out of `computed`"
		case sel.Columns != nil:
			fix = "take it out of `columns`"
		}
		t.advise(fmt.Sprintf("column %q looks like a credential, and is copied", name), "unless BigQuery's readers should have it, "+fix)
	}
}

func (t *tableCheck) adviseVariables() {
	for _, variable := range t.entry.LiteralVariables() {
		t.advise(variable+" in the table's SQL is text, since variables are not expanded", "if a variable was meant, write its value")
	}
}
