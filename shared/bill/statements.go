// Package bill lists the statements that apply a batch, and prices them.
//
// The function builds its transaction from this list, and `push --dry-run`
// adds up the same list, so that the estimate cannot drift from what runs.
package bill

// Statement is one purpose for which the function runs SQL.
type Statement string

// The statements, in the order in which they run.
const (
	// Checksum counts and checksums the staging table, before the transaction.
	Checksum Statement = "checksum"
	// CheckPredecessor proves that the final table is as the last batch left it.
	CheckPredecessor Statement = "check predecessor"
	// FixStoredRows runs only after a repair or a change of columns or settings. It is not priced.
	FixStoredRows Statement = "fix stored rows"
	// Cast gives the staged records their types.
	Cast Statement = "cast"
	// Plan decides what becomes of each stored row.
	Plan Statement = "plan"
	// Merge writes the final table.
	Merge Statement = "merge"
	// CheckValues proves that the staged rows were written.
	CheckValues Statement = "check values"
	// CheckWindows proves that the windows equal their stamps.
	CheckWindows Statement = "check windows"
	// CopyToHistory runs only for a table with dated copies. It is not priced.
	CopyToHistory Statement = "copy to history"
	// AppendToLedger records the batch.
	AppendToLedger Statement = "append to ledger"
	// ReadLedger learns the outcome, after the transaction.
	ReadLedger Statement = "read ledger"
)

// Input is what a statement reads of one table.
type Input int

// The inputs.
const (
	// StagingTable holds the records as text, and TypedRows holds them once they are cast.
	StagingTable Input = iota
	TypedRows
	// PlanTable and Ledger are always smaller than the least that is billed.
	PlanTable
	Ledger
	// FinalName is the final table where it is only counted or inserted into, which reads no rows.
	FinalName
	// FinalBefore and FinalAfter are the partitions that the batch reaches, before and after the merge.
	FinalBefore
	FinalAfter
	// FinalKeys is the key, cursor and version columns of FinalAfter.
	FinalKeys
)

// Query is a statement with the tables that it is billed for.
type Query struct {
	Statement Statement
	Reads     []Input
}

// Transaction returns the statements between BEGIN and COMMIT. onlyInserts is as batch.Manifest.OnlyInserts says.
func Transaction(onlyInserts bool) []Query {
	if onlyInserts {
		return []Query{
			{CheckPredecessor, []Input{Ledger, FinalName}},
			{FixStoredRows, nil},
			{Cast, []Input{StagingTable}},
			{Merge, []Input{TypedRows, FinalName}},
			{CheckValues, []Input{TypedRows, FinalAfter}},
			{CheckWindows, []Input{FinalKeys}},
			{CopyToHistory, nil},
			{AppendToLedger, nil},
		}
	}
	return []Query{
		{CheckPredecessor, []Input{Ledger, FinalName}},
		{FixStoredRows, nil},
		{Cast, []Input{StagingTable}},
		{Plan, []Input{TypedRows, FinalBefore}},
		{Merge, []Input{PlanTable, TypedRows, FinalBefore}},
		{CheckValues, []Input{PlanTable, TypedRows, FinalAfter}},
		{CheckWindows, []Input{FinalKeys}},
		{CopyToHistory, nil},
		{AppendToLedger, []Input{PlanTable}},
	}
}

// step returns all that is run for one batch.
func step(onlyInserts bool) []Query {
	queries := []Query{{Checksum, []Input{StagingTable}}}
	queries = append(queries, Transaction(onlyInserts)...)
	return append(queries, Query{ReadLedger, []Input{Ledger}})
}
