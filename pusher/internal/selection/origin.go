package selection

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
)

// Digest hashes values as Go prints them. Manifests store the result, so a part must never change its type.
func Digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// PlaceID names a column by its place in its table, which no rename changes.
func PlaceID(of batch.Origin, number int16) string {
	return fmt.Sprintf("%.8s.%d", Digest(of.System, of.Database, of.Relation), number)
}

// SchemaChanges describes what has been done in the source to columns that are, or were, copied.
func SchemaChanges(previous, now batch.Origin) []string {
	var changes []string
	for _, c := range now.Columns {
		was, known := previous.Column(c.ID)
		switch {
		case c.ValueDigest == "" || c.Computed():
		case !known:
			changes = append(changes, fmt.Sprintf("column %q was added", c.Name))
		case was.Name != c.Name:
			changes = append(changes, fmt.Sprintf("column %q was renamed to %q", was.Name, c.Name))
		case was.Type != c.Type:
			changes = append(changes, fmt.Sprintf("column %q was retyped", c.Name))
		}
	}
	for _, was := range previous.Columns {
		if _, remains := now.Column(was.ID); !remains && was.ValueDigest != "" && !was.Computed() {
			changes = append(changes, fmt.Sprintf("column %q was dropped", was.Name))
		}
	}
	return changes
}

// ShipsAnythingNew reports whether now has a relation or a column that the previous batch did not ship.
func ShipsAnythingNew(previous, now batch.Origin) bool {
	return now.Relation != previous.Relation || slices.ContainsFunc(now.Columns, func(c batch.OriginColumn) bool {
		was, _ := previous.Column(c.ID)
		return c.ValueDigest != "" && was.ValueDigest == ""
	})
}
