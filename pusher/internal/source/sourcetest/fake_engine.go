package sourcetest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

type fakeEngine struct{ db *Fake }

func (e fakeEngine) Address() (server, database string) {
	return "fake:1", e.db.snapshot().moment.System
}

func (e fakeEngine) List(context.Context) ([]catalog.Listed, error) {
	var listed []catalog.Listed
	for _, name := range slices.Sorted(maps.Keys(e.db.snapshot().tables)) {
		listed = append(listed, catalog.Listed{Schema: "public", Name: name, Kind: catalog.Table, Readable: true, Columns: Columns})
	}
	return listed, nil
}

func (e fakeEngine) Now(context.Context) (source.Moment, error) { return e.db.snapshot().moment, nil }

func (e fakeEngine) WithSnapshot(ctx context.Context, _ selection.Entry, read func(context.Context, source.Snapshot) error) error {
	return read(ctx, e.db.snapshot())
}

func (e fakeEngine) OpenStream(context.Context, string) (source.Stream, error) {
	return &fakeStream{db: e.db}, nil
}

func (fakeEngine) Close() {}

// fakeSnapshot is a copy of the database.
type fakeSnapshot struct {
	db *Fake
	contents
	moment source.Moment
}

func (f *Fake) snapshot() *fakeSnapshot {
	s := &fakeSnapshot{db: f}
	f.locked(func() {
		s.contents = f.clone()
		s.moment = f.moment
	})
	s.moment.Taken = time.Now().UTC()
	s.moment.History = s
	return s
}

// next is the version that the next commit gives its rows.
func (s *fakeSnapshot) next() uint64 { return uint64(len(s.commits)) + 1 }

// commitID identifies the commit that came just before a version, or is 0 if there is none.
func (s *fakeSnapshot) commitID(before uint64) int64 {
	if before < 2 || before > s.next() {
		return 0
	}
	return int64(s.commits[before-2].id)
}

func (s *fakeSnapshot) Since(shipped batch.Origin, offset *batch.Offset) source.Continuity {
	if offset != nil {
		shipped.Xmax = offset.LSN
	}
	switch {
	case shipped.System != s.moment.System:
		return source.OtherDatabase
	case s.moment.Standby && s.next() < shipped.Xmax:
		return source.Lagging
	case s.moment.Timeline != shipped.Timeline || s.next() < shipped.Xmax:
		return source.Forked
	default:
		return source.Continues
	}
}

func (s *fakeSnapshot) Open(_ context.Context, e selection.Entry, previous *batch.Manifest) (source.Table, error) {
	return s.open(e, previous)
}

func (s *fakeSnapshot) open(e selection.Entry, previous *batch.Manifest) (*fakeTable, error) {
	var err error
	s.db.locked(func() {
		if failures := s.db.failures[e.Relation]; len(failures) > 0 {
			err = failures[0]
			s.db.failures[e.Relation] = failures[1:]
		}
	})
	if err != nil {
		return nil, err
	}
	t := &fakeTable{snapshot: s, entry: e, previous: previous, stored: s.tables[e.Relation]}
	t.describe()
	return t, nil
}

// describe honours `key:`, `cursor:` and `exclude:`.
func (t *fakeTable) describe() {
	e := t.entry
	now := t.snapshot.moment
	shape := schema.Table{Key: []string{"id"}}
	if e.Key != nil {
		shape.Key = append([]string(nil), e.Key...)
	}
	if e.Mode != config.Snapshot {
		shape.Cursor = cmp.Or(e.Cursor, strings.Join(shape.Key, ""))
	}
	origin := batch.Origin{
		Name:       e.Name,
		Mode:       string(e.Mode),
		System:     now.System,
		Database:   now.Database,
		Timeline:   now.Timeline,
		Xmax:       t.snapshot.next(),
		Relation:   t.stored.id,
		Definition: fmt.Sprint(now.System, now.Timeline, t.stored.id),
		Layout:     fmt.Sprint(e.Mode, shape.Cursor, shape.Key),
	}
	if source.MarksByKey(e, shape) {
		origin.Files = fmt.Sprint(t.stored.file)
	}
	var was batch.Manifest
	if t.previous != nil {
		was = *t.previous
	}
	for i, name := range Columns {
		known, _ := was.Origin.Column(name)
		column := batch.OriginColumn{ID: name, Name: name, Excluded: slices.Contains(e.Exclude, name), Confirmed: known.Confirmed}
		if !column.Excluded {
			column.ValueDigest = name
			shape.Columns = append(shape.Columns, schema.Column{ID: name, Name: name, Type: columnTypes[i]})
		}
		origin.Columns = append(origin.Columns, column)
	}
	t.description = source.Description{
		Moment:           now,
		Checkpoint:       batch.Checkpoint{Xmin: t.snapshot.next(), Xmax: t.snapshot.next()},
		Shape:            shape,
		Origin:           origin,
		PartitionColumn:  shape.Cursor,
		Bytes:            int64(100 * len(t.stored.rows)),
		Readers:          1,
		Clustered:        shape.Cursor != "",
		SteadyValues:     true,
		CanSketch:        shape.IntegerKey(),
		ReadsDifferently: t.previous != nil && (was.Origin.Definition != origin.Definition || len(was.Table.Columns) < len(shape.Columns)),
	}
}

var columnTypes = []schema.Type{schema.Int64, schema.Int64, schema.String}
