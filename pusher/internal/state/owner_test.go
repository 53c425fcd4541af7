package state

import (
	"testing"

	"waybill.invalid/shared/batch"
)

func TestTargetBelongsToTheDatabaseOfItsNewestBatch(t *testing.T) {
	own := batch.Source{System: "1", Database: 10}
	other := batch.Source{System: "1", Database: 11}
	from := func(s batch.Source) *batch.Manifest {
		return &batch.Manifest{Origin: batch.Origin{System: s.System, Database: s.Database}}
	}
	for name, c := range map[string]struct {
		last     int64
		previous *batch.Manifest
		recorded *batch.Source
		foreign  bool
	}{
		"nothing shipped":              {0, nil, &other, false},
		"own batch":                    {1, from(own), nil, false},
		"other's batch":                {1, from(other), nil, true},
		"same number on other server":  {1, from(batch.Source{System: "2", Database: 10}), nil, true},
		"heartbeat lags a takeover":    {2, from(own), &other, false},
		"damaged, other's heartbeat":   {1, nil, &other, true},
		"damaged, and nothing to tell": {1, nil, nil, false},
	} {
		s := State{Last: c.last, Previous: c.previous}
		s.Heartbeat.Source = c.recorded
		if err := s.CheckOwner(Identity{System: own.System, Database: own.Database}, "t"); (err != nil) != c.foreign {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestManifestNamesTheOwnerUntilTheHeartbeatHasHeardOfIt(t *testing.T) {
	production := primary("production", 1, 100).record(nil)
	staging := primary("staging", 1, 200).record(nil)
	previous := &batch.Manifest{Batch: 2, Origin: batch.Origin{System: "1"}, Source: &staging}
	for name, c := range map[string]struct {
		beat batch.Heartbeat
		want string
	}{
		"lost":    {batch.Heartbeat{}, "staging"},
		"lagging": {batch.Heartbeat{Batch: 1, Source: &production}, "staging"},
		"current": {batch.Heartbeat{Batch: 2, Source: &production}, "production"},
	} {
		s := State{Last: 2, Previous: previous}
		s.Heartbeat = c.beat
		if got := s.Owner().Address.Server; got != c.want {
			t.Errorf("a %s heartbeat: the owner is %s, want %s", name, got, c.want)
		}
	}
}

func TestLocalAddressesDifferByHost(t *testing.T) {
	for server, local := range map[string]bool{"/run/postgresql:5432": true, "localhost:5432": true, "127.0.0.1:5432": true, "db:5432": false} {
		if differs := qualify(server, "a") != qualify(server, "b"); differs != local {
			t.Errorf("%s differs by host: %t", server, differs)
		}
	}
}

func TestLateHeartbeatLeavesAnotherDatabasesTargetAlone(t *testing.T) {
	stored := batch.Heartbeat{Batch: 1, Source: &batch.Source{System: "1"}}
	for number, want := range map[int64]bool{0: true, 2: false} {
		beat := batch.Heartbeat{Batch: number, Source: &batch.Source{System: "2"}}
		if got := belongsToAnother(stored, beat); got != want {
			t.Errorf("a heartbeat of batch %d gives way: %t", number, got)
		}
	}
}
