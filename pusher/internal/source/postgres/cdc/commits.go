package cdc

import "waybill.invalid/shared/batch"

// commits holds, for the LSN of each table's position, the time of the commit that the stream shows there.
//
// A position is the place of a commit that the slot has yet to forget. A restart
// or a crash keeps that commit. A server that was restored to before it may
// come to the same LSN and the same transaction IDs, but not in the same microsecond.
type commits map[uint64]int64

func (c commits) expect(p batch.Offset) { c[p.LSN] = 0 }

func (c commits) note(t transaction) {
	if _, expected := c[t.lsn]; expected {
		c[t.lsn] = t.committed.UnixMicro()
	}
}

// confirm reports whether the stream has shown a position's commit. A position that records none is taken on trust.
func (c commits) confirm(p batch.Offset) bool { return p.Committed == 0 || c[p.LSN] == p.Committed }
