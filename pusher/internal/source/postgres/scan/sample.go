package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

const quantiles = source.MostQuantiles

// Sample reads enough of the table's pages to cut it into windows. The column may be empty.
func (t *Table) Sample(ctx context.Context, column string) (source.Sample, error) {
	if s, ok := t.samples[column]; ok {
		return s, nil
	}
	const (
		fewestPages = 2000
		mostPages   = 40_000
	)
	share := 1.0
	from := t.From
	pages := t.Relation.Pages
	if pages > fewestPages && t.Listed.Kind.Versioned() {
		share = float64(min(max(pages/50, fewestPages), mostPages)) / float64(pages)
		from += fmt.Sprintf(" TABLESAMPLE SYSTEM (%g)", 100*share)
	}
	s, err := t.sample(ctx, column, pass{only: t.Filter}, share, func(p pass) string { return "FROM " + from + " WHERE " + p.only })
	if err == nil {
		t.samples[column] = s
	}
	return s, err
}

// SampleWindow samples the cursor within a window of known size.
func (t *Table) SampleWindow(ctx context.Context, w batch.Window, rows int64) (source.Sample, error) {
	const enough = 100_000
	share := min(1, enough/float64(rows))
	return t.sample(ctx, t.Shape.Cursor, pass{batch.Windows{w}, fmt.Sprintf("random() < %g", share)}, share, t.from)
}

func (t *Table) sample(ctx context.Context, column string, p pass, share float64, from func(pass) string) (source.Sample, error) {
	found, err := collectAll[source.Sample](ctx, t, p, func(_ *pg.Reader, p pass) string { return t.sampleSQL(column, from(p)) })
	if err != nil {
		return source.Sample{}, fmt.Errorf("sample: %w", err)
	}
	s := merged(found)
	s.Rows = int64(float64(s.Rows) / share)
	s.Nulls = int64(float64(s.Nulls) / share)
	return s, nil
}

func (t *Table) sampleSQL(column, from string) string {
	axis, ordered := schema.AxisOf(t.Shape.TypeOf(column))
	if !ordered || !t.Field(column).BoundsWindows() {
		return "SELECT count(*), 0, NULL::int8[] " + from
	}
	return fmt.Sprintf(`SELECT n, n - known, ARRAY(SELECT %s FROM unnest(qs) AS q WHERE q IS NOT NULL)
FROM (SELECT count(*) AS n, count(c) AS known,
  percentile_disc(ARRAY(SELECT i / %d::float8 FROM generate_series(0, %[2]d) AS i)) WITHIN GROUP (ORDER BY c) AS qs
  FROM (SELECT %s::%s AS c %s) AS sampled) AS spread`, position(axis, "q"), quantiles, t.axisValue(column), sqlTypes[axis.Type], from)
}

// merged returns the sample of several slices together.
func merged(samples []source.Sample) source.Sample {
	if len(samples) == 1 {
		return samples[0]
	}
	type point struct {
		position int64
		rows     float64
	}
	var (
		all    source.Sample
		points []point
	)
	for _, s := range samples {
		all.Rows += s.Rows
		all.Nulls += s.Nulls
		for _, position := range s.Quantiles {
			points = append(points, point{position, float64(s.Rows-s.Nulls) / float64(len(s.Quantiles))})
		}
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.position, b.position) })
	step := float64(all.Rows-all.Nulls) / quantiles
	var below float64
	for _, p := range points {
		below += p.rows
		for len(all.Quantiles) < quantiles && float64(len(all.Quantiles))*step < below {
			all.Quantiles = append(all.Quantiles, p.position)
		}
	}
	if len(points) > 0 {
		all.Quantiles = append(all.Quantiles, points[len(points)-1].position)
	}
	return all
}
