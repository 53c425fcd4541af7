package schema

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reserved starts the name of every column and table that Waybill adds.
const Reserved = "_waybill_"

// The columns that Waybill adds to a final table.
const (
	VersionColumn   = Reserved + "version"
	ExactColumn     = Reserved + "exact"
	BatchColumn     = Reserved + "batch"
	LoadedAtColumn  = Reserved + "loaded_at"
	DeletedAtColumn = Reserved + "deleted_at"
	RowColumn       = Reserved + "row"
	// OperationColumn is the first of a changelog, and its ID too. No source column has such an ID.
	OperationColumn = "operation"
	// HashRange is how many values HashColumn can take.
	HashRange = 1 << 16
	// HashColumn is shipped like a source column, where no column can bound windows.
	HashColumn = Reserved + "hash"
)

// These end the names of the tables that hold a snapshot's dated copies, and every change of a captured table.
const (
	HistorySuffix   = "__history"
	ChangelogSuffix = "__changelog"
)

// Both limits leave room, within BigQuery's, for the suffixes that Waybill appends.
const (
	maxColumnName = 250
	maxTargetName = 250
)

var forbiddenPrefixes = []string{
	Reserved, "_table_", "_file_", "_partition", "_row_timestamp", "__root__", "_colidentifier",
	"_change_sequence_number", "_change_type", "_change_timestamp", "_field_",
}

func inTargetName(r rune) bool {
	return r == ' ' || unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Pc, unicode.Pd)
}

func inColumnName(r rune) bool {
	return inTargetName(r) || strings.ContainsRune("&%=+:'<>#|", r)
}

func legalName(name string, allowed func(rune) bool, forbidden []string) string {
	name = strings.Map(func(r rune) rune {
		if allowed(r) {
			return r
		}
		return '_'
	}, name)
	if strings.TrimSpace(name) != name {
		name = strings.ReplaceAll(name, " ", "_")
	}
	for _, prefix := range forbidden {
		if strings.HasPrefix(strings.ToLower(name), prefix) {
			return "x" + name
		}
	}
	return name
}

// ColumnName returns name unchanged if BigQuery takes it, else the nearest name that it takes.
func ColumnName(name string) string { return legalName(name, inColumnName, forbiddenPrefixes) }

// TargetName does for a table's name what ColumnName does for a column's.
func TargetName(name string) string { return legalName(name, inTargetName, []string{Reserved}) }

// CheckTarget refuses a name that cannot be both a table's and part of an object's.
func CheckTarget(name string) error {
	if name == "" || len(name) > maxTargetName || TargetName(name) != name {
		return fmt.Errorf("%.80q cannot name a BigQuery table: "+
			"use 1 to %d bytes of letters, digits, _, - and inner spaces, not starting with %s", name, maxTargetName, Reserved)
	}
	return nil
}

func checkColumnName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxColumnName || (ColumnName(name) != name && name != HashColumn) {
		return fmt.Errorf("%.80q cannot name a BigQuery column", name)
	}
	return nil
}
