package check

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Role is the pusher's role, and the server as that role sees it.
type Role struct {
	// Name is quoted for SQL where it needs to be.
	Name, Database, Version string
	Superuser               bool
	// ConnectionLimit is -1 for none.
	ConnectionLimit   int
	Standby, Feedback bool
	// closed holds the schemas that it may not use, and secured the tables whose policies apply to it.
	closed, secured []string
}

// ReadRole connects, and reads the role's rights.
func ReadRole(ctx context.Context, db *pg.DB) (Role, error) {
	const rights = `SELECT quote_ident(rolname), current_database()::text, split_part(current_setting('server_version'), ' ', 1),
  rolsuper, rolconnlimit, pg_is_in_recovery(), current_setting('hot_standby_feedback')::bool,
  ARRAY(SELECT nspname::text FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')),
  ARRAY(SELECT n.nspname || '.' || c.relname FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.relrowsecurity AND row_security_active(c.oid))
FROM pg_roles WHERE rolname = current_user`
	var r Role
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		return s.QueryRow(ctx, rights).Scan(&r.Name, &r.Database, &r.Version, &r.Superuser, &r.ConnectionLimit,
			&r.Standby, &r.Feedback, &r.closed, &r.secured)
	})
	return r, err
}

// Obstacles returns what keeps the role from reading all of a relation. Each fix is SQL.
func (r Role) Obstacles(l catalog.Listed) []Finding {
	var found []Finding
	if !l.Readable {
		fix := fmt.Sprintf("GRANT SELECT ON %s TO %s;", pg.Name(l), r.Name)
		if slices.Contains(r.closed, l.Schema) {
			fix = fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; %s", pg.Ident(l.Schema), r.Name, fix)
		}
		found = append(found, newProblem(l.String(), "the role may not read the whole table", fix))
	}
	if slices.Contains(r.secured, l.String()) {
		found = append(found, newProblem(l.String(), "row-level security would hide rows from the copy",
			fmt.Sprintf("ALTER ROLE %s BYPASSRLS;", r.Name)))
	}
	return found
}

func (r Role) advise(connections int) []Finding {
	var found []Finding
	if r.Superuser {
		found = append(found, newAdvice("source", "the role is a superuser, and a push needs only to read",
			"connect as a role with SELECT alone: see docs/privileges.md"))
	} else if r.ConnectionLimit >= 0 && r.ConnectionLimit < connections {
		found = append(found, newProblem("source",
			fmt.Sprintf("the role may have %d connections, and `connections` is %d", r.ConnectionLimit, connections),
			fmt.Sprintf("set `connections: %d`, or run: ALTER ROLE %s CONNECTION LIMIT %d;", r.ConnectionLimit, r.Name, connections)))
	}
	if r.Standby && !r.Feedback {
		found = append(found, newAdvice("source", "the standby may cancel a long read, which then starts again",
			"on the standby: ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();"))
	}
	return found
}
