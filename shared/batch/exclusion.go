package batch

import (
	"maps"
	"slices"
)

// Exclusion is a column that a config has excluded. It is kept by place, so
// it is still known after the column or its table is renamed, or a partition is detached.
type Exclusion struct {
	// Schema and Relation name the table as it was called then.
	Schema   string `json:"schema"`
	Relation string `json:"relation"`
	// Names holds the column's name, and then those that it has had since it was excluded.
	Names []string `json:"names"`
	// Place is a digest of the table's identity, a dot, and the column's number.
	Place string `json:"place"`
	// Holders has the column's place in the table and in each that has been below it, by their OIDs.
	Holders map[uint32]string `json:"holders,omitempty"`
}

// AllExclusions returns the heartbeat's Exclusions and ExcludedColumns, in one form.
func (h Heartbeat) AllExclusions() []Exclusion {
	all := slices.Clone(h.Exclusions)
	for _, place := range slices.Sorted(maps.Keys(h.ExcludedColumns)) {
		all = append(all, Exclusion{Schema: h.Schema, Relation: h.Relation, Names: h.ExcludedColumns[place], Place: place})
	}
	return slices.DeleteFunc(all, func(e Exclusion) bool { return len(e.Names) == 0 })
}
