package projection

import (
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// PossibleLeaks describes each way in which a change to the source, rather than
// to the config, may bring out values that the previous batch kept back.
func (s *Projection) PossibleLeaks(previous batch.Origin) []string {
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

// exposedAs returns the shipped column that may hold the values of one that was kept back, or "".
func (s *Projection) exposedAs(previous batch.Origin, was batch.OriginColumn) string {
	now, remains := s.Origin.Column(was.ID)
	if remains && now.Name != was.Name {
		if now.ValueDigest != "" {
			return now.Name
		}
		if i := slices.IndexFunc(s.Computed, func(c config.Computed) bool { return mentions(c.SQL, now.Name) }); i >= 0 {
			return s.Computed[i].Name
		}
	}
	for _, c := range s.Origin.Columns {
		before, known := previous.Column(c.ID)
		// In a query or a new table, columns are known by name alone: a rename shows only as a move.
		replaces := !remains && !known && was.Excluded
		tradedPlaces := remains && now.Number != was.Number && c.Number == was.Number && (!known || before.Number == now.Number)
		if c.ValueDigest != "" && !c.Computed() && (replaces || tradedPlaces) {
			return c.Name
		}
	}
	return ""
}
