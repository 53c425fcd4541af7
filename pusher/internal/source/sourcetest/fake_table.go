package sourcetest

import (
	"context"
	"slices"
	"strconv"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// fakeTable says what differs in a table of the fake.
type fakeTable struct {
	snapshot    *fakeSnapshot
	entry       selection.Entry
	previous    *batch.Manifest
	stored      storedTable
	description source.Description
}

func (t *fakeTable) Describe() source.Description { return t.description }

// rowsIn returns the rows of some spans, in order.
func (t *fakeTable) rowsIn(spans ...batch.Span) []storedRow {
	var rows []storedRow
	for _, row := range t.stored.rows {
		if row.In(t.description.Shape, spans...) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b storedRow) int { return byID(a.Row, b.Row) })
	return rows
}

func (t *fakeTable) allRows() []storedRow { return t.rowsIn(batch.Everything(t.description.Shape)...) }

func (t *fakeTable) Sample(_ context.Context, column string) (source.Sample, error) {
	return sampleOf(t.allRows(), column), nil
}

func (t *fakeTable) SampleWindow(_ context.Context, w batch.Window, _ int64) (source.Sample, error) {
	return sampleOf(t.rowsIn(w.Span), t.description.Shape.Cursor), nil
}

func sampleOf(rows []storedRow, column string) source.Sample {
	sample := source.Sample{Rows: int64(len(rows))}
	for _, row := range rows {
		position := row.integer(column)
		switch {
		case column == "":
		case position == Null:
			sample.Nulls++
		default:
			sample.Quantiles = append(sample.Quantiles, position)
		}
	}
	slices.Sort(sample.Quantiles)
	return sample
}

func (t *fakeTable) Diff(_ context.Context, windows batch.Windows) (source.Deltas, error) {
	deltas := source.Deltas{}
	for _, w := range windows {
		deltas[w.Span] = t.delta(w)
	}
	return deltas, nil
}

func (r storedRow) changedSince(c batch.Checkpoint) bool { return uint64(r.version) >= c.Xmin }

func (r storedRow) stamp() batch.Stamp {
	key := fingerprint([]string{strconv.FormatInt(r.ID, 10)})
	return batch.Stamp{Rows: 1, Versions: r.version, Hash: key * uint64(2*r.version+1), Keys: key}
}

func (t *fakeTable) delta(old batch.Window) source.Delta {
	shape := t.description.Shape
	d := source.Delta{CheckpointUsable: old.Xmin != 0}
	var unchanged batch.Stamp
	for _, row := range t.rowsIn(old.Span) {
		var key *batch.KeyRange
		if shape.TracksKeys() {
			key = &batch.KeyRange{Min: row.ID, Max: row.ID}
		}
		d.Stamp = d.Plus(row.stamp())
		d.KeyRange = d.KeyRange.Join(key)
		if row.changedSince(old.Checkpoint) {
			d.Changed++
			d.ChangedKeys = d.ChangedKeys.Join(key)
		} else {
			unchanged = unchanged.Plus(row.stamp())
		}
		position := row.integer(shape.Cursor)
		if shape.Cursor != "" && old.To == batch.Highest && (d.Last == nil || position > *d.Last) {
			d.Last = &position
		}
	}
	d.Added = d.Changed
	keyed := len(shape.Key) > 0
	switch {
	case d.Stamp == old.Stamp:
		d.Change = source.Same
	case old.Rows == 0 || unchanged == old.Stamp:
		d.Change = source.Added
	case keyed && d.Rows == old.Rows && d.Keys == old.Keys:
		d.Change = source.Updated
	case keyed:
		d.Change = source.KeysGone
		d.KeysLeft = true
	default:
		d.KeysLeft = true
	}
	return d
}

func (t *fakeTable) Holding(_ context.Context, windows batch.Windows, keys batch.KeyRange) (batch.Windows, error) {
	return windows.Where(func(w batch.Window) bool {
		return slices.ContainsFunc(t.rowsIn(w.Span), func(r storedRow) bool { return keys.Min <= r.ID && r.ID <= keys.Max })
	}), nil
}

func (t *fakeTable) Truncated(_ context.Context, previous batch.Manifest, _ bool) ([]uint32, error) {
	if previous.Origin.Files == t.description.Origin.Files {
		return nil, nil
	}
	return []uint32{t.stored.id}, nil
}

// witness names the last commit that the snapshot sees.
func (t *fakeTable) witness() *batch.Witness {
	next := t.snapshot.next()
	return &batch.Witness{From: uint64(t.snapshot.commitID(next)), To: next}
}

func (t *fakeTable) TestWitness(_ context.Context, shipped batch.Manifest) (source.Verdict, error) {
	switch {
	case shipped.Witness == nil:
		return source.Untestable, nil
	case uint64(t.snapshot.commitID(shipped.Witness.To)) != shipped.Witness.From:
		return source.Contradicted, nil
	default:
		return source.Upheld, nil
	}
}

func (t *fakeTable) Exclusions(context.Context, []batch.Exclusion) ([]batch.Exclusion, error) {
	var exclusions []batch.Exclusion
	for _, name := range t.entry.Exclude {
		exclusions = append(exclusions, batch.Exclusion{Schema: t.entry.Schema, Relation: t.entry.Relation, Names: []string{name}})
	}
	return exclusions, nil
}

func (t *fakeTable) Leaks(context.Context, selection.Exclusions) ([]selection.Leak, error) {
	var leaking bool
	t.snapshot.db.locked(func() { leaking = t.snapshot.db.leaking[t.entry.Relation] })
	note, _ := t.description.Origin.Column("note")
	from := selection.Unconfirmed([]batch.Exclusion{{Schema: "public", Relation: "people", Names: []string{"secret"}}}, note.Confirmed)
	if !leaking || !note.Shipped() || len(from) == 0 {
		return nil, nil
	}
	return []selection.Leak{{Column: note, From: from}}, nil
}

func (t *fakeTable) Auditable(shipped batch.Manifest) (source.Auditable, source.Comparability) {
	now := t.description.Origin
	switch {
	case now.Layout != shipped.Origin.Layout || now.Definition != shipped.Origin.Definition:
		return nil, source.NothingComparable
	case len(shipped.Table.Columns) < len(t.description.Shape.Columns):
		kept := *t
		kept.description.Shape.Columns = shipped.Table.Columns
		return &kept, source.SomeColumnsComparable
	default:
		return t, source.AllComparable
	}
}

func (t *fakeTable) VersionsSince(shipped batch.Window, now source.Delta) source.Versions {
	if now.Change == source.Same {
		return source.Versions{}
	}
	return source.Versions{First: uint32(shipped.Xmin), Count: int64(t.snapshot.next() - shipped.Xmin)}
}

func (t *fakeTable) VersionsAfter(_ batch.Window, offset *batch.Offset) source.Versions {
	if offset == nil {
		return source.Versions{Count: batch.AllVersions}
	}
	return source.Versions{First: uint32(offset.LSN), Count: int64(t.snapshot.next() - offset.LSN)}
}

// FiltersOut takes any `where:` for one that leaves rows out, though the fake applies none.
func (t *fakeTable) FiltersOut(context.Context, []batch.Span) (bool, error) {
	return t.entry.Where != "", nil
}

func (t *fakeTable) Horizon() uint64 { return t.snapshot.next() }
