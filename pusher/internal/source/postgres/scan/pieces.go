package scan

import (
	"math"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Shipment is what to export of one window.
type Shipment struct {
	batch.Span
	Sent batch.Content
	// Since is the oldest transaction whose rows are wanted. Zero wants all.
	Since uint64
	// Rows is how many rows that is, and Keys how many keys are listed or sketched beside them.
	Rows, Keys int64
	// Places, if set, are ctids among which all those rows are, which spares reading the window again.
	Places []string
	// Unstamped, if set, is the window, which is stamped as it is read. Rows is then an estimate.
	Unstamped *batch.Window
	// Refilled says that the rows of the truncated heaps go as record.Refill.
	Refilled bool
}

// Count adds up the shipments' rows and keys. A stamp, if there is one, takes the place of an estimate.
func Count(shipments []Shipment, stamps Stamps) (rows, keys int64) {
	for _, s := range shipments {
		if stamped, ok := stamps[s.Span]; ok {
			s.Rows = stamped.Rows
		}
		rows, keys = rows+s.Rows, keys+s.Keys
	}
	return rows, keys
}

// Piece is one COPY. A piece that keeps or sketches gives the key's fields;
// any other, a version and then every field.
type Piece struct {
	Op record.Op
	// Stamps are the windows to tally, if any. A row's identity then follows its version.
	Stamps batch.Windows
	// SQL spells the query for the connection that runs it.
	SQL func(*pg.Reader) string
}

// Sketch stands for the op of a piece that writes no records.
const Sketch record.Op = 0

// Pieces returns the queries that export the shipments.
func (t *Table) Pieces(shipments []Shipment) []Piece {
	var pieces []Piece
	for _, op := range []record.Op{record.Add, record.Put} {
		plain := whereShipments(shipments, func(s Shipment) bool { return s.op() == op && !s.Refilled })
		pieces = append(pieces, t.rowPieces(plain, op, "true")...)
		refilled := whereShipments(shipments, func(s Shipment) bool { return s.op() == op && s.Refilled })
		pieces = append(pieces, t.rowPieces(refilled, record.Refill, inHeaps(t.Origin.Truncated))...)
		if t.Relation.Partitions != "" {
			pieces = append(pieces, t.rowPieces(refilled, op, "NOT "+inHeaps(t.Origin.Truncated))...)
		}
	}
	var listed, sketched batch.Windows
	for _, s := range shipments {
		switch {
		case s.Keys == 0:
		case s.Sent == batch.SketchedKeys:
			sketched = append(sketched, s.window())
		default:
			listed = append(listed, s.window())
		}
	}
	for _, p := range t.keyPasses(listed) {
		pieces = append(pieces, Piece{Op: record.Keep, SQL: func(*pg.Reader) string { return t.keysSQL(p) }})
	}
	for _, p := range t.passes(sketched) {
		pieces = append(pieces, Piece{Op: Sketch, SQL: func(r *pg.Reader) string { return t.sketchSQL(r, p) }})
	}
	return pieces
}

func whereShipments(shipments []Shipment, match func(Shipment) bool) []Shipment {
	return slices.DeleteFunc(slices.Clone(shipments), func(s Shipment) bool { return !match(s) })
}

func (s Shipment) window() batch.Window { return batch.Window{Span: s.Span, Xmin: s.Since} }

func (s Shipment) op() record.Op {
	if s.Sent == batch.AddedRows {
		return record.Add
	}
	return record.Put
}

// rowPieces returns the queries for those rows of the shipments that meet a condition.
func (t *Table) rowPieces(shipments []Shipment, op record.Op, condition string) []Piece {
	var (
		scanned, placed, unstamped batch.Windows
		places                     []string
	)
	for _, s := range shipments {
		switch {
		case s.Unstamped != nil:
			unstamped = append(unstamped, *s.Unstamped)
		case len(s.Places) > 0:
			placed = append(placed, s.window())
			places = append(places, s.Places...)
		case s.Rows > 0:
			scanned = append(scanned, s.window())
		}
	}
	passes := t.passes(scanned)
	if len(placed) > 0 {
		passes = append(passes, t.sliced(pass{placed, `ctid = ANY ('{"` + strings.Join(places, `","`) + `"}'::tid[])`})...)
	}
	var pieces []Piece
	for _, p := range passes {
		pieces = append(pieces, Piece{Op: op, SQL: func(r *pg.Reader) string { return t.rowsSQL(r, p.and(condition)) }})
	}
	for _, p := range t.passes(unstamped) {
		pieces = append(pieces, Piece{Op: op, Stamps: p.windows, SQL: func(r *pg.Reader) string {
			return "SELECT " + t.values("xmin", t.identity(r)) + " " + t.from(p.and(condition))
		}})
	}
	return pieces
}

// unknown stands for a number of rows that has not been counted.
const unknown = math.MaxInt64

// Whole returns the queries that export a snapshot. A view or a query has no pages to share out, so it is one.
func (t *Table) Whole() []Piece {
	return t.Pieces([]Shipment{{Span: batch.Everything(t.Shape)[0], Sent: batch.AllRows, Rows: unknown}})
}

// Query returns one query for all rows, each a version and then every field.
func (t *Table) Query() string {
	return "SELECT " + t.fields() + " FROM " + t.From + " WHERE " + t.Filter
}

func (t *Table) fields() string {
	if t.KeepsVersions() {
		return t.values("xmin")
	}
	return t.values("0")
}

// KeepsVersions reports whether a shipped row has its xmin for a version, rather than 0.
func (t *Table) KeepsVersions() bool { return t.Mode == config.Incremental }

// values spells what COPY must send of every field, after the given columns.
func (t *Table) values(columns ...string) string {
	for _, f := range t.Fields {
		columns = append(columns, f.Copied())
	}
	return strings.Join(columns, ", ")
}

func (t *Table) rowsSQL(r *pg.Reader, p pass) string {
	s := binsOf(p.windows)
	sql := "SELECT " + t.fields() + " " + t.from(p)
	if len(p.windows.Where(func(w batch.Window) bool { return w.Xmin != 0 })) == 0 {
		return sql
	}
	return sql + " AND " + t.writtenSince(r, "age(xmin)", s, t.bin(s), xminOf)
}

// keyPasses does not slice integer keys by page, which would break up their runs.
func (t *Table) keyPasses(windows batch.Windows) []pass {
	if t.RunsKeys() && !t.Clustered() && len(windows) > 0 {
		return t.sliced(pass{windows: windows})
	}
	return t.passes(windows)
}

func (t *Table) keysFrom(p pass) string {
	keys := make([]string, len(t.Shape.Key))
	for i, name := range t.Shape.Key {
		keys[i] = t.Field(name).Copied()
	}
	return "SELECT " + strings.Join(keys, ", ") + " " + t.from(p)
}

func (t *Table) keysSQL(p pass) string {
	if t.RunsKeys() {
		return t.keysFrom(p) + " ORDER BY 1"
	}
	return t.keysFrom(p)
}

// RunsKeys reports whether keys are listed in order as signed integers, so that they can be written as runs.
func (t *Table) RunsKeys() bool {
	return t.Shape.IntegerKey() && t.Field(t.Shape.Key[0]).Source.Type.Name != "oid"
}

// CanSketch reports whether the pusher can spell each key as the function will.
func (t *Table) CanSketch() bool {
	return t.Shape.Sketchable() && !slices.ContainsFunc(t.Shape.Key, func(name string) bool {
		of := t.Field(name).Source.Type
		spelt := []string{"int2", "int4", "int8", "date", "timestamp", "timestamptz", "uuid", "text", "varchar", "bpchar", "citext"}
		return !of.Enum && !of.IsSmallWhole() && !slices.Contains(spelt, of.Name)
	})
}

func (t *Table) sketchSQL(r *pg.Reader, p pass) string {
	s := binsOf(p.windows)
	return t.keysFrom(p) + " AND NOT " + t.writtenSince(r, "age(xmin)", s, t.bin(s), xminOf)
}
