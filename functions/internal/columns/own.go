package columns

import (
	"slices"

	"waybill.invalid/shared/schema"
)

var exact = schema.Column{
	Name: schema.ExactColumn, Type: schema.String,
	Description: "JSON: the source's exact text for each value of this row that its column cannot hold.",
}

// AddedToFinal are the columns that Waybill adds to a final table.
var AddedToFinal = []schema.Column{
	{Name: schema.DeletedAtColumn, Type: schema.Timestamp, Description: "When the row was found gone from the source. NULL while it is there."},
	exact,
	{Name: schema.VersionColumn, Type: schema.Int64, Description: "The row's xmin in PostgreSQL."},
	{Name: schema.BatchColumn, Type: schema.Int64, Description: "The batch that last wrote the row's values."},
	{Name: schema.LoadedAtColumn, Type: schema.Timestamp, Description: "When that batch was merged."},
	{Name: schema.RowColumn, Type: schema.Int64, Description: "Tells the row from every other. It changes with each write."},
}

// AddedToHistory are the columns that Waybill adds to a table of dated copies.
var AddedToHistory = slices.Concat(schema.ValidityColumns, []schema.Column{exact})
