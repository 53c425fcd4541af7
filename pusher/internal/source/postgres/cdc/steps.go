package cdc

// rules holds what is known of a keyed table that decides how its changes are shipped.
type rules struct {
	insertsOnly bool
	filtered    bool
	// sendsKey says that a change without its old row still tells the row's old key.
	sendsKey bool
	// keysMayRepeat says that two rows may share a key, if only within a transaction.
	keysMayRepeat bool
	// keysMayBeTaken says that BigQuery may have a live row for a key that the stream brings as new.
	keysMayBeTaken bool
}

// steps is what one change takes, in order.
type steps struct {
	// recopy says that BigQuery may have the old row, and that no record can name it.
	recopy bool
	// deleteOld ends the old row. lookUpOld has any other row with its key read from the snapshot.
	deleteOld, lookUpOld bool
	// deleteNew ends any row that has the new row's key, which would otherwise be overwritten.
	deleteNew bool
	// writeNew ships the new row as it came. lookUpNew has the row with its key read from the snapshot.
	writeNew, lookUpNew bool
}

// stepsFor decides on a change. sameKey says that it has two rows, with one key.
func (r rules) stepsFor(e *event, sameKey bool) steps {
	writeNew := e.after.shown() && e.after.whole
	// Deleting by a key that the filter may never have let through would ship that key.
	inPlace := writeNew && (e.before.fields == nil || sameKey)
	if e.partial() && (!r.sendsKey || (r.filtered && !inPlace)) {
		return steps{recopy: true, writeNew: writeNew}
	}
	keepsKey := e.after.shown() && sameKey
	deleteOld := e.before.shown() && !keepsKey
	changesKey := e.before.fields != nil && !sameKey
	entersFilter := e.before.hidden && e.before.whole
	newKey := e.after.shown() && (e.operation == Insert || changesKey || entersFilter)
	return steps{
		deleteOld: deleteOld,
		lookUpOld: deleteOld && r.keysMayRepeat,
		deleteNew: newKey && r.keysMayBeTaken,
		writeNew:  writeNew,
		// Under inserts_only, no message tells that a second row with the key has gone again.
		lookUpNew: e.after.shown() && (!e.after.whole || (r.insertsOnly && r.keysMayRepeat)),
	}
}
