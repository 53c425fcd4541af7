// Package export streams rows from COPY, through gzip, into parts.
//
// Nothing is held but one buffer for each reader, so memory does not depend on
// the table. A part exists only if it was written to its end.
package export

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/source/postgres/witness"
	"waybill.invalid/shared/record"
)

// Totals counts what was exported.
type Totals struct {
	// Rows and Keys are the server's own counts of the rows and the listed keys that it sent.
	Rows, Keys int64
	Unfit      int64
	// Checksum is that of all records.
	Checksum uint64
	// Stamps are those of the windows that were stamped as they were read.
	Stamps scan.Stamps
}

func (t *Totals) add(other Totals) {
	*t = Totals{t.Rows + other.Rows, t.Keys + other.Keys, t.Unfit + other.Unfit, t.Checksum + other.Checksum, t.Stamps}
	t.Stamps.Add(other.Stamps)
}

// Run exports pieces of a table into parts, with as many readers as the table allows.
func Run(ctx context.Context, table *scan.Table, pieces []scan.Piece, parts *Parts) (Totals, error) {
	writers := make([]*Writer, table.Readers())
	for i := range writers {
		writers[i] = parts.NewWriter(ctx, table.Encoder())
		defer writers[i].Abandon()
	}
	err := table.Each(ctx, len(pieces), func(ctx context.Context, r *pg.Reader, reader, i int) error {
		return copyPiece(ctx, table, r, pieces[i], writers[reader])
	})
	if err == nil {
		var closing errgroup.Group
		for _, w := range writers {
			closing.Go(w.Close)
		}
		err = closing.Wait()
	}
	totals := Totals{Stamps: scan.Stamps{}}
	for _, w := range writers {
		totals.add(w.totals)
	}
	if err != nil {
		return totals, fmt.Errorf("export: %w", err)
	}
	return totals, nil
}

func copyPiece(ctx context.Context, table *scan.Table, r *pg.Reader, piece scan.Piece, w *Writer) error {
	if piece.Op == scan.Sketch {
		return copySketch(ctx, table, r, piece, w)
	}
	if piece.Op == record.Keep {
		return copyKeys(ctx, table, r, piece, w)
	}
	if err := r.MakeRoom(ctx, len(table.Fields)); err != nil {
		return err
	}
	witnessed := w.parts.Witness.Share()
	defer witnessed.Close()
	if piece.Stamps != nil {
		return copyAndStamp(ctx, table, r, piece, w, witnessed)
	}
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(1+len(table.Fields), func(fields [][]byte) error {
		version := uint32(encode.Int(fields[0]))
		witnessed.Add(version, fields[1:])
		return w.Write(encode.Head{Op: piece.Op, Version: int64(version)}, fields[1:])
	}))
	w.totals.Rows += n
	return err
}

func copyAndStamp(ctx context.Context, table *scan.Table, r *pg.Reader, piece scan.Piece, w *Writer, witnessed *witness.Share) error {
	tally, head, versioned := table.NewTally(r, piece), encode.Head{Op: piece.Op}, table.KeepsVersions()
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(2+len(table.Fields), func(fields [][]byte) error {
		version := uint32(encode.Int(fields[0]))
		tally.Add(version, encode.Int(fields[1]), fields[2:])
		witnessed.Add(version, fields[2:])
		if versioned {
			head.Version = int64(version)
		}
		return w.Write(head, fields[2:])
	}))
	w.totals.add(Totals{Rows: n, Stamps: tally.Stamps()})
	return err
}
