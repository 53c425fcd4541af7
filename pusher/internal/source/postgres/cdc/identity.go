package cdc

import (
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
)

// needsOldRows reports whether the settings cannot be honoured from a deleted row's key alone.
func needsOldRows(p *projection.Projection) bool {
	return !p.InsertsOnly && (p.Changelog || p.Where != "" || hasComputedKey(p))
}

func hasComputedKey(p *projection.Projection) bool {
	return slices.ContainsFunc(p.Shape.Key, func(name string) bool { return p.Field(name).Source.Number == 0 })
}

// keyWithin reports whether there is a key, and it is made of no other columns than these.
func keyWithin(p *projection.Projection, columns []string) bool {
	outside := func(name string) bool { return !slices.Contains(columns, p.Field(name).Source.Name) }
	return len(p.Shape.Key) > 0 && !hasComputedKey(p) && !slices.ContainsFunc(p.Shape.Key, outside)
}

// sendsKey reports whether a change that comes without its old row still tells the key that the row had.
func (f Facts) sendsKey(p *projection.Projection) bool {
	if len(f.Partial) == 0 {
		// Such a change is from before FULL was set.
		return keyWithin(p, f.Primary)
	}
	return keyWithin(p, f.Identifying)
}

// keyHolds reports whether no two rows can share the key even for a moment within a transaction.
func (f Facts) keyHolds(p *projection.Projection) bool {
	var key []string
	for _, name := range p.Shape.Key {
		key = append(key, strconv.Itoa(int(p.Field(name).Source.Number)))
	}
	// An index has the number 0 for an expression, as a key has for a computed column.
	outsideKey := func(number string) bool { return number == "0" || !slices.Contains(key, number) }
	return slices.ContainsFunc(f.Immediate, func(index string) bool {
		return !slices.ContainsFunc(strings.Fields(index), outsideKey)
	})
}

// mayHaveLackedFull reports whether a partition may have been written without REPLICA IDENTITY FULL since an offset.
func (f Facts) mayHaveLackedFull(since batch.Offset) bool {
	return len(f.Partial) > 0 || since.Partial || !slices.Equal(f.Heaps, since.Heaps)
}

// outsideIdentity returns the indexes of the columns that an old row has only under FULL.
func (f Facts) outsideIdentity(columns []pg.Column) []int {
	var indexes []int
	for i, c := range columns {
		if !c.Generated && !slices.Contains(f.Primary, c.Name) && !slices.Contains(f.SomeIdentifying, c.Name) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// wholeOldRow reports whether an old row that a message calls whole is so. The server labels a
// partition's old row by the parent's replica identity, but fills it by the partition's own.
func wholeOldRow(values [][]byte, outsideIdentity []int) bool {
	return len(outsideIdentity) == 0 || slices.ContainsFunc(outsideIdentity, func(column int) bool { return values[column] != nil })
}
