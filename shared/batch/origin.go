package batch

import (
	"reflect"
	"slices"
	"strings"
)

// Origin is what the next push must know of the source. The functions do not use it.
type Origin struct {
	// Name is the relation, or the name of a query, as the config has it.
	Name string `json:"name"`
	Mode string `json:"mode"`
	// System, Database and Timeline identify the history that versions belong to.
	System   string `json:"system"`
	Database uint32 `json:"database"`
	Timeline int64  `json:"timeline"`
	// LSN and Xmax say how far that history had come.
	LSN  uint64 `json:"lsn,string"`
	Xmax uint64 `json:"next"`
	// Started is when the primary that was read had started, in Unix microseconds.
	Started int64 `json:"started,omitempty"`

	Relation uint32 `json:"relation,omitempty"`
	// Files is a digest of the files that held the rows, and Heaps their number, where a truncation must be told.
	Files string `json:"files,omitempty"`
	Heaps int    `json:"heaps,omitempty"`
	// Truncated holds the table or partitions that the windows marked Truncated have yet to be read for.
	Truncated []uint32 `json:"truncated,omitempty"`
	// Definition is a digest of what decides which rows there are.
	Definition string `json:"definition"`
	// Layout is a digest of what decides a row's key and its window.
	Layout  string         `json:"layout"`
	Columns []OriginColumn `json:"columns"`
	// HasUnfit says that some shipped row names a column in its exact text.
	HasUnfit bool `json:"has_unfit,omitempty"`
	// Offset is set under `mode: cdc`.
	Offset *Offset `json:"position,omitempty"`
	// Checksum is the checksum of a snapshot's rows.
	Checksum uint64 `json:"content,omitempty,string"`
}

// OriginColumn is a column of the source, shipped or not.
type OriginColumn struct {
	ID     string `json:"id"`
	Number int16  `json:"number,omitempty"`
	Name   string `json:"name"`
	Type   string `json:"type"`
	// Former holds the names that the column has had, by which the config may still call it.
	Former []string `json:"former,omitempty"`
	// ValueDigest is a digest of what decides the column's values. It is empty if the column is not shipped.
	ValueDigest string `json:"reading,omitempty"`
	// Generated says that replication leaves the column out.
	Generated bool `json:"generated,omitempty"`
	// Excluded says that the config has forbidden the column.
	Excluded bool `json:"excluded,omitempty"`
	// Confirmed names the excluded columns, as schema.table.column, whose values a person has let out through this one.
	Confirmed []string `json:"confirmed,omitempty"`
}

// ComputedMark starts the ID of a computed column, which is known by its name.
const ComputedMark = "="

// Computed reports whether the column comes from `computed:`.
func (c OriginColumn) Computed() bool { return strings.HasPrefix(c.ID, ComputedMark) }

// Shipped reports whether the column is copied.
func (c OriginColumn) Shipped() bool { return c.ValueDigest != "" }

// Column returns the column that has an ID.
func (o Origin) Column(id string) (OriginColumn, bool) {
	i := slices.IndexFunc(o.Columns, func(c OriginColumn) bool { return c.ID == id })
	if i < 0 {
		return OriginColumn{}, false
	}
	return o.Columns[i], true
}

// Restates reports whether o says nothing new after previous, except how far the database has come.
func (o Origin) Restates(previous Origin) bool {
	o.LSN = previous.LSN
	o.Xmax = previous.Xmax
	o.Started = previous.Started
	o.Offset = previous.Offset
	o.Checksum = previous.Checksum
	o.Truncated = previous.Truncated
	if previous.Files == "" {
		o.Files = ""
		o.Heaps = 0
	}
	return reflect.DeepEqual(o, previous)
}
