package projection

import (
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// PossibleLeaks describes each way in which a change to the source, rather than
// to the config, may bring out values that the previous batch kept back.
func (p *Projection) PossibleLeaks(previous batch.Origin) []string {
	var leaks []string
	for _, was := range previous.Columns {
		if was.Shipped() {
			continue
		}
		name := p.leaksAs(previous, was)
		if name != "" {
			leaks = append(leaks, fmt.Sprintf("column %q was not copied, and its values may now leave the database as %q", was.Name, name))
		}
	}
	return leaks
}

// leaksAs returns the shipped column that may hold the values of one that was kept back, or "".
func (p *Projection) leaksAs(previous batch.Origin, was batch.OriginColumn) string {
	now, remains := p.Origin.Column(was.ID)
	if remains && now.Name != was.Name {
		if now.Shipped() {
			return now.Name
		}
		i := slices.IndexFunc(p.Computed, func(c config.Computed) bool { return mentions(c.SQL, now.Name) })
		if i >= 0 {
			return p.Computed[i].Name
		}
	}
	for _, c := range p.Origin.Columns {
		before, known := previous.Column(c.ID)
		// In a query or a new table, columns are known by name alone: a rename shows only as a move.
		replaces := !remains && !known && was.Excluded
		moved := remains && now.Number != was.Number
		tradedPlaces := moved && c.Number == was.Number && (!known || before.Number == now.Number)
		if shipsFromSource(c) && (replaces || tradedPlaces) {
			return c.Name
		}
	}
	return ""
}
