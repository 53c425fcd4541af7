package pg

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

// Literal quotes text for a transaction that this package has begun.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Ident quotes a name, or the parts of a qualified one.
func Ident(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
