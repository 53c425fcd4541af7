package encode

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"
)

// Position returns where a binary field lies on its schema.Axis. The type must be one that bounds windows.
func Position(oid uint32, field []byte) int64 {
	switch oid {
	case pgtype.DateOID:
		return Int(field) + postgresEpoch/secondsPerDay
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		const epoch = postgresEpoch * microsPerSecond
		return min(Int(field), math.MaxInt64-epoch) + epoch
	case pgtype.UUIDOID:
		return int64(binary.BigEndian.Uint64(field) >> 4)
	case pgtype.OIDOID:
		return int64(uint32(Int(field)))
	default:
		return Int(field)
	}
}
