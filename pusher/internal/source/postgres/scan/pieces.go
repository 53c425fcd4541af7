package scan

import (
	"math"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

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
func (t *Table) Pieces(export source.Export) []Piece {
	shipments := export.Shipments
	var pieces []Piece
	for _, op := range []record.Op{record.Add, record.Put} {
		plain := whereShipments(shipments, func(s source.Shipment) bool { return opOf(s) == op && !s.Refilled })
		pieces = append(pieces, t.rowPieces(plain, op, "true")...)
		refilled := whereShipments(shipments, func(s source.Shipment) bool { return opOf(s) == op && s.Refilled })
		pieces = append(pieces, t.rowPieces(refilled, record.Refill, inHeaps(export.Truncated))...)
		if t.Relation.Partitions != "" {
			pieces = append(pieces, t.rowPieces(refilled, op, "NOT "+inHeaps(export.Truncated))...)
		}
	}
	var listed, sketched batch.Windows
	for _, s := range shipments {
		switch {
		case s.Keys == 0:
		case s.Content == batch.SketchedKeys:
			sketched = append(sketched, wantedWindow(s))
		default:
			listed = append(listed, wantedWindow(s))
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

func whereShipments(shipments []source.Shipment, match func(source.Shipment) bool) []source.Shipment {
	return slices.DeleteFunc(slices.Clone(shipments), func(s source.Shipment) bool { return !match(s) })
}

// wantedWindow returns a shipment's window, with the oldest transaction whose rows are wanted as its Xmin. Zero wants all.
func wantedWindow(s source.Shipment) batch.Window {
	w := batch.Window{Span: s.Window.Span}
	switch s.Wanted {
	case source.OnlyAdded:
		w.Xmin = s.Window.Xmax
	case source.OnlyChanged:
		w.Xmin = s.Window.Xmin
	case source.EveryRow:
	}
	return w
}

func opOf(s source.Shipment) record.Op {
	if s.Content == batch.AddedRows {
		return record.Add
	}
	return record.Put
}

// rowPieces returns the queries for those rows of the shipments that meet a condition.
func (t *Table) rowPieces(shipments []source.Shipment, op record.Op, condition string) []Piece {
	var (
		scanned, placed, unstamped batch.Windows
		places                     []string
	)
	for _, s := range shipments {
		switch {
		case s.Unstamped:
			unstamped = append(unstamped, s.Window)
		case len(s.RowIDs) > 0:
			placed = append(placed, wantedWindow(s))
			places = append(places, s.RowIDs...)
		case s.Rows > 0:
			scanned = append(scanned, wantedWindow(s))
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
	all := source.Shipment{Window: t.everything()[0], Content: batch.AllRows, Rows: unknown}
	return t.Pieces(source.Export{Shipments: []source.Shipment{all}})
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
