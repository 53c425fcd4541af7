package pg

import (
	"context"
	"fmt"
)

// These read the catalog's own tables. Functions such as pg_get_viewdef would lock the relations that they name.

// Definition is what the catalog says of where a relation's values come from.
type Definition struct {
	OID          uint32
	Schema, Name string
	Partition    bool
	// Columns holds the name of column n at n-1. A dropped column's is empty.
	Columns []string
	// Below says that the relation is a partition of the one asked for, or inherits from it, at any depth.
	Below bool
	// Rule is a view's query, and Generated each column's generating expression, as node trees.
	// They are read only for the relation asked for.
	Rule      string
	Generated []string
}

// Family returns a relation, and then each table that shares rows with it by inheritance
// or partitioning. It returns none if there is no such relation.
func (r *Reader) Family(ctx context.Context, oid uint32) ([]Definition, error) {
	const family = `WITH RECURSIVE below(oid) AS (
  SELECT $1::oid UNION SELECT i.inhrelid FROM pg_inherits AS i JOIN below ON i.inhparent = below.oid),
family(oid) AS (
  SELECT oid FROM below UNION SELECT i.inhparent FROM pg_inherits AS i JOIN family ON i.inhrelid = family.oid)
SELECT c.oid, n.nspname::text, c.relname::text, c.relispartition,
  ARRAY(SELECT CASE WHEN a.attisdropped THEN '' ELSE a.attname::text END
    FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0 ORDER BY a.attnum),
  c.oid != $1::oid AND c.oid IN (SELECT oid FROM below),
  coalesce((SELECT w.ev_action::text FROM pg_rewrite AS w WHERE c.oid = $1::oid AND w.ev_class = c.oid AND w.ev_type = '1'), ''),
  ARRAY(SELECT coalesce((SELECT d.adbin::text FROM pg_attrdef AS d
      WHERE a.attgenerated != '' AND d.adrelid = a.attrelid AND d.adnum = a.attnum), '')
    FROM pg_attribute AS a WHERE c.oid = $1::oid AND a.attrelid = c.oid AND a.attnum > 0 ORDER BY a.attnum)
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.oid = ANY (ARRAY(SELECT oid FROM family))
ORDER BY c.oid != $1::oid, c.oid`
	definitions, err := Collect[Definition](ctx, r, family, oid)
	if err != nil {
		return nil, fmt.Errorf("read a relation's definition: %w", err)
	}
	return definitions, nil
}

// resultColumnsSQL lists the columns that the function p returns: those of a row type, or else its OUT parameters.
const resultColumnsSQL = `ARRAY(SELECT CASE WHEN a.attisdropped THEN '' ELSE a.attname::text END
    FROM pg_type AS t JOIN pg_attribute AS a ON a.attrelid = t.typrelid
    WHERE t.oid = p.prorettype AND a.attnum > 0 ORDER BY a.attnum)
  || ARRAY(SELECT coalesce(nullif(a.name, ''), 'column' || row_number() OVER (ORDER BY a.position))
    FROM unnest(p.proargnames, p.proargmodes) WITH ORDINALITY AS a(name, mode, position)
    WHERE a.mode IN ('o', 'b', 't') AND p.prorettype = 'record'::regtype ORDER BY a.position)`

// FunctionBody is what a function does. At most one of Tree and Text is set.
type FunctionBody struct {
	// Tree is a body that the server has parsed, as a node tree.
	Tree string
	// Text is a body that the server keeps as a string.
	Text     string
	Language string
	// RowOf is the relation whose row type the function returns, or 0.
	RowOf uint32
	// Columns are those of the result, as in a Definition. A single value has none.
	Columns []string
}

// FunctionBody returns a function's body. It is empty for a compiled function.
func (r *Reader) FunctionBody(ctx context.Context, oid uint32) (FunctionBody, error) {
	const body = `SELECT coalesce(p.prosqlbody::text, ''), CASE WHEN p.prosqlbody IS NULL THEN p.prosrc ELSE '' END, l.lanname::text,
  (SELECT typrelid FROM pg_type WHERE oid = p.prorettype), ` + resultColumnsSQL + `
FROM pg_proc AS p JOIN pg_language AS l ON l.oid = p.prolang WHERE p.oid = $1::oid AND l.lanname NOT IN ('c', 'internal')`
	bodies, err := Collect[FunctionBody](ctx, r, body, oid)
	if err != nil {
		return FunctionBody{}, fmt.Errorf("read a function's definition: %w", err)
	}
	if len(bodies) == 0 {
		return FunctionBody{}, nil
	}
	return bodies[0], nil
}

// Named is a relation or a function that was looked up by its name.
type Named struct {
	OID          uint32
	Schema, Name string
	// Visible says that the search path finds it without its schema.
	Visible bool
	// Columns are as in a Definition.
	Columns []string
}

// Called returns the relations and the users' functions, in any schema, that have one of the names.
func (r *Reader) Called(ctx context.Context, names []string) (relations, functions []Named, err error) {
	const relationsSQL = `SELECT c.oid, n.nspname::text, c.relname::text, pg_table_is_visible(c.oid),
  ARRAY(SELECT CASE WHEN a.attisdropped THEN '' ELSE a.attname::text END
    FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0 ORDER BY a.attnum)
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relname = ANY ($1::name[]) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence != 't' ORDER BY c.oid`
	const functionsSQL = `SELECT p.oid, n.nspname::text, p.proname::text, pg_function_is_visible(p.oid), ` + resultColumnsSQL + `
FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = p.pronamespace
WHERE p.proname = ANY ($1::name[]) AND n.nspname !~ '^pg_' AND n.nspname != 'information_schema' ORDER BY p.oid`
	relations, err = Collect[Named](ctx, r, relationsSQL, names)
	if err != nil {
		return nil, nil, fmt.Errorf("look up relations in the catalog: %w", err)
	}
	functions, err = Collect[Named](ctx, r, functionsSQL, names)
	if err != nil {
		return nil, nil, fmt.Errorf("look up functions in the catalog: %w", err)
	}
	return relations, functions, nil
}

// Place is a column by its relation's OID and its own number.
type Place struct {
	Relation uint32
	Number   int16
}

// Places returns a relation's columns. It returns none if there is no such relation.
func (r *Reader) Places(ctx context.Context, schema, name string) ([]Place, error) {
	const places = `SELECT a.attrelid, a.attnum
FROM pg_attribute AS a JOIN pg_class AS c ON c.oid = a.attrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname = $1::name AND c.relname = $2::name AND a.attnum > 0 AND NOT a.attisdropped`
	return Collect[Place](ctx, r, places, schema, name)
}

// Dropped returns those of the relations that are no longer there.
func (r *Reader) Dropped(ctx context.Context, oids []uint32) ([]uint32, error) {
	const absent = `SELECT ARRAY(SELECT asked FROM unnest($1::oid[]) AS asked WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = asked))`
	var dropped []uint32
	err := r.QueryRow(ctx, absent, oids).Scan(&dropped)
	return dropped, err
}

// Selected returns, for each column of a query, the column that it plainly selects, or else the zero Place.
func (r *Reader) Selected(ctx context.Context, query string) ([]Place, error) {
	described, err := r.conn.Conn().PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, parseError{err}
	}
	places := make([]Place, len(described.Fields))
	for i, f := range described.Fields {
		places[i] = Place{Relation: f.TableOID, Number: int16(f.TableAttributeNumber)}
	}
	return places, nil
}
