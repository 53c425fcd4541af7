package projection

import (
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/schema"
)

// valueDigest digests what decides a column's values, other than the rows. A change
// of type that alters stored values rewrites the rows, which the stamps show.
//
// Enum labels stand apart, with their length, so that a list that has only grown can be told.
func (p *Projection) valueDigest(all candidates, c *candidate) string {
	t := c.Source.Type
	parts := []string{string(c.Codec.Type), t.Name, t.Structure}
	if c.Source.Virtual != "" {
		parts = append(parts, c.Source.Virtual)
	}
	if c.computed() {
		parts = append(parts, c.SQL+p.virtualInputs(c.SQL))
		parts = append(parts, c.functions...)
		// DDL can give the expression's names other meanings. The table's name stands for its whole row.
		for _, input := range all {
			if !input.computed() && (mentions(c.SQL, input.origin.Name) || mentions(c.SQL, p.Table.Relation)) {
				parts = append(parts, input.origin.ID, input.origin.Name, input.origin.Type)
				parts = append(parts, input.Source.Type.Structure+input.Source.Type.FieldNames, input.Source.Type.Labels)
			}
		}
	}
	if t.Labels == "" {
		return selection.Digest(parts)
	}
	return withLabels(selection.Digest(parts), t.Labels)
}

func withLabels(base, labels string) string {
	return fmt.Sprintf("%s/%s/%d", base, selection.Digest(labels), len(labels))
}

// sameValues reports whether values read alike under two digests: those are equal, or differ only in that
// enum labels have been added. Labels are the present ones.
func sameValues(was, now, labels string) bool {
	base, _, _ := strings.Cut(now, "/")
	length, err := strconv.ParseUint(was[strings.LastIndex(was, "/")+1:], 10, 31)
	return was == now || (err == nil && int(length) <= len(labels) && was == withLabels(base, labels[:length]))
}

// definitionDigest digests what decides which rows there are.
func (p *Projection) definitionDigest() string {
	where := p.Where + p.virtualInputs(p.Where)
	return selection.Digest(p.Origin.System, p.Origin.Database, p.Origin.Timeline, p.Relation.OID, where, p.Query)
}

// layoutDigest digests what decides a row's key and its window.
func (p *Projection) layoutDigest() string {
	layout := []string{string(p.Mode)}
	for _, name := range append([]string{p.Shape.Cursor}, p.Shape.Key...) {
		var c schema.Column
		if name != "" {
			c = p.Shape.Columns[p.Shape.Index(name)]
		}
		layout = append(layout, c.ID, string(c.Type))
	}
	return selection.Digest(layout)
}
