package state

import (
	"fmt"
	"testing"

	"waybill.invalid/shared/batch"
)

func primary(server string, timeline, started int64) Identity {
	return Identity{System: "1", Address: batch.Address{Server: server}, Timeline: timeline, Started: started}
}

func standby() Identity { return primary("replica", 1, 0) }

func feeding(id Identity) Identity {
	id.Feeds = true
	return id
}

func TestCopyIsToldFromItsOriginal(t *testing.T) {
	original := primary("db", 1, 100)
	for name, c := range map[string]struct {
		read []Identity
		next Identity
		same bool
	}{
		"restart":                       {[]Identity{original}, primary("db", 1, 200), true},
		"pooler":                        {[]Identity{original}, primary("pooler", 1, 100), true},
		"standby":                       {[]Identity{original}, standby(), true},
		"promoted standby":              {[]Identity{original}, primary("replica", 2, 200), true},
		"copy":                          {[]Identity{original}, primary("staging", 1, 200), false},
		"copy with a standby":           {[]Identity{original}, feeding(primary("staging", 1, 200)), false},
		"copy from before a failover":   {[]Identity{original, primary("replica", 2, 300)}, primary("staging", 1, 200), false},
		"old primary after a failover":  {[]Identity{original, primary("replica", 2, 300)}, primary("db", 1, 400), false},
		"copy after a standby was read": {[]Identity{original, standby()}, primary("staging", 1, 200), false},
		"copy after a lagging standby":  {[]Identity{primary("db", 2, 100), standby()}, primary("staging", 2, 200), false},
		"restart seen by a second host": {[]Identity{original, primary("localhost on db", 1, 100)}, primary("db", 1, 200), true},
		"back to a restarted primary":   {[]Identity{original, standby()}, primary("db", 1, 200), true},
		"from a standby to its primary": {[]Identity{standby()}, feeding(original), true},
		"from a standby to a copy":      {[]Identity{standby()}, primary("staging", 1, 200), false},
		"original after a takeover":     {[]Identity{original, primary("staging", 1, 200)}, original, false},
	} {
		var recorded *batch.Source
		for _, id := range c.read {
			recorded = new(id.record(recorded))
		}
		if got := c.next.Is(*recorded); got != c.same {
			t.Errorf("%s: the same source: %t", name, got)
		}
	}
}

func TestOlderPushersRecordHoldsNoServerBack(t *testing.T) {
	if !primary("db", 1, 100).Is(batch.Source{System: "1"}) {
		t.Error("the database is not taken for the one with its IDs")
	}
}

func TestOnlyTheLatestAddressesAreKept(t *testing.T) {
	var recorded *batch.Source
	for i := range 20 {
		recorded = new(primary(fmt.Sprint("pod", i), 1, 100).record(recorded))
	}
	if len(recorded.Primaries) != mostPrimaries || !recorded.WasAt("pod18") {
		t.Errorf("kept %v", recorded.Primaries)
	}
}
