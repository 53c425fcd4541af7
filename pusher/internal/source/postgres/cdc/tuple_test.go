package cdc

import (
	"bytes"
	"testing"

	"github.com/jackc/pglogrepl"
)

// FuzzRowChange holds the in-place parser against pglogrepl's, on whatever it accepts.
func FuzzRowChange(f *testing.F) {
	const relation = "\x00\x00\x40\x00"
	f.Add([]byte("I" + relation + "N\x00\x02t\x00\x00\x00\x0242n"))
	f.Add([]byte("U" + relation + "K\x00\x02t\x00\x00\x00\x011nN\x00\x02t\x00\x00\x00\x00u"))
	f.Add([]byte("D" + relation + "O\x00\x01t\x00\x00\x00\x01x"))
	f.Add([]byte("I" + relation + "N\x00\x01t\xff\xff\xff\xff"))
	f.Add([]byte("D" + relation + "N\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var change rowChange
		if change.parse(data) != nil {
			return
		}
		parsed, err := pglogrepl.Parse(data)
		var before, after *pglogrepl.TupleData
		switch message := parsed.(type) {
		case *pglogrepl.InsertMessage:
			after = message.Tuple
		case *pglogrepl.UpdateMessage:
			before = message.OldTuple
			after = message.NewTuple
		case *pglogrepl.DeleteMessage:
			before = message.OldTuple
		default:
			t.Fatalf("accepted what pglogrepl does not: %v", err)
		}
		wantTuple(t, change.before, before)
		wantTuple(t, change.after, after)
	})
}

func wantTuple(t *testing.T, got tuple, want *pglogrepl.TupleData) {
	t.Helper()
	if got.present != (want != nil) || (got.present && len(got.values) != len(want.Columns)) {
		t.Fatalf("tuple %+v, want %+v", got, want)
	}
	for i := 0; got.present && i < len(got.values); i++ {
		column := want.Columns[i]
		if !bytes.Equal(got.values[i], column.Data) || (got.values[i] != nil) != (column.DataType == 't') {
			t.Fatalf("column %d is %q, want %q of kind %c", i, got.values[i], column.Data, column.DataType)
		}
	}
}
