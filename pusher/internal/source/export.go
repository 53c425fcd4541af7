package source

import (
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sketch"
)

// Export is what one batch reads of a table.
type Export struct {
	Shipments []Shipment
	// Sketch receives the keys of the shipments whose content is batch.SketchedKeys.
	Sketch *sketch.Sketch
	// Truncated holds the table or partitions whose rows a refilled shipment sends as record.Refill.
	Truncated []uint32
}

// Shipment is what to read of one window.
type Shipment struct {
	// Window is as it was last stamped.
	Window  batch.Window
	Content batch.Content
	Wanted  Wanted
	// Rows is how many rows are wanted, and Keys how many keys are listed or sketched beside them.
	Rows, Keys int64
	// RowIDs are those of the window's delta, if only some rows are wanted.
	RowIDs []string
	// Unstamped says that the window is stamped as it is read. Rows is then an estimate.
	Unstamped bool
	// Refilled says that the window was truncated.
	Refilled bool
}

// Wanted picks among a window's rows, as its delta counts them.
type Wanted int

// The rows that can be asked for.
const (
	EveryRow Wanted = iota
	OnlyAdded
	OnlyChanged
)

// Totals counts what was read.
type Totals struct {
	// Rows and Keys are the server's own counts of the rows and the keys that it sent.
	Rows, Keys int64
	Unfit      int64
	// Checksum is that of all records.
	Checksum uint64
	// Deltas are those of the unstamped shipments.
	Deltas Deltas
	// Witness is nil if the engine needs none to tell a restore.
	Witness *batch.Witness
}

// Count adds up the shipments' rows and keys. A delta, if there is one, takes the place of an estimate.
func Count(shipments []Shipment, deltas Deltas) (rows, keys int64) {
	for _, s := range shipments {
		if delta, stamped := deltas[s.Window.Span]; stamped {
			s.Rows = delta.Rows
		}
		rows += s.Rows
		keys += s.Keys
	}
	return rows, keys
}
