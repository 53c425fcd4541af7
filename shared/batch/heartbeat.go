package batch

import "time"

// Heartbeat is a table's state as the last push left it. Without it a push
// does more work: it restamps sooner, and copies an idle `cdc` table afresh.
type Heartbeat struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	At      time.Time `json:"at"`
	// Source is the database of the pusher that wrote this. An older pusher leaves it out.
	Source *Source `json:"source,omitempty"`
	// Schema and Relation let a pattern notice that one of its tables has vanished.
	Schema   string `json:"schema,omitempty"`
	Relation string `json:"relation,omitempty"`
	// Exclusions are the columns that have been excluded from the table, so that no other target ships them.
	Exclusions []Exclusion `json:"exclusions,omitempty"`
	// ExcludedColumns stands in for Exclusions until the table is next read.
	// It holds the names of the columns that its last batch excluded, by place.
	ExcludedColumns map[string][]string `json:"bans,omitempty"`
	// Since is when the table was first tried.
	Since time.Time `json:"since"`
	// StampedAt is when a push last ended well.
	StampedAt time.Time `json:"stamped_at,omitzero"`
	// Batch is the table's newest batch, committed at ShippedAt.
	Batch     int64     `json:"batch"`
	ShippedAt time.Time `json:"shipped_at,omitzero"`
	// Checked holds, for each window of that batch, when its stamp last held, in Unix microseconds.
	Checked []int64 `json:"checked,omitempty"`
	// Through is the time before which every commit is in a batch.
	Through time.Time `json:"through,omitzero"`
	// Verified is the last such time at which no batch was waiting.
	Verified time.Time `json:"verified,omitzero"`
	// Booted is the server's start time when the witnesses were last tested and held, in Unix microseconds.
	Booted int64 `json:"booted,omitempty"`
	// PendingWindows counts the windows still to ship.
	PendingWindows int `json:"owed,omitempty"`

	// Backlog saves the next push from reading the waiting manifests again.
	Backlog *BacklogNote `json:"backlog,omitempty"`

	// Offset is how far that batch has held under `mode: cdc`, and RetainedWAL how many bytes the slot keeps.
	Offset      *Offset `json:"position,omitempty"`
	RetainedWAL int64   `json:"retained_wal,omitempty"`

	// Slack is the delay that the table's settings add to the usual two hours.
	Slack Seconds `json:"slack,omitempty"`
	// MergeEvery is how long the newest batch may wait for its merge.
	MergeEvery Seconds `json:"merge_every,omitempty"`
	Paused     bool    `json:"paused,omitempty"`
	// Retired says that the table has vanished, and that a person has confirmed it.
	Retired bool `json:"retired,omitempty"`
	// Error is why the last push failed.
	Error string `json:"error,omitempty"`
	// Stuck says that the cause is a change in the slot that cannot be shipped.
	Stuck bool `json:"stuck,omitempty"`
	// Acknowledged is the newest batch whose loss a person has accepted.
	Acknowledged int64 `json:"acknowledged,omitempty"`
	// AcknowledgedRemovals is the FoundAt of the newest removal that a person has accepted.
	AcknowledgedRemovals time.Time `json:"acknowledged_removals,omitzero"`
}
