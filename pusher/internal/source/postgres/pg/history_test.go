package pg

import (
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// shippedAt returns the origin of a batch, and the history of a primary that has written nothing since.
func shippedAt() (batch.Origin, history) {
	shipped := batch.Origin{System: "7", Database: 5, Timeline: 2}
	shipped.LSN = 1000
	shipped.Xmax = 100
	shipped.Started = 1
	moment := source.Moment{System: "7", Database: 5, Timeline: 2, Booted: 1}
	return shipped, history{moment: moment, lsn: shipped.LSN, xmax: shipped.Xmax}
}

type change func(*history)

func asStandby(h *history) { h.moment.Standby = true }

func atLSN(lsn uint64) change { return func(h *history) { h.lsn = lsn } }

func atXmax(xmax uint64) change { return func(h *history) { h.xmax = xmax } }

func onTimeline(timeline int64) change { return func(h *history) { h.moment.Timeline = timeline } }

func restarted(h *history) { h.moment.Booted = 2 }

func resumedAt(lsn uint64) change { return func(h *history) { h.resumed = &lsn } }

func TestHistorySinceABatch(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		want    source.Continuity
	}{
		"idle":             {nil, source.Continues},
		"written to":       {[]change{atLSN(2000), atXmax(200)}, source.Continues},
		"another server":   {[]change{func(h *history) { h.moment.System = "8" }}, source.OtherDatabase},
		"another database": {[]change{func(h *history) { h.moment.Database = 6 }}, source.OtherDatabase},

		"failed over":               {[]change{onTimeline(3)}, source.Forked},
		"the old primary":           {[]change{onTimeline(1)}, source.Forked},
		"transaction IDs went back": {[]change{atXmax(99)}, source.Forked},

		"restarted":                   {[]change{restarted, resumedAt(1000)}, source.Continues},
		"restarted with less WAL":     {[]change{restarted, resumedAt(999), atLSN(2000)}, source.Forked},
		"restarted, and will not say": {[]change{restarted}, source.Continues},
		"running since before":        {[]change{resumedAt(999)}, source.Continues},

		"standby that keeps up":        {[]change{asStandby, restarted, resumedAt(999)}, source.Continues},
		"standby behind in WAL":        {[]change{asStandby, atLSN(999)}, source.Lagging},
		"standby behind in IDs":        {[]change{asStandby, atXmax(99)}, source.Lagging},
		"standby on an older timeline": {[]change{asStandby, onTimeline(1)}, source.Lagging},
		"standby on a newer timeline":  {[]change{asStandby, onTimeline(3), atLSN(999)}, source.Forked},
	} {
		shipped, now := shippedAt()
		for _, apply := range c.changes {
			apply(&now)
		}
		got := now.Since(shipped, nil)
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestHistorySinceAnOffset(t *testing.T) {
	for name, c := range map[string]struct {
		offset batch.Offset
		want   source.Continuity
	}{
		"the server has all of it":     {batch.Offset{LSN: 1500, Xmax: 150, Started: 1}, source.Continues},
		"it is past the server's WAL":  {batch.Offset{LSN: 1501, Xmax: 150, Started: 1}, source.Forked},
		"it is past the server's IDs":  {batch.Offset{LSN: 1500, Xmax: 151, Started: 1}, source.Forked},
		"it is from after the restart": {batch.Offset{LSN: 1501, Xmax: 150, Started: 2}, source.Continues},
		"it was not read on a primary": {batch.Offset{LSN: 1501, Xmax: 150}, source.Continues},
	} {
		shipped, now := shippedAt()
		for _, apply := range []change{restarted, resumedAt(1500), atLSN(2000), atXmax(150)} {
			apply(&now)
		}
		got := now.Since(shipped, &c.offset)
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
