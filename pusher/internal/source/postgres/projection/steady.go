package projection

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// A row's version vouches only for what is stored in the row. What else a value or the filter depends on is found here.

var (
	plainGrouping = regexp.MustCompile(`(?i)\b(and|or|not|in|any|all|coalesce|lower|upper)\s*\(`)
	callOrClock   = regexp.MustCompile(`(?i)[\w"]\s*\(|\b(select|table|values|now|today|yesterday|tomorrow|localtime\w*|current_\w+)\b`)
	query         = regexp.MustCompile(`(?i)\b(select|table|perform)\b`)
	readsCatalog  = regexp.MustCompile(`(?i)\binformation_schema\b|\bexecute\s` +
		`|\b(lo_get|enum_\w+|current_setting|format_type|pg_get_\w+|\w+_description|to_reg\w+)\s*\(` +
		`|(::|\bas\s)\s*reg(class|role|type|namespace|proc\w*)\b`)
)

// SteadyFilter reports whether the filter, by its text, depends on nothing but
// the row: it has no clock, no subquery and no function. Should that be wrong,
// the batch fails its check in BigQuery and is replaced.
func (p *Projection) SteadyFilter() bool {
	return !callOrClock.MatchString(plainGrouping.ReplaceAllString(p.Where, "; ("))
}

// SteadyValues reports whether a row's values change only when it is written.
func (p *Projection) SteadyValues() bool {
	return !slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Unsteady })
}

// Steady reports whether both the filter and the values are steady.
func (p *Projection) Steady() bool { return p.SteadyFilter() && p.SteadyValues() }

// looksOutside reports whether an expression, which calls these functions, may read other tables or the catalog.
func (p *Projection) looksOutside(ctx context.Context, snapshot *pg.Snapshot, sql string, functions []pg.Function) (bool, error) {
	texts := []string{sql}
	for _, f := range functions {
		switch {
		case f.Immutable:
		case f.Opaque:
			return true, nil
		default:
			texts = append(texts, f.Body)
		}
	}
	namesObjects := slices.ContainsFunc(p.Relation.Columns, func(c pg.Column) bool { return c.Type.NamesObjects && namesAsText(sql, c.Name) })
	catalog, relations := mayRead(texts)
	if catalog || namesObjects || len(relations) == 0 {
		return catalog || namesObjects, nil
	}
	return snapshot.NamesRelation(ctx, relations)
}

// mayRead reports whether any of the texts asks the catalog, and returns each word in a query that could be a relation's name.
func mayRead(texts []string) (catalog bool, relations []string) {
	for _, text := range texts {
		code := literal.ReplaceAllStringFunc(text, func(found string) string {
			// A quote in a comment starts no literal, so only what ends on its line is taken for one.
			if strings.Contains(found, "\n") {
				return found
			}
			return "''"
		})
		catalog = catalog || readsCatalog.MatchString(code)
		if query.MatchString(code) {
			relations = append(relations, bareNames(code, lastName)...)
		}
	}
	return catalog, relations
}

// namesAsText reports whether SQL uses a column other than by its number, as in "kind::oid".
func namesAsText(sql, column string) bool {
	asNumber := regexp.MustCompile(`(?i)` + identifier + `\s*::\s*oid\b`)
	return mentions(asNumber.ReplaceAllString(sql, ""), column)
}

// calledFunctions returns the database's own functions that SQL calls, and those that they call.
func calledFunctions(ctx context.Context, snapshot *pg.Snapshot, sql string) ([]pg.Function, error) {
	var called []pg.Function
	for unread := sql; unread != ""; {
		found, err := snapshot.Functions(ctx, callsIn(unread))
		if err != nil {
			return nil, err
		}
		unread = ""
		for _, f := range found {
			if !slices.Contains(called, f) {
				called = append(called, f)
				unread += f.Body + "\n"
			}
		}
	}
	return called, nil
}

// virtualInputs returns the expressions of the virtual columns that SQL may use. The table's name stands for its whole row.
func (p *Projection) virtualInputs(sql string) string {
	var expressions string
	for _, c := range p.Relation.Columns {
		if c.Virtual != "" && (mentions(sql, c.Name) || mentions(sql, p.Table.Relation)) {
			expressions += c.Virtual
		}
	}
	return expressions
}

// checkFollowable refuses under `cdc` a value that can change with no message in the stream.
func (p *Projection) checkFollowable() error {
	i := slices.IndexFunc(p.Fields, func(f Field) bool { return f.Unsteady })
	if i < 0 || p.Mode != config.CDC {
		return nil
	}
	column := p.Fields[i].Source
	if column.Number > 0 {
		return problem.New(
			fmt.Sprintf("column %q is %s, whose text changes with a rename that replication does not report", column.Name, column.Type.Name),
			"use `mode: incremental`, or list it under `exclude:`")
	}
	return problem.New(
		fmt.Sprintf("computed column %q reads another table or the catalog, or calls a function that may and is not IMMUTABLE, "+
			"so it can change with no write for replication to report", column.Name),
		"use `mode: incremental`")
}
