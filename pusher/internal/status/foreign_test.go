package status

import (
	"errors"
	"testing"

	"waybill.invalid/shared/batch"
)

func TestHeartbeatsJudgeATargetWhileTheSourceIsSilent(t *testing.T) {
	address := batch.Address{Server: "db", Name: "app"}
	elsewhere := batch.Address{Server: "other", Name: "app"}
	here := []batch.Source{{System: "1", Address: address, Started: 100}}
	for name, c := range map[string]struct {
		recorded        *batch.Source
		here            []batch.Source
		foreign, unsure bool
	}{
		"older pusher":           {recorded: nil},
		"once read from here":    {recorded: &batch.Source{System: "1", Address: elsewhere, Primaries: []string{"other", "db"}}},
		"same run of the server": {recorded: &batch.Source{System: "1", Address: elsewhere, Started: 100}, here: here},
		"other IDs":              {recorded: &batch.Source{System: "2", Address: elsewhere}, here: here, foreign: true},
		"perhaps a copy":         {recorded: &batch.Source{System: "1", Address: elsewhere, Started: 200}, here: here, unsure: true},
		"only the same name":     {recorded: &batch.Source{System: "2", Address: elsewhere}, unsure: true},
	} {
		var table Table
		table.Heartbeat.Source = c.recorded
		table.Refusal = refusalByHeartbeats(table, address, c.here, errors.New("no answer"))
		if table.isForeign() != c.foreign || table.Unsure() != c.unsure {
			t.Errorf("%s: got %v", name, table.Refusal)
		}
	}
}
