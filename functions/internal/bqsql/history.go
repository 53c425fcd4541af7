package bqsql

import (
	"fmt"
	"strings"
	"time"

	"waybill.invalid/shared/schema"
)

// History adds a snapshot to the table of dated copies.
type History struct {
	Table Table
	// Names holds each column's name in that table.
	Names     []string
	TakenAt   time.Time
	Retention time.Duration
}

func day(t time.Time) string { return "DATE " + String(t.UTC().Format(time.DateOnly)) }

func (h History) statements(s Shape) []string {
	copies := h.Table.String() + " AS " + target
	today := day(h.TakenAt)
	outdated := own(schema.ValidFromColumn) + " >= " + today
	if h.Retention > 0 {
		outdated += " OR " + own(schema.ValidToColumn) + " <= " + day(h.TakenAt.Add(-h.Retention))
	}
	stored := s.stored()
	return []string{
		"DELETE FROM " + copies + " WHERE " + outdated,
		fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s IS NULL", copies, schema.ValidToColumn, today, own(schema.ValidToColumn)),
		fmt.Sprintf("INSERT INTO %s (%s, %s, %s)\nSELECT %s, %s, %s FROM %s WHERE %s",
			h.Table, schema.ValidFromColumn, schema.ExactColumn, list(h.Names, ", ", Ident),
			today, stored.exact, strings.Join(stored.values, ", "), s.from(), live),
	}
}
