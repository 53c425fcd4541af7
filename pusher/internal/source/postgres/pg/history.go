package pg

import (
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// history is how far a server had come at a snapshot.
type history struct {
	moment    source.Moment
	lsn, xmax uint64
	// resumed is at or past where a primary's WAL ended when it started. It is nil if the server does not say.
	resumed *uint64
}

func (h history) Since(shipped batch.Origin, offset *batch.Offset) source.Continuity {
	if h.moment.System != shipped.System || h.moment.Database != shipped.Database {
		return source.OtherDatabase
	}
	if h.lags(shipped) {
		return source.Lagging
	}
	if offset != nil {
		// The offset is newer than the batch, since a push that ships nothing still advances it.
		shipped.LSN = offset.LSN
		shipped.Xmax = offset.Xmax
		shipped.Started = offset.Started
	}
	if h.moment.Timeline != shipped.Timeline || h.rewound(shipped) {
		return source.Forked
	}
	return source.Continues
}

func (h history) lags(shipped batch.Origin) bool {
	if !h.moment.Standby {
		return false
	}
	if h.moment.Timeline != shipped.Timeline {
		return h.moment.Timeline < shipped.Timeline
	}
	return h.lsn < shipped.LSN || h.xmax < shipped.Xmax
}

// rewound reports whether the server is seen to have lost history that an earlier snapshot
// saw, as when its files are restored. The timeline then stays, and versions repeat.
func (h history) rewound(shipped batch.Origin) bool {
	restarted := !h.moment.Standby && shipped.Started != 0 && h.moment.Booted != shipped.Started
	lostWAL := restarted && h.resumed != nil && *h.resumed < shipped.LSN
	return lostWAL || h.xmax < shipped.Xmax
}
