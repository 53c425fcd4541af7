package batch

import "time"

// Stamp sums up a window's rows, as PostgreSQL computed them. Stamps add up.
type Stamp struct {
	Rows     int64 `json:"rows"`
	Versions int64 `json:"versions,omitempty,string"`
	// Hash sums a hash of each row's key and version; Keys, of its key alone.
	Hash uint64 `json:"hash,omitempty,string"`
	Keys uint64 `json:"keys,omitempty,string"`
}

// Plus returns the stamp of both sets of rows together.
func (s Stamp) Plus(other Stamp) Stamp {
	return Stamp{s.Rows + other.Rows, s.Versions + other.Versions, s.Hash + other.Hash, s.Keys + other.Keys}
}

// Content says what a batch holds of a window.
type Content string

const (
	// AddedRows is the rows that the window has gained, and nothing else has changed.
	AddedRows Content = "added"
	// ChangedRows is the rows that may have changed. No key has gone.
	ChangedRows Content = "changed"
	// ListedKeys is the rows that may have changed, and the keys of all.
	ListedKeys Content = "listed"
	// SketchedKeys is the rows that may have changed, and the other rows' keys in the manifest's sketch.
	SketchedKeys Content = "sketched"
	// AllRows is every row.
	AllRows Content = "whole"
)

// Lists reports whether a key that the batch does not hold has left the window.
func (c Content) Lists() bool { return c == ListedKeys || c == AllRows }

// Pending says why a window must be shipped even if its stamp is unchanged.
type Pending string

const (
	// PendingFirstLoad is a window that has never been shipped, so it is neither verified nor deleted from.
	PendingFirstLoad Pending = "first"
	// PendingValues is a window whose rows may read differently under a new definition.
	PendingValues Pending = "values"
	// PendingRepair is a window whose rows in BigQuery may not be those of its stamp.
	PendingRepair Pending = "repair"
)

// Window is a span of a table, with what BigQuery holds of it once its batch is applied.
type Window struct {
	Span
	Stamp
	Content Content `json:"sent,omitempty"`
	Pending Pending `json:"owed,omitempty"`
	// Expected estimates a pending window's rows.
	Expected int64 `json:"expected,omitempty"`
	// MayHaveDeletes says that rows may have left the window since its previous stamp.
	MayHaveDeletes bool `json:"lost,omitempty"`
	// CountStale says that rows may have moved out since the stamp was taken.
	CountStale bool `json:"exposed,omitempty"`
	// Truncated says that Origin.Truncated were emptied after the stamp was taken.
	Truncated bool `json:"truncated,omitempty"`

	Checkpoint
	// KeyRange bounds the first key column, where that is an integer and rows can move.
	KeyRange *KeyRange `json:"key_range,omitempty"`
	// Checked and Grew are the times, in Unix microseconds, at which the stamp last held, and last gained rows.
	Checked int64 `json:"checked,omitempty"`
	Grew    int64 `json:"grew,omitempty"`
}

// KeyRange is a closed range of integer keys.
type KeyRange struct {
	Min int64 `json:"min,string"`
	Max int64 `json:"max,string"`
}

// Join returns the smallest range that holds both. Nil is the empty range.
func (r *KeyRange) Join(other *KeyRange) *KeyRange {
	switch {
	case r == nil:
		return other
	case other == nil:
		return r
	default:
		return &KeyRange{min(r.Min, other.Min), max(r.Max, other.Max)}
	}
}

// Overlaps reports whether a key could lie in both ranges.
func (r *KeyRange) Overlaps(other *KeyRange) bool {
	return r != nil && other != nil && r.Min <= other.Max && other.Min <= r.Max
}

// Windows are a table's windows in order, NULL first. They cover it without overlap.
type Windows []Window

// Where returns the windows that match.
func (ws Windows) Where(match func(Window) bool) Windows {
	var found Windows
	for _, w := range ws {
		if match(w) {
			found = append(found, w)
		}
	}
	return found
}

// Shipped returns the windows that the batch holds something of.
func (ws Windows) Shipped() Windows { return ws.Where(func(w Window) bool { return w.Content != "" }) }

// Pending returns the windows that a later batch must ship.
func (ws Windows) Pending() Windows { return ws.Where(func(w Window) bool { return w.Pending != "" }) }

// Spans returns each window's span.
func (ws Windows) Spans() []Span {
	spans := make([]Span, len(ws))
	for i, w := range ws {
		spans[i] = w.Span
	}
	return spans
}

// Rows adds up the windows' rows.
func (ws Windows) Rows() int64 {
	var rows int64
	for _, w := range ws {
		rows += w.Rows
	}
	return rows
}

// Through returns the time before which every commit is in the windows'
// stamps. It is zero while a window is pending.
func (ws Windows) Through() time.Time {
	if len(ws) == 0 || len(ws.Pending()) > 0 {
		return time.Time{}
	}
	oldest := ws[0].Checked
	for _, w := range ws {
		oldest = min(oldest, w.Checked)
	}
	if oldest <= 0 {
		return time.Time{}
	}
	return time.UnixMicro(oldest).UTC()
}
