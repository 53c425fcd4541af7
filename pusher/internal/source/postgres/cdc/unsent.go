package cdc

import (
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// takesUnsent is false where no row is kept once it has left, and where a key's previous version may be another row's.
func (r *Rows) takesUnsent() bool {
	return r.table.DeletePolicy() == batch.Mark && r.rules.sendsKey && !r.rules.filtered && !r.rules.keysMayRepeat
}

// hold keeps an incomplete update, in case its row leaves before the snapshot.
// Origin is the number of the record that ended the row's old key, or 0.
func (r *Rows) hold(after row, origin int64) error {
	head := r.next(record.Update)
	head.Origin = origin
	head.Unsent = after.unsent
	if r.held.add(keyText(r.key, after.fields), head, after) {
		return r.releaseAll()
	}
	return nil
}

// release writes the update that is held for a row, if there is one.
func (r *Rows) release(fields [][]byte) error {
	if len(r.held.updates) == 0 {
		return nil
	}
	u := r.held.take(keyText(r.key, fields))
	if u == nil {
		return nil
	}
	return r.writeUpdate(u)
}

func (r *Rows) releaseAll() error {
	updates := r.held.updates
	r.held = held{}
	for _, u := range updates {
		if err := r.writeUpdate(u); err != nil {
			return err
		}
	}
	return nil
}

// releaseMissing writes the updates of rows that have left without a message, as with a partition.
func (r *Rows) releaseMissing() error {
	for key, u := range r.held.updates {
		if u.found {
			r.held.take(key)
		}
	}
	return r.releaseAll()
}

func (r *Rows) writeUpdate(u *update) error {
	if !u.head.Unsent.Any() {
		return r.record(encode.Head{Op: record.Put, Number: u.head.Number}, u.fields, u.earlier)
	}
	if r.changes.Unsent == nil {
		r.changes.Unsent = &batch.Unsent{}
	}
	unsent := r.changes.Unsent
	for i := range u.fields {
		if u.head.Unsent.Has(i) && !slices.Contains(unsent.Columns, i) {
			unsent.Columns = append(unsent.Columns, i)
		}
	}
	if u.head.Origin > 0 {
		unsent.Moves++
	}
	if r.touched.cursor >= 0 && u.head.Unsent.Has(r.touched.cursor) {
		r.touched.everywhere = true
	}
	return r.record(u.head, u.fields, u.earlier)
}
