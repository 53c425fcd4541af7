package cdc

import "waybill.invalid/shared/batch"

// commits holds, for the LSN of each table's offset, the time of the commit that the stream shows there.
//
// An offset names a commit that the slot has yet to forget. A restart
// or a crash keeps that commit. A server that was restored to before it may
// come to the same LSN and the same transaction IDs, but not in the same microsecond.
type commits map[uint64]int64

func (c commits) expect(o batch.Offset) { c[o.LSN] = 0 }

func (c commits) note(t transaction) {
	if _, expected := c[t.lsn]; expected {
		c[t.lsn] = t.committed.UnixMicro()
	}
}

// confirm reports whether the stream has shown an offset's commit. An offset that records none is taken on trust.
func (c commits) confirm(o batch.Offset) bool { return o.Committed == 0 || c[o.LSN] == o.Committed }
