package encode

import (
	"github.com/jackc/pgx/v5/pgtype"
)

// PGType is a column's type in PostgreSQL, with domains resolved.
type PGType struct {
	OID       uint32
	Name      string // pg_type.typname
	Typmod    int32
	Enum      bool
	Delimiter byte    // pg_type.typdelim
	Element   *PGType // set for arrays
	Decimals  int     // of the currency, for money
}

// isArray leaves out the types that have an element type but no array's text.
func (t PGType) isArray() bool {
	switch t.OID {
	case int2VectorOID, oidVectorOID, pgtype.NameOID, pgtype.PointOID, pgtype.LsegOID, pgtype.BoxOID, pgtype.LineOID:
		return false
	}
	return t.Element != nil
}

// isText reports whether the type's binary form is its text.
func (t PGType) isText() bool {
	switch t.OID {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.JSONOID:
		return true
	}
	return t.Enum
}
