// Package catalog describes a database's relations as any engine lists them.
package catalog

// Kind says what a relation is.
type Kind string

// The kinds of relation that have rows.
const (
	Table            Kind = "table"
	Partitioned      Kind = "partitioned table"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Foreign          Kind = "foreign table"
)

// Versioned reports whether each of the relation's rows has a version that changes only with the row.
func (k Kind) Versioned() bool { return k == Table || k == Partitioned }

// Listed is a relation as a listing of the database shows it.
type Listed struct {
	Schema, Name string
	Kind         Kind
	// Inner marks a partition, or an extension's own relation. A pattern passes over these.
	Inner    bool
	Readable bool
	Columns  []string
	LockDemand
}

// String returns the relation's name for people.
func (l Listed) String() string { return l.Schema + "." + l.Name }

// LockDemand sets the locks that a table needs against the server's room for them.
// That room is shared: once it is full, the application's queries fail too.
// It is zero on a server with no such limit.
type LockDemand struct {
	// Tables counts the table and those below it. A snapshot holds a lock on each.
	Tables int
	// Locks adds their indexes, which a query locks as well.
	Locks int
	// Room is how many locks all sessions together may hold.
	Room int
}
