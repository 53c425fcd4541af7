package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Stamped is a window as the snapshot sees it, set against the snapshot of its last stamp.
type Stamped struct {
	batch.Stamp
	// Unchanged has the count and hash of the rows written before the window's Xmax.
	Unchanged batch.Stamp
	// Recent counts the rows written from the window's Xmin on.
	Recent int64
	// KeyRange and RecentKeys bound the first key column, where TracksKeys.
	KeyRange, RecentKeys *batch.KeyRange
	// CTIDs are the ctids of the recent rows, or of only some if they are many.
	CTIDs []string
	// Last is the highest position in an open-ended window.
	Last *int64
}

func (s *Stamped) add(other Stamped) {
	s.Stamp = s.Plus(other.Stamp)
	s.Unchanged = s.Unchanged.Plus(other.Unchanged)
	s.Recent += other.Recent
	s.KeyRange = s.KeyRange.Join(other.KeyRange)
	s.RecentKeys = s.RecentKeys.Join(other.RecentKeys)
	s.CTIDs = append(s.CTIDs, other.CTIDs...)
	if other.Last != nil && (s.Last == nil || *other.Last > *s.Last) {
		s.Last = other.Last
	}
}

// Stamps holds the stamps of windows.
type Stamps map[batch.Span]Stamped

// Add adds what was found of some windows in another part of the table.
func (s Stamps) Add(others Stamps) {
	for span, other := range others {
		sum := s[span]
		sum.add(other)
		s[span] = sum
	}
}

// Stamp stamps windows.
func (t *Table) Stamp(ctx context.Context, windows batch.Windows) (Stamps, error) {
	passes := t.passes(windows)
	found, err := collect[stampRow](ctx, t, passes, t.stampSQL)
	if err != nil {
		return nil, fmt.Errorf("stamp: %w", err)
	}
	stamps := make(Stamps, len(windows))
	for i, p := range passes {
		b := binsOf(p.windows)
		byBin := map[int]stampRow{}
		for _, row := range found[i] {
			byBin[row.Bin] = row
		}
		for _, w := range p.windows {
			stamps.Add(Stamps{w.Span: byBin[b.of(w)].stamped()})
		}
	}
	return stamps, nil
}

type stampRow struct {
	Bin                                  int
	Rows, Versions                       int64
	Hash, Keys                           string
	NewerRows                            int64
	NewerHash                            string
	Recent                               int64
	CTIDs                                []string
	MinKey, MaxKey, MinRecent, MaxRecent *int64
	Last                                 *int64
}

func (r stampRow) stamped() Stamped {
	keyRange := func(low, high *int64) *batch.KeyRange {
		if low == nil {
			return nil
		}
		return &batch.KeyRange{Min: *low, Max: *high}
	}
	return Stamped{
		Stamp:      batch.Stamp{Rows: r.Rows, Versions: r.Versions, Hash: record.Wrap(r.Hash), Keys: record.Wrap(r.Keys)},
		Unchanged:  batch.Stamp{Rows: r.Rows - r.NewerRows, Hash: record.Wrap(r.Hash) - record.Wrap(r.NewerHash)},
		Recent:     r.Recent,
		CTIDs:      r.CTIDs,
		KeyRange:   keyRange(r.MinKey, r.MaxKey),
		RecentKeys: keyRange(r.MinRecent, r.MaxRecent),
		Last:       r.Last,
	}
}

// mostCTIDs bounds the ctids that one pass gathers.
const mostCTIDs = 50_000

// An array grows in the server's memory whatever work_mem says, and an aggregate has no LIMIT. So a setting counts the ctids.
var (
	noCTIDsYet  = "(SELECT set_config('waybill.ctids', '0', true)) = '0'"
	roomForCTID = fmt.Sprintf("CASE WHEN current_setting('waybill.ctids')::int < %d "+
		"THEN set_config('waybill.ctids', (current_setting('waybill.ctids')::int + 1)::text, true) != '' END", mostCTIDs)
)

// identity returns SQL for a hash of a row's key, or of its version if there is no key.
// The hash also covers whatever can change while those stay the same.
func (t *Table) identity(r *pg.Reader) string {
	hash := t.KeyHash()
	if len(t.Shape.Key) == 0 {
		hash = "hashint8extended(" + version(r) + ", 0)"
		if !t.SteadyFilter() {
			// One row can leave such a filter as another of the same version enters it.
			hash = "hashtidextended(ctid, " + hash + ")"
		}
	}
	if t.Relation.Partitions != "" {
		// A partition can be swapped for another with the same keys and versions.
		hash = "hashoidextended(tableoid, " + hash + ")"
	}
	for _, f := range t.Fields {
		if f.Unsteady {
			hash = fmt.Sprintf(`hashtextextended(concat(num_nulls(%s), %[1]s) COLLATE "C", %s)`, f.SQL, hash)
		}
	}
	return hash
}

// stampSQL is the hot query of every push, so it leaves out what the pass cannot need.
func (t *Table) stampSQL(r *pg.Reader, p pass) string {
	b := binsOf(p.windows)
	columns := []string{"age(xmin) AS a", t.identity(r) + " AS k", version(r) + " AS v"}
	const hash = "(k >> 32) * v"

	recent := t.writtenSince(r, "a", b, "bin", xminOf)
	// The outputs start as they are for a pass that does not need them.
	newer := "count(*), concat(sum(" + hash + "))"
	ctids := "NULL::text[]"
	keys := "NULL::int8, NULL::int8, NULL::int8, NULL::int8"
	last := "NULL::int8"
	if slices.ContainsFunc(p.windows, func(w batch.Window) bool { return w.Rows > 0 }) {
		newer = fmt.Sprintf("count(*) FILTER (WHERE %s), concat(sum(%s) FILTER (WHERE %[1]s))",
			t.writtenSince(r, "a", b, "bin", xmaxOf), hash)
		columns = append(columns, "ctid AS p")
		ctids = fmt.Sprintf("(array_agg(p) FILTER (WHERE CASE WHEN %s THEN %s END))[:%d]::text[]",
			recent, roomForCTID, mostCTIDs/max(50, len(p.windows)))
	}
	if t.Shape.TracksKeys() {
		columns = append(columns, t.axisValue(t.Shape.Key[0])+" AS key")
		keys = fmt.Sprintf("min(key)::int8, max(key)::int8, "+
			"(min(key) FILTER (WHERE %s))::int8, (max(key) FILTER (WHERE %[1]s))::int8", recent)
	}
	if t.growsAtEnd() && slices.ContainsFunc(p.windows, func(w batch.Window) bool { return w.To == batch.Highest }) {
		columns = append(columns, t.axisValue(t.Shape.Cursor)+" AS c")
		last = "CASE WHEN max(c) IS NOT NULL THEN " + position(t.Shape.Axis(), "max(c)") + " END"
	}
	bin := t.bin(b)
	grouping := ""
	if len(p.windows) > 1 {
		columns = append(columns, bin+" AS bin")
		bin = "bin"
		grouping = " GROUP BY bin"
	}
	return fmt.Sprintf(`SELECT %s, count(*), coalesce(sum(v), 0)::int8, concat(sum(%s)), concat(sum(k)),
  %s, count(*) FILTER (WHERE %s), %s, %s, %s
FROM (SELECT %s %s OFFSET 0) AS stamped WHERE %s%s`,
		bin, hash, newer, recent, ctids, keys, last, strings.Join(columns, ", "), t.from(p), noCTIDsYet, grouping)
}

// Holding returns the windows that have a key within a range.
func (t *Table) Holding(ctx context.Context, windows batch.Windows, keys batch.KeyRange) (batch.Windows, error) {
	type binRow struct{ Bin int }
	b := binsOf(windows)
	found, err := collectAll[binRow](ctx, t, pass{windows: windows}, func(_ *pg.Reader, p pass) string {
		return fmt.Sprintf("SELECT DISTINCT %s %s AND %s BETWEEN '%d'::int8 AND '%d'::int8",
			t.bin(b), t.from(p), t.axisValue(t.Shape.Key[0]), keys.Min, keys.Max)
	})
	if err != nil {
		return nil, fmt.Errorf("look for moved rows: %w", err)
	}
	return windows.Where(func(w batch.Window) bool { return slices.Contains(found, binRow{b.of(w)}) }), nil
}
