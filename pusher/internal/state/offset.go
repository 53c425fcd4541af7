package state

import (
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// Offset returns how far the table has followed the change stream, or nil.
func (s State) Offset() *batch.Offset {
	if s.Previous == nil || s.Damaged {
		return nil
	}
	return s.OffsetAfter(*s.Previous)
}

// OffsetAfter returns how far a batch has held under `mode: cdc`, or nil. An idle run moves only the heartbeat's offset.
func (s State) OffsetAfter(m batch.Manifest) *batch.Offset {
	if m.Origin.Offset != nil && s.Heartbeat.Batch == m.Batch && s.Heartbeat.Offset != nil {
		return s.Heartbeat.Offset
	}
	return m.Origin.Offset
}

// Continuity says how a moment stands to the last reading of the table.
func (s State) Continuity(now source.Moment) source.Continuity {
	if s.Previous == nil {
		return source.Continues
	}
	return now.History.Since(s.Previous.Origin, s.Offset())
}
