package selection

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
)

// A row's version vouches only for what is stored in the row. What else a value or the filter depends on is found here.

var (
	plainGrouping = regexp.MustCompile(`(?i)\b(and|or|not|in|any|all|coalesce|lower|upper)\s*\(`)
	callOrClock   = regexp.MustCompile(`(?i)[\w"]\s*\(|\b(select|table|values|now|today|yesterday|tomorrow|localtime\w*|current_\w+)\b`)
	readsRelation = regexp.MustCompile(`(?is)\(\s*table\b|\bselect\b.*\b(from|join)\s+` + identifier + `\s*($|[^\s(\pL\pN_$]|\s[^\s(])`)
	readsCatalog  = regexp.MustCompile(`(?i)\b(lo_get|current_setting|format_type|pg_get_\w+|\w+_description|to_reg\w+)\s*\(|(::|\bas\s)\s*reg(class|role|type|namespace|proc\w*)\b`)
)

// SteadyFilter reports whether the filter, by its text, depends on nothing but
// the row: it has no clock, no subquery and no function. Should that be wrong,
// the batch fails its check in BigQuery and is replaced.
func (s *Selection) SteadyFilter() bool {
	return !callOrClock.MatchString(plainGrouping.ReplaceAllString(s.Where, "; ("))
}

// SteadyValues reports whether a row's values change only when it is written.
func (s *Selection) SteadyValues() bool {
	return !slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Unsteady })
}

// Steady reports whether both the filter and the values are steady.
func (s *Selection) Steady() bool { return s.SteadyFilter() && s.SteadyValues() }

// looksOutside reports whether an expression, which calls these functions, may read other tables or the catalog.
func (s *Selection) looksOutside(sql string, functions []source.Function) bool {
	code := literal.ReplaceAllString(sql, "''")
	return readsRelation.MatchString(code) ||
		readsCatalog.MatchString(code) ||
		slices.ContainsFunc(functions, func(f source.Function) bool { return !f.Immutable }) ||
		slices.ContainsFunc(s.Relation.Columns, func(c source.Column) bool { return c.Type.NamesObjects && namesAsText(sql, c.Name) })
}

// namesAsText reports whether SQL uses a column other than by its number, as in "kind::oid".
func namesAsText(sql, column string) bool {
	asNumber := regexp.MustCompile(`(?i)` + identifier + `\s*::\s*oid\b`)
	return mentions(asNumber.ReplaceAllString(sql, ""), column)
}

// calledFunctions returns the database's own functions that SQL calls, and those that they call.
func calledFunctions(ctx context.Context, snapshot *source.Snapshot, sql string) ([]source.Function, error) {
	var called []source.Function
	seen := map[string]bool{}
	for names := bareNames(sql, call); len(names) > 0; {
		for _, name := range names {
			seen[name] = true
		}
		found, err := snapshot.Functions(ctx, names)
		if err != nil {
			return nil, err
		}
		called = append(called, found...)
		names = nil
		for _, f := range found {
			names = append(names, bareNames(f.Body, call)...)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return seen[name] })
	}
	return called, nil
}

// virtualInputs returns the expressions of the virtual columns that SQL may use. The table's name stands for its whole row.
func (s *Selection) virtualInputs(sql string) string {
	var expressions string
	for _, c := range s.Relation.Columns {
		if c.Virtual != "" && (mentions(sql, c.Name) || mentions(sql, s.Table.Relation)) {
			expressions += c.Virtual
		}
	}
	return expressions
}

// checkFollowable refuses under `cdc` a value of whose changes the stream would not tell.
func (s *Selection) checkFollowable() error {
	i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Unsteady })
	if i < 0 || s.Mode != config.CDC {
		return nil
	}
	column := s.Fields[i].Source
	if column.Number > 0 {
		return fmt.Errorf("column %q is %s, whose text changes with a rename that replication does not report: "+
			"use `mode: incremental`, or list it under `exclude:`", column.Name, column.Type.Name)
	}
	return fmt.Errorf("computed column %q reads another table or the catalog, or calls a function that is not IMMUTABLE, "+
		"so it can change with no write for replication to report: use `mode: incremental`", column.Name)
}
