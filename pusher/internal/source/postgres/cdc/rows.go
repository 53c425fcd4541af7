package cdc

import (
	"context"
	"errors"
	"slices"

	"github.com/dgryski/go-farm"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Rows writes the records that keep a final table equal to its source.
//
// Where the stream does not tell how a key ends up, the snapshot does. Its row is numbered
// to apply last, so that it cannot lend its values to an earlier row that had the same key.
// A row that has left by then gets its last update as it came, for the loader to complete.
type Rows struct {
	// Defect is UnknownRow once a change could not be tied to one row.
	Defect Defect

	table     *scan.Table
	writer    *export.Writer
	rules     rules
	lookUp    lookUp
	held      held
	key       []int
	keyFields [][]byte
	number    int64
	written   bool
	changes   batch.Changes
	// touched is where the records' rows lie, and stale where rows lie that no record could name.
	touched, stale touched
	// anywhere says that a changed row's old position is not known.
	anywhere bool
	// refused holds, by key, why a row could not be written. A later update of the row makes up for it.
	refused map[uint64]error
}

// NewRows returns the sink of a table that is cut into the given windows.
// Repairing says that BigQuery may hold rows that have left the source without a message.
func NewRows(table *scan.Table, facts Facts, windows batch.Windows, repairing bool, writer *export.Writer) *Rows {
	r := &Rows{
		table:     table,
		writer:    writer,
		keyFields: make([][]byte, len(table.Fields)),
		changes:   batch.Changes{OnlyAdds: true},
		touched:   newTouched(table.Shape, windows),
		stale:     newTouched(table.Shape, windows),
		refused:   map[uint64]error{},
	}
	for _, name := range table.Shape.Key {
		r.key = append(r.key, table.Shape.Index(name))
	}
	keysMayRepeat := !facts.keyHolds(table.Projection)
	r.rules = rules{
		insertsOnly:    table.InsertsOnly,
		filtered:       table.Where != "",
		sendsKey:       facts.sendsKey(table.Projection),
		keysMayRepeat:  keysMayRepeat,
		keysMayBeTaken: repairing || table.InsertsOnly || (keysMayRepeat && !table.KeyProven),
	}
	r.lookUp = lookUp{table: table, facts: facts, key: r.key}
	return r
}

func (r *Rows) write(ctx context.Context, e *event) error {
	switch {
	case e.operation == Truncate:
		r.truncate()
		return r.releaseAll()
	case e.filteredOut():
		return nil
	case len(r.key) == 0 && e.operation == Insert:
		// The fresh copy must find the row by its values, the exact ones among them.
		return r.record(r.next(record.Add), e.after.fields, nil)
	case len(r.key) == 0:
		r.Defect = UnknownRow
		return nil
	}
	s := r.rules.stepsFor(e, r.sameKey(e))
	if e.operation == Insert && !s.deleteNew {
		return r.record(r.next(record.Add), e.after.fields, e.after.earlier)
	}
	r.changes.OnlyAdds = false
	r.noteOldSpans(e, s)
	if err := r.writeSteps(e, s); err != nil {
		return err
	}
	var full bool
	if s.lookUpOld && r.checkKey(e.before.fields) {
		full = r.lookUp.add(e.before.fields, e.id)
	}
	if s.lookUpNew && r.checkKey(e.after.fields) {
		full = r.lookUp.add(e.after.fields, e.id) || full
	}
	if full {
		return r.readRows(ctx)
	}
	return nil
}

func (r *Rows) truncate() {
	r.number++
	// Of more than a batch can record, the last ones decide what is left.
	dropped := max(0, len(r.changes.Truncations)+1-batch.MaxTruncations)
	r.changes.Truncations = append(r.changes.Truncations[dropped:], r.number)
	r.changes.Deletes = true
	r.anywhere = true
}

func (r *Rows) sameKey(e *event) bool {
	differs := func(i int) bool { return !r.table.Fields[i].Codec.Alike(e.before.fields[i], e.after.fields[i]) }
	return e.before.fields != nil && e.after.fields != nil && !slices.ContainsFunc(r.key, differs)
}

// noteOldSpans notes where BigQuery may have the rows that a change replaces.
func (r *Rows) noteOldSpans(e *event, s steps) {
	movable := r.table.Shape.Movable()
	switch {
	case movable && (e.partial() || s.deleteNew):
		r.anywhere = true
	case !s.recopy && e.before.shown():
		r.touched.add(e.before.fields)
	}
	if !s.recopy {
		return
	}
	// Until the window is copied, the old row stays live in BigQuery.
	r.rules.keysMayBeTaken = true
	r.stale.everywhere = r.stale.everywhere || movable || !r.rules.sendsKey
	for _, side := range e.rows() {
		if side.fields != nil {
			r.stale.add(side.fields)
		}
	}
}

func (r *Rows) writeSteps(e *event, s steps) error {
	var origin int64
	if s.deleteOld {
		r.changes.Deletes = true
		if err := r.end(e.before.fields); err != nil {
			return err
		}
		origin = r.number
	}
	if s.deleteNew {
		r.touched.add(e.after.fields)
		if err := r.end(e.after.fields); err != nil {
			return err
		}
	}
	if s.lookUpNew && e.after.unsent != "" {
		if s.deleteOld {
			// The row lives on under its new key, and is judged there.
			delete(r.refused, r.keyHash(e.before.fields))
		}
		return r.hold(e.after, origin)
	}
	if !s.writeNew {
		return nil
	}
	if len(r.held.updates) > 0 {
		// A whole row needs nothing of the update before it.
		r.held.take(keyText(r.key, e.after.fields))
	}
	if len(r.refused) > 0 && e.operation == Update {
		delete(r.refused, r.keyHash(e.after.fields))
		if e.before.shown() {
			delete(r.refused, r.keyHash(e.before.fields))
		}
	}
	return r.record(r.next(record.Put), e.after.fields, e.after.earlier)
}

// end writes the last update of a key's row, if that is held, and then its delete.
func (r *Rows) end(fields [][]byte) error {
	if err := r.release(fields); err != nil {
		return err
	}
	return r.delete(r.next(record.Delete), fields)
}

func (r *Rows) flush(ctx context.Context) error {
	if err := r.readRows(ctx); err != nil {
		return err
	}
	return r.releaseMissing()
}

// readRows writes the snapshot's rows for the keys that wait to be looked up.
func (r *Rows) readRows(ctx context.Context) error {
	return r.lookUp.read(ctx, func(row found) error {
		r.held.noteFound(keyText(r.key, row.fields))
		if r.rules.insertsOnly {
			// Updates are ignored, so only a row that outlasted a later insert of its key counts.
			if !row.older {
				return nil
			}
			if err := r.delete(encode.Head{Op: record.Delete, Number: batch.LastNumber - 1}, row.fields); err != nil {
				return err
			}
		}
		delete(r.refused, r.keyHash(row.fields))
		return r.record(encode.Head{Op: record.Put, Number: batch.LastNumber}, row.fields, nil)
	})
}

func (r *Rows) next(op record.Op) encode.Head {
	r.number++
	return encode.Head{Op: op, Number: r.number}
}

func (r *Rows) delete(head encode.Head, fields [][]byte) error {
	for _, i := range r.key {
		r.keyFields[i] = fields[i]
	}
	return r.record(head, r.keyFields, nil)
}

// checkKey reports whether a row has its key, and notes if it has not. The key's
// column may have had another type, or not have existed, when the row was written.
func (r *Rows) checkKey(fields [][]byte) bool {
	lacking := slices.ContainsFunc(r.key, func(i int) bool { return fields[i] == nil })
	if lacking {
		r.Defect = UnknownRow
	}
	return !lacking
}

// mostRefused bounds the refusals that are kept.
const mostRefused = 100_000

func (r *Rows) record(head encode.Head, fields [][]byte, earlier []encode.Earlier) error {
	if !r.checkKey(fields) {
		return nil
	}
	r.written = true
	if head.Op != record.Delete {
		r.touched.add(fields)
	}
	err := r.writer.WriteText(head, fields, earlier)
	if err == nil || len(r.key) == 0 || len(r.refused) >= mostRefused || !isBadValue(err) {
		return err
	}
	// A key that cannot be written is not there to delete.
	if head.Op != record.Delete {
		r.refused[r.keyHash(fields)] = err
	}
	return nil
}

// isBadValue reports whether an error comes from one of a row's values, which a later update may replace.
func isBadValue(err error) bool {
	return errors.Is(err, encode.ErrUnfit) || errors.Is(err, encode.ErrTooLarge) || errors.Is(err, encode.ErrEncoding)
}

func (r *Rows) keyHash(fields [][]byte) uint64 {
	var hash uint64
	for _, i := range r.key {
		hash = farm.Hash64WithSeed(fields[i], hash)
	}
	return hash
}

// Refusal returns why some row, as the changes leave it, cannot be shipped.
func (r *Rows) Refusal() error {
	for _, err := range r.refused {
		return err
	}
	return nil
}

// Stale returns where BigQuery may keep rows that the records could not end, because a change came without its old row.
func (r *Rows) Stale() []batch.Span { return r.stale.spans() }

// Result describes the records written, and where else their keys may be stored. It is nil if there are none.
func (r *Rows) Result() (*batch.Changes, []batch.Span) {
	if !r.written && len(r.changes.Truncations) == 0 {
		return nil, nil
	}
	r.changes.Spans = r.touched.spans()
	if r.anywhere {
		return &r.changes, batch.Everything(r.table.Shape)
	}
	return &r.changes, nil
}
