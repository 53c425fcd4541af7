package bqsql

import (
	"fmt"
	"strings"

	"waybill.invalid/shared/schema"
)

// Rename gives a column another name.
type Rename struct {
	From, To string
	// Copies leaves From as it is, and writes its values to To, which must exist.
	Copies bool
}

// Alter widens columns, under their present names, and then renames columns, in order.
// Widening and copying can be repeated; the renames come last, in one statement, so that a job
// that failed has made none of them.
func Alter(t Table, widened []schema.Column, renames []Rename) string {
	var statements []string
	for _, c := range widened {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DATA TYPE %s", t, Ident(c.Name), c.Type))
	}
	var clauses []string
	for _, r := range renames {
		if r.Copies {
			statements = append(statements, fmt.Sprintf("UPDATE %s AS %s SET %s = %s WHERE %[4]s IS NOT NULL",
				t, target, Ident(r.To), own(Ident(r.From))))
		} else {
			clauses = append(clauses, "RENAME COLUMN "+Ident(r.From)+" TO "+Ident(r.To))
		}
	}
	if len(clauses) > 0 {
		statements = append(statements, "ALTER TABLE "+t.String()+" "+strings.Join(clauses, ", "))
	}
	return strings.Join(statements, ";\n")
}
