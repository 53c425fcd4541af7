package cdc

import (
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// fieldInputs returns, for each shipped field, the indexes of the relation's columns that it may depend on.
func fieldInputs(table *scan.Table) [][]int {
	inputs := make([][]int, len(table.Fields))
	for i, field := range table.Fields {
		// The hash is the key's, which always comes.
		computed := field.Source.Number == 0 && field.Source.Name != schema.HashColumn
		wholeRow := computed && field.MayRead(table.Listed.Name)
		for place, c := range table.Relation.Columns {
			if c.Number == field.Source.Number || wholeRow || (computed && field.MayRead(c.Name)) {
				inputs[i] = append(inputs[i], place)
			}
		}
	}
	return inputs
}

// unsentFields names the fields that depend on columns that a row lacks.
func unsentFields(inputs [][]int, lacking []int) record.Mask {
	isLacking := func(column int) bool { return slices.Contains(lacking, column) }
	mask := make([]byte, len(inputs))
	for i, columns := range inputs {
		mask[i] = record.Sent
		if slices.ContainsFunc(columns, isLacking) {
			mask[i] = record.Unsent
		}
	}
	return record.Mask(mask)
}
