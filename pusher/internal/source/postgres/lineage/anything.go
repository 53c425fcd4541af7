package lineage

import (
	"maps"
	"slices"
	"strings"
)

// Some built-in objects give the values of a table that is chosen only as the query runs.

// dumpers holds the functions that read a table or a query that is given as an argument, by OID.
var dumpers = map[int]string{
	2923: "table_to_xml",
	2924: "query_to_xml",
	2925: "cursor_to_xml",
	2929: "table_to_xml_and_xmlschema",
	2930: "query_to_xml_and_xmlschema",
	2933: "schema_to_xml",
	2935: "schema_to_xml_and_xmlschema",
	2936: "database_to_xml",
	2938: "database_to_xml_and_xmlschema",
	3689: "ts_stat",
	3690: "ts_stat",
}

func isDumper(name string) bool { return slices.Contains(slices.Collect(maps.Values(dumpers)), name) }

// holdsSamples reports whether a column is one of those behind pg_stats that hold values from other tables.
func holdsSamples(c Column) bool {
	if c.Relation.Schema != "pg_catalog" {
		return false
	}
	return strings.HasPrefix(c.Name(), "stavalues") || c.Name() == "stxdmcv" || c.Name() == "stxdexpr"
}
