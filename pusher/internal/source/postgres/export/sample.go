package export

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Sample encodes some of a table's rows as a push would. See source.Reader.
type Sample struct {
	Table *scan.Table
	Limit int64
	Add   func(record []byte, unfit int) error
}

// Run samples the rows in spans, of which there are about the given number.
func (s Sample) Run(ctx context.Context, spans []batch.Span, rows int64) error {
	within := s.Table.Within(spans)
	if s.Table.Slices == nil {
		_, err := s.spread(ctx, within, rows)
		return err
	}
	for _, slice := range slices.Backward(s.Table.Slices) {
		var found int64
		err := s.Table.Snapshot.Briefly(ctx, func() (err error) {
			found, err = s.spread(ctx, within+" AND "+slice, rows/int64(len(s.Table.Slices)))
			return err
		})
		if err != nil || found > 0 {
			return err
		}
	}
	return nil
}

// spread samples the rows that meet a condition, and returns how many it has found.
func (s Sample) spread(ctx context.Context, condition string, rows int64) (int64, error) {
	within := *s.Table.Projection
	within.Filter += " AND " + condition
	if within.Listed != nil && within.Listed.Kind.Versioned() && rows > 2*s.Limit {
		// The first pages alone would hold only the oldest rows.
		spread := within
		spread.From += fmt.Sprintf(" TABLESAMPLE SYSTEM (%g)", 100*float64(s.Limit)/float64(rows))
		found, err := s.first(ctx, &spread, 2*s.Limit)
		if err != nil || found > 0 {
			return found, err
		}
	}
	return s.first(ctx, &within, s.Limit)
}

func (s Sample) first(ctx context.Context, p *projection.Projection, limit int64) (int64, error) {
	encoder := p.Encoder()
	query := fmt.Sprintf("%s LIMIT %d", scan.New(p, s.Table.Snapshot).Query(), limit)
	return s.Table.Snapshot.Copy(ctx, query, encode.NewCopyWriter(1+len(p.Fields), func(fields [][]byte) error {
		head := encode.Head{Tag: record.Tag(1, 0), Op: record.Add, Version: int64(uint32(encode.Int(fields[0])))}
		line, result, err := encoder.Append(nil, head, fields[1:])
		if err != nil {
			return err
		}
		return s.Add(line, result.Unfit)
	}))
}
