package source

import (
	"context"
	"fmt"
)

// Function is one that the database's owners have written.
type Function struct {
	Name string
	// Immutable is its writer's word that the result depends on the arguments alone.
	Immutable bool
	Body      string
}

// Functions returns those with any of the names, in any schema. It leaves out PostgreSQL's own and its extensions'.
func (r *Reader) Functions(ctx context.Context, names []string) ([]Function, error) {
	const functions = `SELECT p.proname::text, p.provolatile = 'i', concat(p.prosrc, pg_get_function_sqlbody(p.oid))
FROM pg_proc AS p
WHERE p.proname = ANY ($1::name[]) AND p.pronamespace != 'pg_catalog'::regnamespace
  AND NOT EXISTS (SELECT FROM pg_depend AS d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e')
ORDER BY 1, 3`
	found, err := Collect[Function](ctx, r, functions, names)
	if err != nil {
		return nil, fmt.Errorf("describe the functions: %w", err)
	}
	return found, nil
}
