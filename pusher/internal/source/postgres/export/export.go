// Package export streams rows from PostgreSQL's COPY into parts.
package export

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/source/postgres/witness"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sketch"
)

// Job is some pieces of a table, and where their rows go.
type Job struct {
	Table  *scan.Table
	Pieces []scan.Piece
	Parts  *part.Set
	// Sketch receives the keys of the pieces that sketch.
	Sketch *sketch.Sketch
	// Witness, if set, receives the rows.
	Witness *witness.Collector
}

// copier is one connection's share of a job.
type copier struct {
	job    Job
	writer *Writer
	// rows and keys are the server's counts of what it has sent.
	rows, keys int64
	stamps     scan.Stamps
	sketch     *sketch.Sketch
}

// Run does the job with as many readers as the table allows. It also returns the stamps of the pieces that stamp.
func (j Job) Run(ctx context.Context) (source.Totals, scan.Stamps, error) {
	copiers := make([]*copier, j.Table.Readers())
	for i := range copiers {
		parts := j.Parts.NewWriter(ctx)
		defer parts.Abandon()
		copiers[i] = &copier{job: j, writer: NewWriter(parts, j.Table.Encoder()), stamps: scan.Stamps{}}
	}
	err := j.Table.Each(ctx, len(j.Pieces), func(ctx context.Context, r *pg.Reader, reader, i int) error {
		return copiers[reader].copy(ctx, r, j.Pieces[i])
	})
	if err == nil {
		var closing errgroup.Group
		for _, c := range copiers {
			closing.Go(c.writer.parts.Close)
		}
		err = closing.Wait()
	}
	if err != nil {
		return source.Totals{}, nil, fmt.Errorf("export: %w", err)
	}

	var totals source.Totals
	stamps := scan.Stamps{}
	for _, c := range copiers {
		written := c.writer.parts.Totals()
		totals.Rows += c.rows
		totals.Keys += c.keys
		totals.Unfit += written.Unfit
		totals.Checksum += written.Checksum
		stamps.Add(c.stamps)
		if c.sketch != nil {
			j.Sketch.Merge(c.sketch)
		}
	}
	return totals, stamps, nil
}

func (c *copier) copy(ctx context.Context, r *pg.Reader, piece scan.Piece) error {
	switch piece.Op {
	case scan.Sketch:
		return c.copySketch(ctx, r, piece)
	case record.Keep:
		return c.copyKeys(ctx, r, piece)
	}
	if err := r.MakeRoom(ctx, len(c.job.Table.Fields)); err != nil {
		return err
	}
	witnessed := c.job.Witness.Share()
	defer witnessed.Close()
	if piece.Stamps != nil {
		return c.copyAndStamp(ctx, r, piece, witnessed)
	}
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(1+len(c.job.Table.Fields), func(fields [][]byte) error {
		version := uint32(encode.Int(fields[0]))
		witnessed.Add(version, fields[1:])
		return c.writer.Write(encode.Head{Op: piece.Op, Version: int64(version)}, fields[1:])
	}))
	c.rows += n
	return err
}

func (c *copier) copyAndStamp(ctx context.Context, r *pg.Reader, piece scan.Piece, witnessed *witness.Share) error {
	table := c.job.Table
	tally := table.NewTally(r, piece)
	head := encode.Head{Op: piece.Op}
	versioned := table.KeepsVersions()
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(2+len(table.Fields), func(fields [][]byte) error {
		version := uint32(encode.Int(fields[0]))
		tally.Add(version, encode.Int(fields[1]), fields[2:])
		witnessed.Add(version, fields[2:])
		if versioned {
			head.Version = int64(version)
		}
		return c.writer.Write(head, fields[2:])
	}))
	c.rows += n
	c.stamps.Add(tally.Stamps())
	return err
}
