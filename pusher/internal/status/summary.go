package status

import (
	"time"

	"waybill.invalid/shared/batch"
)

// Summary is a table as `status --json` prints it.
type Summary struct {
	Table       string          `json:"table"`
	Target      string          `json:"target,omitempty"`
	ChangelogOf string          `json:"changelog_of,omitempty"`
	State       batch.Condition `json:"state"`
	Bad         bool            `json:"bad"`
	Problems    []Problem       `json:"problems,omitempty"`

	VerifiedThrough time.Time `json:"verified_through,omitzero"`
	LagSeconds      int64     `json:"lag_seconds"`
	PushedAt        time.Time `json:"pushed_at,omitzero"`

	LastBatch      int64       `json:"last_batch"`
	LastBatchState batch.State `json:"last_batch_state,omitempty"`
	BatchesWaiting int64       `json:"batches_waiting"`
	WindowsToShip  int         `json:"windows_to_ship"`

	Rows             int64 `json:"rows"`
	Marked           int64 `json:"marked"`
	LostRows         int64 `json:"lost_rows,omitempty"`
	Unfit            int64 `json:"unfit"`
	BytesBilled      int64 `json:"bytes_billed"`
	RetainedWALBytes int64 `json:"retained_wal_bytes,omitempty"`

	History []batch.Receipt `json:"history,omitempty"`
}

// Summarize returns the table with the given history.
func (t Table) Summarize(history []batch.Receipt) Summary {
	return Summary{
		Table: t.Name, Target: t.Target, ChangelogOf: t.ChangelogOf, State: t.Condition, Bad: t.Bad(), Problems: t.Problems(),
		VerifiedThrough: t.Through, LagSeconds: int64(t.Lag.Seconds()), PushedAt: t.Heartbeat.At,
		LastBatch: t.Last, LastBatchState: t.LastState, BatchesWaiting: t.Waiting(), WindowsToShip: t.Heartbeat.PendingWindows,
		Rows: t.Rows(), Marked: t.Progress.Marked, Unfit: t.Progress.Unfit, BytesBilled: t.Progress.BytesBilled,
		LostRows: t.LostRows(), RetainedWALBytes: t.Heartbeat.RetainedWAL, History: history,
	}
}
