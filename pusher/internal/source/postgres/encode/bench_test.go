package encode_test

import (
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/source/postgres/encode"
)

var rowShapes = map[string]string{
	"orders": `SELECT i::int8 id, md5(i::text)::uuid ref, i * 997 customer, 'shipped'::text status, (i * 4.37)::numeric(12,2) amount,
		sin(i) rate, i % 3 = 0 paid, CASE WHEN i % 5 > 0 THEN 'order note, ' || left(md5(i::text), 8 + i % 20) END note,
		jsonb_build_object('channel', 'web', 'items', i % 9, 'coupon', left(md5(i::text), 6)) attrs, date '2026-01-01' + i ship_on,
		now() + i * interval '3.700123 s' created_at, now() + i * interval '5.1 s' updated_at`,
	"events": `SELECT i::int8 id, i * 7 device, (i % 12)::int2 kind, sin(i) * 100 reading, now() + i * interval '0.731 s' seen_at`,
	"unusual": `SELECT ARRAY[i, NULL] ints, ARRAY['a b', i::text] tags, sha256(i::text::bytea) raw, 1e-50 * i tiny, date 'infinity' valid_to,
		E'a\r' || i escaped, i::money price, i * interval '1 s' span`,
}

const thousandRows = " FROM generate_series(1, 1000) i"

// encoder returns the rows of a query, as COPY sends them, and their encoder.
func (s server) encoder(query string) (encoder *encode.Encoder, rows [][][]byte) {
	s.Helper()
	columns := s.columns(query, "")
	var list []string
	for _, c := range columns {
		list = append(list, c.Codec.Select(c.Name))
	}
	s.copyOut("SELECT "+strings.Join(list, ", ")+" FROM ("+query+") q", len(columns), func(fields [][]byte) error {
		rows = append(rows, cloneFields(fields))
		return nil
	})
	return encode.NewEncoder(columns, encode.KeepExact), rows
}

// pipeline returns a step that parses and encodes the rows once more.
func pipeline(s server, query string) func() {
	encoder, rows := s.encoder(query + thousandRows)
	var out []byte
	w := encode.NewCopyWriter(len(rows[0]), func(fields [][]byte) (err error) {
		out, _, err = encoder.Append(out[:0], put, fields)
		return err
	})
	header := len(copyStream()) - 2
	stream := copyStream(rows...)
	next := stream[:len(stream)-2]
	return func() {
		if _, err := w.Write(next); err != nil {
			s.Fatal(err)
		}
		next = stream[header : len(stream)-2]
	}
}

func TestRowsNeedNoAllocation(t *testing.T) {
	s := newServer(t)
	for name, query := range rowShapes {
		allocations := testing.AllocsPerRun(5, pipeline(s, query))
		if allocations > 0 {
			t.Errorf("%s: %v allocations for 1,000 rows", name, allocations)
		}
	}
}

func BenchmarkRows(b *testing.B) {
	s := newServer(b)
	for name, query := range rowShapes {
		step := pipeline(s, query)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/row")
		})
	}
}
