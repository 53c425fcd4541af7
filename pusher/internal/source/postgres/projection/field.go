package projection

import (
	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/schema"
)

func (f Field) isUUID() bool { return f.Source.Type.OID == pgtype.UUIDOID }

// BoundsWindows reports whether both databases order the column alike.
func (f Field) BoundsWindows() bool {
	_, ordered := schema.AxisOf(f.Codec.Type)
	return ordered && (f.Codec.Type != schema.String || f.isUUID())
}

// Field is one shipped column.
type Field struct {
	Source pg.Column
	// SQL gives the value in PostgreSQL.
	SQL   string
	Codec encode.Codec
	// Unsteady says that the value can change while its row is not written.
	Unsteady bool
	// functions holds the bodies of the functions that a computed column calls.
	functions []string
	// roleClock says that the value is read under the role's own time zone and styles.
	roleClock bool
}

// MayRead reports whether a computed field's expression may name a column or a table.
func (f Field) MayRead(name string) bool { return mentions(f.SQL, name) }

// Copied returns SQL for what COPY must send of the field.
func (f Field) Copied() string {
	sql := f.Codec.Select(f.SQL)
	if f.roleClock && f.Source.Type.Temporal && sql != f.SQL {
		return pg.PrintedAsUsual(sql)
	}
	return sql
}
