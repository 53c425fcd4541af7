package cdc

// Defect says why the records of some changes are not enough. After any defect a
// table needs a fresh copy. A worse defect is greater, so max combines two.
type Defect int

const (
	// NoDefect says that the records hold all that the changes did.
	NoDefect Defect = iota
	// UnreadValue is a column that a change lacks, or has in an earlier type, whose text is then kept beside the row.
	UnreadValue
	// UnknownRow is a change that could not be tied to one row, so that row may have left the source.
	UnknownRow
	// LostValue is a value, or a whole row, that is in no record in any form.
	LostValue
)
