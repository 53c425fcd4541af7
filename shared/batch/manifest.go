// Package batch describes what the pusher and the functions leave in the bucket.
//
// A batch is any number of parts and one manifest. The manifest is stored
// last, create-only, under the table's next number: that is the commit. Each
// manifest holds all of the table's windows, so the newest is the pusher's
// whole state.
package batch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/sketch"
)

// Manifest commits a batch.
type Manifest struct {
	Version int `json:"version"`
	// ID tells this manifest from any other with the same number.
	ID string `json:"id"`
	// Lineage is shared by a table's batches, and tells them in the ledger from another bucket's.
	Lineage string    `json:"lineage"`
	Target  string    `json:"target"`
	Batch   int64     `json:"batch"`
	TakenAt time.Time `json:"taken_at"`

	// SourceRows is the source's count over the shipped windows.
	SourceRows int64 `json:"source_rows"`
	// ShippedRows counts the parts' CSV records.
	ShippedRows int64 `json:"shipped_rows"`
	// Unfit counts the shipped values whose exact text is beside the row.
	Unfit int64  `json:"unfit,omitempty"`
	Parts []Part `json:"parts"`

	Table   schema.Table `json:"schema"`
	Deletes Deletes      `json:"deletes"`
	History *History     `json:"history,omitempty"`
	// MergeEvery lets the batch wait until the table's last merge is this old.
	MergeEvery Seconds `json:"merge_every,omitempty"`
	// DropMarked carries a person's consent to delete the table's marked rows.
	DropMarked bool `json:"drop_marked,omitempty"`

	Windows Windows  `json:"windows"`
	Changes *Changes `json:"changes,omitempty"`
	// Sketch is relative to the table as the previous batch leaves it, so its batch is the first of any step.
	Sketch *sketch.Sketch `json:"sketch,omitempty"`
	// ExtraScanSpans is where, outside the shipped windows, a shipped key may stand in BigQuery.
	ExtraScanSpans []Span `json:"reach,omitempty"`
	// LayoutChanged says that the windows or the key do not continue those of the previous batch.
	LayoutChanged bool `json:"relaid,omitempty"`
	// Gap says that the stream has skipped some of the table's changes, so this batch starts a fresh copy.
	Gap bool `json:"gap,omitempty"`
	// Repair says that the shipped windows may differ in BigQuery from what was shipped before, as after an edit there.
	Repair bool `json:"mend,omitempty"`
	// AcceptTable accepts the final table as it stands, whatever the ledger records.
	AcceptTable bool `json:"rebase,omitempty"`
	// Replaces is the first of the earlier batches that this one stands in for.
	Replaces int64 `json:"replaces,omitempty"`
	// ByOperator says that a person asked for the replacement, so parts that BigQuery refuses may be given up.
	ByOperator bool `json:"forced,omitempty"`
	// NoRowsLost says that every row of the replaced batches was still in the source.
	NoRowsLost bool `json:"recovered,omitempty"`

	// Refills says that some records are record.Refill.
	Refills bool `json:"refills,omitempty"`

	Origin  Origin   `json:"origin"`
	Witness *Witness `json:"witness,omitempty"`
	// Source is the database that owns the target, in case the heartbeat is missing. An older pusher leaves it out.
	Source *Source `json:"source,omitempty"`
}

// Part is one gzip CSV file of a batch.
type Part struct {
	// Name is relative to the bucket.
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	CRC32C   uint32 `json:"crc32c"`
	Tag      int64  `json:"tag"`
	Records  int64  `json:"records"`
	Checksum uint64 `json:"checksum,string"`
	// Keys counts the records that only list keys.
	Keys int64 `json:"keys,omitempty"`
}

// Deletes says what becomes of a row that has left the source.
type Deletes string

// The ways to follow a delete.
const (
	Mark  Deletes = "mark"
	Apply Deletes = "apply"
)

// History asks for a dated copy of a snapshot.
type History struct {
	// Retention is how long a superseded copy is kept. Zero keeps all.
	Retention Seconds `json:"retention,omitempty"`
}

// Seconds is a duration as the bucket stores it.
type Seconds int64

// InSeconds rounds d up to whole seconds.
func InSeconds(d time.Duration) Seconds { return Seconds((d + time.Second - 1) / time.Second) }

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

// Bytes adds up the size of the parts.
func (m Manifest) Bytes() int64 {
	var size int64
	for _, p := range m.Parts {
		size += p.Size
	}
	return size
}

// Records adds up the parts' records.
func (m Manifest) Records() int64 {
	var records int64
	for _, p := range m.Parts {
		records += p.Records
	}
	return records
}

// Range formats the shipped windows for people.
func (m Manifest) Range() string {
	spans := m.Written()
	if slices.Equal(spans, Everything(m.Table)) {
		return "all"
	}
	const most = 3
	var texts []string
	for _, s := range spans[:min(most, len(spans))] {
		texts = append(texts, s.Describe(m.Table.Axis()))
	}
	if len(spans) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(spans)-most))
	}
	return strings.Join(texts, ", ")
}
