package batch

import (
	"time"

	"waybill.invalid/shared/schema"
)

// Progress is how far the functions have come with a table. It changes only
// by compare-and-swap, which is what lets one step run at a time.
type Progress struct {
	Version  int    `json:"version"`
	Revision int64  `json:"revision"`
	Lineage  string `json:"lineage,omitempty"`
	// Applied is the last batch that is done with: verified, or replaced.
	Applied int64 `json:"applied"`
	// Ledgered is the last batch with a row in the ledger.
	Ledgered  int64     `json:"ledgered"`
	AppliedAt time.Time `json:"applied_at,omitzero"`
	// Through is the time before which every commit is verified in BigQuery.
	Through time.Time `json:"through,omitzero"`

	// Rows counts the final table's rows, Marked ones too.
	Rows   int64 `json:"rows"`
	Marked int64 `json:"marked"`
	// History counts the dated copies, if the table keeps any.
	History *DatedCopies `json:"history,omitempty"`
	// IntactAt is the latest time at which BigQuery is known to have had all those rows.
	IntactAt time.Time `json:"intact_at,omitzero"`
	// Unfit and BytesBilled add up over all batches.
	Unfit       int64 `json:"unfit"`
	BytesBilled int64 `json:"bytes_billed"`
	// NextRow is above every row id given out.
	NextRow int64 `json:"next_row,string"`
	// ColumnMaps are keyed by BigQuery table.
	ColumnMaps map[string]ColumnMap `json:"layouts,omitempty"`

	Step    *Step    `json:"step,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	Loss    *Loss    `json:"loss,omitempty"`
	// Removals are in the order in which they were found.
	Removals   []Removal   `json:"removals,omitempty"`
	Shortfalls []Shortfall `json:"shortfalls,omitempty"`
	// ReplacedCause is why the newest batch to be replaced had failed.
	ReplacedCause string `json:"replaced_cause,omitempty"`
	// OneByOneThrough is the last batch of a step that has failed. Up to it, batches are taken one by one, not all again each time.
	OneByOneThrough int64 `json:"singly,omitempty"`
	// Abandoned is the last replaced batch whose parts BigQuery would not take.
	Abandoned int64 `json:"abandoned,omitempty"`
	// Replacements are the newest waiting batches that replace others, however far back in the queue they are.
	Replacements []int64 `json:"replacements,omitempty"`
	// Searched is the batch up to which a blocked table's queue has been read for replacements.
	Searched int64 `json:"searched,omitempty"`
	// Receipts are those of the latest change. Whoever reads the progress sees that they are stored.
	Receipts []Receipt `json:"receipts,omitempty"`
}

// Step is a claim to change a table. Anyone may carry it out, since its jobs' IDs are fixed.
type Step struct {
	ID string `json:"id"`
	// Receipts are drafts, one for each of the step's batches. A step that alters a table has the first alone.
	Receipts []Receipt `json:"receipts"`
	FirstRow int64     `json:"first_row,string"`
	// Columns counts the columns that the step writes.
	Columns int `json:"columns,omitempty"`
	// Script is set once the step's job may be submitted. From then on the
	// step ends only when that job is done.
	Script string `json:"script,omitempty"`
	// Alters names the table whose columns the script renames or widens, to ColumnMap.
	Alters    string     `json:"alters,omitempty"`
	ColumnMap *ColumnMap `json:"layout,omitempty"`
	// Loss is what the step's replaced batches have lost.
	Loss *Loss `json:"loss,omitempty"`
	// RowsLeft says that the source may have lost rows that the step was to ship again.
	RowsLeft bool `json:"rows_left,omitempty"`
	// Completes says that no window is left to ship after the step.
	Completes bool `json:"completes,omitempty"`
	// Dated is when the step's snapshot was taken, if the table keeps dated copies.
	Dated time.Time `json:"dated,omitzero"`
}

// Failure is why the batch after the applied one is not applied.
type Failure struct {
	Batch      int64 `json:"batch"`
	Generation int64 `json:"generation,string"`
	// Tried is the newest batch that took part. Only a later replacement answers the failure.
	Tried    int64  `json:"tried"`
	Attempts int    `json:"attempts"`
	Cause    string `json:"cause"`
	// Code is for decisions, and Cause for people.
	Code   CauseCode `json:"code,omitempty"`
	Remedy Remedy    `json:"remedy"`
	// Final says that the retries are used up: the table waits.
	Final bool      `json:"final,omitempty"`
	At    time.Time `json:"at"`
}

// ColumnMap records which of a BigQuery table's columns are Waybill's, and what it last set.
type ColumnMap struct {
	Columns     []MappedColumn `json:"columns"`
	Description string         `json:"description,omitempty"`
	Cluster     []string       `json:"cluster,omitempty"`
}

// MappedColumn is a source column under its name in BigQuery.
type MappedColumn struct {
	schema.Column
	// Filled says that every stored row has the source's value in the column.
	Filled bool `json:"filled,omitempty"`
	// Mirror marks a partition column that its source column has outgrown. It is still written.
	Mirror bool `json:"mirror,omitempty"`
	// CopyFrom names the column whose values this one starts with.
	CopyFrom string `json:"copy_from,omitempty"`
}

// Is reports whether p is written from the source column c.
func (p MappedColumn) Is(c schema.Column) bool { return p.ID == c.ID }

// AnsweredBy reports whether a waiting batch lets the table go on: it is the failed
// one, uploaded again, or a replacement that has not been tried. m is nil if it cannot be used.
func (f Failure) AnsweredBy(number, generation int64, m *Manifest) bool {
	return (number == f.Batch && generation != f.Generation) || (number > f.Tried && m != nil && m.Replaces > 0)
}
