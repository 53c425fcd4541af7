package scan

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/witness"
	"waybill.invalid/shared/batch"
)

// NewWitness returns the collector of the transactions whose rows, within the shipments' windows, are all shipped.
// A row that enters an unsteady filter later looks like a restore, which costs a reload and loses nothing.
func (t *Table) NewWitness(shipments []source.Shipment) *witness.Collector {
	if !t.KeepsVersions() {
		return nil
	}
	from := t.Snapshot.Xmax - min(t.Snapshot.Xmax-firstOrdinaryID, batch.MaxXminAge)
	for _, s := range shipments {
		from = max(from, wantedWindow(s).Xmin)
	}
	fields, digest := t.Stored()
	return witness.New(batch.Witness{ValueDigest: digest, From: from, To: max(from, t.Snapshot.Xmin)}, fields)
}

// CanTest reports whether the table reads as it did for a witness, and that one's transactions can still be compared.
func (t *Table) CanTest(w batch.Witness) bool {
	_, digest := t.Stored()
	return digest == w.ValueDigest && t.Snapshot.Xmax-w.From < 2*batch.MaxXminAge
}

// Contradicts reads the rows of a batch's witness again, and reports whether any was not in the batch.
func (t *Table) Contradicts(ctx context.Context, m batch.Manifest) (bool, error) {
	was := *m.Witness
	stored, _ := t.Stored()
	columns := []string{"xmin"}
	indexes := make([]int, len(stored))
	for i, field := range stored {
		columns = append(columns, t.Fields[field].Copied())
		indexes[i] = i
	}
	later := make([]string, len(was.Later))
	for i, version := range was.Later {
		later[i] = strconv.FormatUint(uint64(version), 10)
	}
	collector := witness.New(was, indexes)
	passes := t.passes(m.Windows.Shipped())
	err := t.Each(ctx, len(passes), func(ctx context.Context, r *pg.Reader, _, i int) error {
		share := collector.Share()
		defer share.Close()
		sql := fmt.Sprintf("SELECT %s %s AND (age(xmin) BETWEEN %d AND %d OR xmin = ANY ('{%s}'::xid[]))",
			strings.Join(columns, ", "), t.from(passes[i]), r.Age(was.To-1), r.Age(was.From), strings.Join(later, ","))
		_, err := r.Copy(ctx, sql, encode.NewCopyWriter(len(columns), func(fields [][]byte) error {
			share.Add(uint32(encode.Int(fields[0])), fields[1:])
			return nil
		}))
		return err
	})
	if err != nil {
		return false, fmt.Errorf("look for signs of a restore: %w", err)
	}
	return witness.Contradicts(collector.Witness(), was), nil
}
