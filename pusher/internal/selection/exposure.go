package selection

import (
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// PossibleLeaks describes each way in which a change to the source, rather than
// to the config, may bring out values that the previous batch kept back.
func (s *Selection) PossibleLeaks(previous batch.Origin) []string {
	var exposures []string
	for _, was := range previous.Columns {
		if was.ValueDigest != "" {
			continue
		}
		if name := s.exposedAs(previous, was); name != "" {
			exposures = append(exposures, fmt.Sprintf("column %q was not copied, and its values may now leave the database as %q", was.Name, name))
		}
	}
	return exposures
}

// ExcludedColumns returns, by place, every name of each column that a batch has excluded.
func ExcludedColumns(origin batch.Origin) map[string][]string {
	bans := map[string][]string{}
	for _, c := range origin.Columns {
		if c.Excluded && origin.Relation != 0 {
			bans[placeID(origin, c.Number)] = append([]string{c.Name}, c.Former...)
		}
	}
	return bans
}

// exposedAs returns the shipped column that may hold the values of one that was kept back, or "".
func (s *Selection) exposedAs(previous batch.Origin, was batch.OriginColumn) string {
	now, remains := columnByID(s.Origin, was.ID)
	if remains && now.Name != was.Name {
		if now.ValueDigest != "" {
			return now.Name
		}
		if i := slices.IndexFunc(s.Computed, func(c config.Computed) bool { return mentions(c.SQL, now.Name) }); i >= 0 {
			return s.Computed[i].Name
		}
	}
	for _, c := range s.Origin.Columns {
		before, known := columnByID(previous, c.ID)
		// In a query or a new table, columns are known by name alone: a rename shows only as a move.
		replaces := !remains && !known && was.Excluded
		tradedPlaces := remains && now.Number != was.Number && c.Number == was.Number && (!known || before.Number == now.Number)
		if c.ValueDigest != "" && !isComputed(c) && (replaces || tradedPlaces) {
			return c.Name
		}
	}
	return ""
}
