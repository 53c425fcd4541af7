package batch

import "time"

// State is where a batch stands.
type State string

// A batch is New until it has a receipt.
const (
	New        State = "NEW"
	InProgress State = "IN_PROGRESS"
	Success    State = "SUCCESS"
	Error      State = "ERROR"
)

// Receipt is the function's verdict on a batch.
type Receipt struct {
	Version int    `json:"version"`
	Target  string `json:"target"`
	Batch   int64  `json:"batch"`
	State   State  `json:"state"`
	// Revision is that of the table's progress. A receipt never gives way to an older one.
	Revision   int64  `json:"revision"`
	ManifestID string `json:"manifest_id,omitempty"`
	// Generation is that of the manifest's upload that was judged.
	Generation int64 `json:"generation,string"`

	Attempts int    `json:"attempts,omitempty"`
	Cause    string `json:"cause,omitempty"`
	Remedy   Remedy `json:"remedy,omitempty"`
	Next     string `json:"next,omitempty"`
	// ReplacedBy is the batch that stands in for this one.
	ReplacedBy int64 `json:"replaced_by,omitempty"`
	// Gap is the manifest's.
	Gap bool `json:"gap,omitempty"`

	// Range describes the shipped windows for people.
	Range       string `json:"range,omitempty"`
	SourceRows  int64  `json:"source_rows"`
	ShippedRows int64  `json:"shipped_rows"`
	Bytes       int64  `json:"bytes"`
	Unfit       int64  `json:"unfit"`
	// TableRows counts the final table's rows afterwards, marked ones too.
	TableRows int64 `json:"table_rows"`
	// BytesBilled stands on the last of the batches that were merged together.
	BytesBilled int64    `json:"bytes_billed"`
	Jobs        []string `json:"jobs,omitempty"`

	TakenAt time.Time `json:"taken_at,omitzero"`
	// Through is the time before which every commit is in BigQuery once the batch is applied.
	Through    time.Time `json:"through,omitzero"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// Remedy says what can put a failure right.
type Remedy string

const (
	// Wait is for a service that was down: the sweeper starts its attempts again.
	Wait Remedy = "wait"
	// Retry is for a cause that a person must remove before uploading the manifest again.
	Retry Remedy = "retry"
	// Replace is a fresh export of the failed windows.
	Replace Remedy = "replace"
	// Reload is a fresh export of every window.
	Reload Remedy = "reload"
	// TakeOver is a reload that needs a person's consent, as the table may be someone else's.
	TakeOver Remedy = "take_over"
)

// Advice tells a person what happens next, or what to do.
func (r Remedy) Advice() string {
	switch r {
	case Wait:
		return "the sweeper tries again by itself; `waybill retry` does so now"
	case Replace:
		return "the next `waybill push` ships a replacement"
	case Reload:
		return "the next `waybill push` ships the whole table again"
	case TakeOver:
		return "if the table is this source's own, run `waybill push --full` on it; if not, set another `target:`"
	default:
		return "remove the cause, then run `waybill retry`; if the cause was in the config, `waybill push --full`"
	}
}
