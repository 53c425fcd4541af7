package schema

// A dated copy is valid from its day up to, but not on, the day of the next copy.
const (
	ValidFromColumn = Reserved + "valid_from"
	ValidToColumn   = Reserved + "valid_to"
)

// ValidityColumns date the rows of a history table.
var ValidityColumns = []Column{
	{Name: ValidFromColumn, Type: Date, Description: "The first UTC day for which this copy stands."},
	{Name: ValidToColumn, Type: Date, Description: "The day of the next copy. NULL on the newest."},
}
