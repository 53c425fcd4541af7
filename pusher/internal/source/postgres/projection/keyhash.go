package projection

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/schema"
)

// KeyHash returns SQL for a 64-bit hash of a row's key. Keys hash alike just if BigQuery has them alike.
func (p *Projection) KeyHash() string {
	hash := "0"
	for _, name := range p.Shape.Key {
		f := p.Field(name)
		switch {
		case f.Codec.Type == schema.Int64:
			// The function folds its input to 32 bits, so the value is the seed as well.
			value := f.SQL + "::int8"
			if hash == "0" {
				hash = fmt.Sprintf("hashint8extended(%s, %[1]s)", value)
			} else {
				hash = fmt.Sprintf("hashint8extended(%s, %s # %[1]s)", value, hash)
			}
		case f.isUUID():
			hash = fmt.Sprintf("uuid_hash_extended(%s, %s)", f.SQL, hash)
		case f.Source.NotNull && (f.Source.Type.OID == pgtype.TextOID || f.Source.Type.OID == pgtype.VarcharOID):
			// The same hash as below, without a copy of the text.
			hash = fmt.Sprintf(`hashtextextended(%s COLLATE "C", %s)`, f.SQL, hash)
		default:
			hash = fmt.Sprintf(`hashtextextended(concat(%s) COLLATE "C", %s)`, f.canonical(), hash)
		}
	}
	return hash
}

// canonical returns SQL for the value, with one text for values that are equal in BigQuery, such as 1.0 and 1.00.
func (f Field) canonical() string {
	oid := f.Source.Type.OID
	switch {
	case f.Codec.Type == schema.String:
		return f.SQL
	case oid == pgtype.NumericOID:
		return "trim_scale(" + f.SQL + ")"
	case oid == encode.MoneyOID:
		return "cash_send(" + f.SQL + ")"
	case f.Codec.Type == schema.Float64:
		return f.SQL + " + 0"
	default:
		return f.SQL
	}
}
