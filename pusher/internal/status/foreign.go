package status

import (
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// withoutForeign leaves out the targets that other databases push to, and returns their addresses by target.
//
// The source is not asked. It is the database that heartbeats record at the config's address.
// On a host that reaches it by another address, only its name tells it from the others.
func withoutForeign(stored []Table, address batch.Address) ([]Table, map[string]batch.Address) {
	var own []batch.Source
	for _, t := range stored {
		s := t.Heartbeat.Source
		if s != nil && s.Address == address && !slices.Contains(own, *s) {
			own = append(own, *s)
		}
	}
	isOwn := func(s *batch.Source) bool {
		switch {
		case s == nil || address == (batch.Address{}):
			return true
		case len(own) == 0:
			return s.Address.Name == address.Name
		default:
			return slices.ContainsFunc(own, s.Same)
		}
	}
	var kept []Table
	foreign := map[string]batch.Address{}
	for _, t := range stored {
		if isOwn(t.Heartbeat.Source) {
			kept = append(kept, t)
		} else {
			foreign[t.Target] = t.Heartbeat.Source.Address
		}
	}
	return kept, foreign
}

// explainForeign says why an entry was never pushed, where its target is another database's.
func explainForeign(tables []Table, configured []config.Table, foreign map[string]batch.Address) {
	for _, c := range configured {
		target := selection.TargetOf(c, c.Schema, c.Relation)
		owner, isForeign := foreign[target]
		if !isForeign || c.Pattern {
			continue
		}
		i := slices.IndexFunc(tables, func(t Table) bool { return t.Target == "" && t.Name == c.Name })
		if i >= 0 {
			tables[i].Heartbeat.Error = state.ForeignError{Table: c.Name, Target: target, Owner: owner}.Error()
		}
	}
}
