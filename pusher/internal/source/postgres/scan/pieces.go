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
	// SQL returns the query for the connection that runs it.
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
		scanned, byCTID, unstamped batch.Windows
		ctids                      []string
	)
	for _, s := range shipments {
		switch {
		case s.Unstamped:
			unstamped = append(unstamped, s.Window)
		case len(s.RowIDs) > 0:
			byCTID = append(byCTID, wantedWindow(s))
			ctids = append(ctids, s.RowIDs...)
		case s.Rows > 0:
			scanned = append(scanned, wantedWindow(s))
		}
	}
	passes := t.passes(scanned)
	if len(byCTID) > 0 {
		atCTIDs := `ctid = ANY ('{"` + strings.Join(ctids, `","`) + `"}'::tid[])`
		passes = append(passes, t.sliced(pass{windows: byCTID, only: atCTIDs})...)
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

// Whole returns the queries that export a snapshot. A view or a query has no pages to share out, so it takes one query.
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

// values returns a select list: the given columns, and then what COPY must send of every field.
func (t *Table) values(columns ...string) string {
	for _, f := range t.Fields {
		columns = append(columns, f.Copied())
	}
	return strings.Join(columns, ", ")
}

func (t *Table) rowsSQL(r *pg.Reader, p pass) string {
	b := binsOf(p.windows)
	sql := "SELECT " + t.fields() + " " + t.from(p)
	if len(p.windows.Where(func(w batch.Window) bool { return w.Xmin != 0 })) == 0 {
		return sql
	}
	return sql + " AND " + t.writtenSince(r, "age(xmin)", b, t.bin(b), xminOf)
}
