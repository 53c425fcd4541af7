// Package config reads waybill.yaml.
//
// Reading is strict, since a misspelt "exclude" must not export the column:
// anything unknown, repeated or contradictory is refused. All problems are
// reported together, each with its line and its fix, and never with a password.
package config

import "time"

// Config is a whole file, with every default applied.
type Config struct {
	Source          string // empty if libpq's variables and files say where to connect
	Bucket          string // without gs://
	Connections     int
	BatchRows       int64
	RecheckAllBelow int64
	ReadRate        int64   // bytes a second; 0 is unlimited
	UploadRate      int64   // bytes a second; 0 is unlimited
	Tables          []Table // in file order
}

// Table is one entry under `tables:`. A list is nil if it was not given, and
// empty if it was given as [].
type Table struct {
	Name             string // as typed
	Schema, Relation string // without quotes, in the letter case typed
	Pattern          bool   // Schema or Relation holds an unquoted *

	Query   string
	Mode    Mode // empty if the kind of relation decides
	Cursor  string
	Key     []string
	Deletes Deletes

	Columns, Exclude []string
	// AlwaysExcluded is the part of Exclude that comes from `defaults:`. Not every table need have it.
	AlwaysExcluded []string
	Computed       []Computed
	Where          string

	Target         string
	Types          map[string]string // by column, in upper case
	PartitionBy    Partition
	ClusterBy      []string
	SnakeCase      bool
	Unfit          Unfit
	OnSchemaChange SchemaChange

	Every, RecheckEvery, MergeEvery time.Duration
	HistoryRetention                time.Duration // 0 keeps all

	History, InsertsOnly, Changelog, Paused bool
	Skip                                    bool // leaves out what a pattern would match
}

// Computed is a column that PostgreSQL works out from an expression.
type Computed struct{ Name, SQL string }

// Partition is a `partition_by:` value. The zero value leaves it to Waybill.
type Partition struct {
	Column string
	Unit   string // empty, hour, day, month, year or NoPartition
}

// NoPartition is the Unit of a table that is not to be partitioned.
const NoPartition = "none"

// Mode says how a table is read.
type Mode string

// The values of `mode:`.
const (
	Incremental Mode = "incremental"
	Snapshot    Mode = "snapshot"
	CDC         Mode = "cdc"
)

// Deletes says what becomes of a row that has gone from the source.
type Deletes string

// The values of `deletes:`.
const (
	Mark  Deletes = "mark"
	Apply Deletes = "apply"
)

// Unfit says what becomes of a value that its BigQuery type cannot hold.
type Unfit string

// The values of `unfit:`.
const (
	UnfitKeep Unfit = "keep"
	UnfitFail Unfit = "fail"
)

// SchemaChange says what a change to the source's columns leads to.
type SchemaChange string

// The values of `on_schema_change:`.
const (
	SchemaFollow SchemaChange = "follow"
	SchemaStop   SchemaChange = "stop"
)

// TimerPeriod is how often the packaged timer starts a push.
const TimerPeriod = 15 * time.Minute
