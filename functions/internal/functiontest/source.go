package functiontest

import (
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dgryski/go-farm"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// Source is a table of an id and a name, and a pusher for it. Its windows are cut at the id 100.
type Source struct {
	Target string
	// Table may be changed between batches, for as long as it keeps two columns.
	Table schema.Table

	d    *Deployment
	rows map[int64]row
	// version is that of the latest write, and shipped that of the latest one in a batch.
	version, shipped int64
	lastBatch        int64
}

type row struct {
	name    string
	version int64
}

// NewSource returns an empty table.
func (d *Deployment) NewSource(target string) *Source {
	return &Source{
		Target: target,
		Table: schema.Table{
			Columns: []schema.Column{{ID: "1", Name: "id", Type: schema.Int64}, {ID: "2", Name: "name", Type: schema.String}},
			Key:     []string{"id"},
			Cursor:  "id",
		},
		d:    d,
		rows: map[int64]row{},
	}
}

// Set inserts or updates a row.
func (s *Source) Set(id int64, name string) {
	s.version++
	s.rows[id] = row{name, s.version}
}

// Delete removes a row.
func (s *Source) Delete(id int64) { delete(s.rows, id) }

// Spans returns the spans of the table's windows.
func (s *Source) Spans() []batch.Span {
	return []batch.Span{{Null: true}, {From: batch.Lowest, To: 100}, {From: 100, To: batch.Highest}}
}

// NextBatch uploads the next batch's part and returns its manifest, which is not yet stored.
// Under batch.AllRows it holds every row, and otherwise those written since the last batch.
func (s *Source) NextBatch(content batch.Content) batch.Manifest {
	s.d.t.Helper()
	s.lastBatch++
	m := batch.Manifest{
		Version:    batch.Version,
		ID:         rand.Text(),
		Lineage:    "lineage",
		Target:     s.Target,
		Batch:      s.lastBatch,
		TakenAt:    time.Now().UTC(),
		Table:      s.Table,
		Deletes:    batch.Mark,
		SourceRows: int64(len(s.rows)),
	}
	for _, span := range s.Spans() {
		m.Windows = append(m.Windows, batch.Window{Span: span, Stamp: s.stamp(span), Content: content, Checked: m.TakenAt.UnixMicro()})
	}
	switch content {
	case batch.AllRows:
		m.Parts = s.AllParts(m.Batch)
	case batch.AddedRows:
		m.Parts = s.upload(m.Batch, record.Add, s.shipped)
	default:
		m.Parts = s.upload(m.Batch, record.Put, s.shipped)
	}
	m.ShippedRows = m.Records()
	s.shipped = s.version
	return m
}

// AllParts uploads every row, under a batch's number.
func (s *Source) AllParts(number int64) []batch.Part { return s.upload(number, record.Put, 0) }

// Commit stores a manifest, or uploads it again.
func (s *Source) Commit(m batch.Manifest) batch.Ref {
	s.d.t.Helper()
	ref := batch.Ref{Target: s.Target, Batch: m.Batch}
	s.d.Put(ref.Manifest(), m)
	return ref
}

func (s *Source) stamp(span batch.Span) batch.Stamp {
	var stamp batch.Stamp
	for id, r := range s.rows {
		if span.Overlaps(batch.Span{From: id, To: id + 1}) {
			stamp.Rows++
			stamp.Versions += r.version
		}
	}
	return stamp
}

// upload writes the rows that are newer than a version as one part, or as none if there are none.
func (s *Source) upload(number int64, op record.Op, after int64) []batch.Part {
	s.d.t.Helper()
	part := batch.Part{Name: batch.Ref{Target: s.Target, Batch: number}.Part(rand.Text(), 0), Tag: record.Tag(number, 0)}
	var csv []byte
	for _, id := range slices.Sorted(maps.Keys(s.rows)) {
		r := s.rows[id]
		if r.version <= after {
			continue
		}
		fields := []string{string(rune(op)), strconv.FormatInt(r.version, 10), strconv.FormatInt(id, 10), r.name, record.Null}
		csv = fmt.Appendf(csv, "%d,%s\n", part.Tag, strings.Join(fields, ","))
		part.Records++
		part.Checksum += farm.Fingerprint64([]byte(strings.Join(fields, record.Separator)))
	}
	if part.Records == 0 {
		return nil
	}
	upload := s.d.Bucket.Upload(s.d.t.Context(), part.Name)
	zipped := gzip.NewWriter(upload)
	_, err := zipped.Write(csv)
	s.d.Must(err)
	s.d.Must(zipped.Close())
	object, err := upload.Commit(s.d.t.Context())
	s.d.Must(err)
	part.Size = object.Size
	part.CRC32C = object.CRC32C
	return []batch.Part{part}
}

// Final returns the quoted name of the table in BigQuery.
func (s *Source) Final() string { return s.d.Warehouse.Final(s.Target).String() }

// Progress reads the table's progress.
func (s *Source) Progress() batch.Progress {
	s.d.t.Helper()
	return s.d.Get[batch.Progress](batch.ProgressName(s.Target))
}

// WantRows checks the final table, written as "1=a 2=b(marked)".
func (s *Source) WantRows(want string) {
	s.d.t.Helper()
	got := s.d.Query(fmt.Sprintf(
		"SELECT CONCAT(CAST(t.id AS STRING), '=', IFNULL(CAST(t.%s AS STRING), 'NULL'), IF(t.%s IS NULL, '', '(marked)')) AS s FROM %s AS t ORDER BY s",
		s.Table.Columns[1].Name, schema.DeletedAtColumn, s.Final()))
	if got != want {
		s.d.t.Errorf("%s has %q, want %q", s.Target, got, want)
	}
}
