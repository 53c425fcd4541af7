package projection

import (
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/selection"
)

// reading digests what decides a column's values, other than the rows. A change
// of type that alters stored values rewrites the rows, which the stamps show.
//
// Enum labels stand apart, with their length, so that a list that has only grown can be told.
func (s *Projection) reading(all candidates, c *candidate) string {
	t := c.Source.Type
	parts := []string{string(c.Codec.Type), t.Name, t.Spelling}
	if c.Source.Virtual != "" {
		parts = append(parts, c.Source.Virtual)
	}
	if c.computed() {
		parts = append(parts, c.SQL+s.virtualInputs(c.SQL))
		parts = append(parts, c.functions...)
		// DDL can give the expression's names other meanings. The table's name stands for its whole row.
		for _, input := range all {
			if !input.computed() && (mentions(c.SQL, input.origin.Name) || mentions(c.SQL, s.Table.Relation)) {
				parts = append(parts, input.origin.ID, input.origin.Name, input.origin.Type)
				parts = append(parts, input.Source.Type.Spelling+input.Source.Type.FieldNames, input.Source.Type.Labels)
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

// continues reports whether every value of the reading was is the same in the reading now, which has these labels.
func continues(was, now, labels string) bool {
	base, _, _ := strings.Cut(now, "/")
	length, err := strconv.ParseUint(was[strings.LastIndex(was, "/")+1:], 10, 31)
	return was == now || (err == nil && int(length) <= len(labels) && was == withLabels(base, labels[:length]))
}
