package cdc

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/schema"
)

const committedAt = "committed_at"

// ownColumn is a column of a changelog that is not the table's.
type ownColumn struct {
	name, description string
	pgType            encode.PGType
}

var changeColumns = []ownColumn{
	{
		name:        schema.OperationColumn,
		description: "insert, update, delete or truncate; gap where changes are missing.",
		pgType:      encode.PGType{OID: pgtype.TextOID, Name: "text", Typmod: -1},
	},
	{
		name:        committedAt,
		description: "When the change's transaction committed.",
		pgType:      encode.PGType{OID: pgtype.TimestamptzOID, Name: "timestamptz", Typmod: -1},
	},
	{
		name:        "commit_lsn",
		description: "The commit's position in the WAL. Order changes by this, then by position.",
		pgType:      encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1},
	},
	{
		name:        "position",
		description: "The change's place among this table's in its transaction, from 1.",
		pgType:      encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1},
	},
}

// partialColumn ends the changelog of a partitioned table, whose new partitions start without REPLICA IDENTITY FULL.
var partialColumn = ownColumn{
	name:        "partial",
	description: "The change came without its old row, so a NULL may stand for a value that is not known.",
	pgType:      encode.PGType{OID: pgtype.BoolOID, Name: "bool", Typmod: -1},
}

func (c ownColumn) addTo(log *projection.Projection) error {
	codec, err := encode.For(c.pgType, "")
	if err != nil {
		return err
	}
	log.Fields = append(log.Fields, projection.Field{Source: pg.Column{Name: c.name}, Codec: codec})
	log.Shape.Columns = append(log.Shape.Columns, schema.Column{ID: c.name, Name: c.name, Type: codec.Type, Description: c.description})
	return nil
}

// ChangelogOf returns the projection of a table's changelog: a table without a key, to which rows are only added.
func ChangelogOf(p *projection.Projection) (*projection.Projection, error) {
	log := &projection.Projection{Entry: p.Entry, Origin: p.Origin, Shape: schema.Table{
		Description: "Every change to " + p.Target + ".",
		Cursor:      committedAt,
		Partition:   &schema.Partition{Column: committedAt, Unit: "DAY"},
	}}
	for _, c := range changeColumns {
		if err := c.addTo(log); err != nil {
			return nil, err
		}
	}
	for _, side := range []string{"before_", "after_"} {
		for i, c := range p.Shape.Columns[:logged(p)] {
			c.ID = side + c.ID
			c.Name = side + c.Name
			log.Fields = append(log.Fields, p.Fields[i])
			log.Shape.Columns = append(log.Shape.Columns, c)
		}
	}
	if p.Listed.Kind == catalog.Partitioned {
		if err := partialColumn.addTo(log); err != nil {
			return nil, err
		}
	}
	if err := log.Shape.Validate(); err != nil {
		return nil, fmt.Errorf("changelog, which has each column twice: %w", err)
	}
	return log, nil
}

// logged counts the columns that a changelog has. The hash, if there is one, is the last, and is left out.
func logged(p *projection.Projection) int {
	if p.Shape.Cursor == schema.HashColumn {
		return len(p.Fields) - 1
	}
	return len(p.Fields)
}
