package batch

// Answer is what the loader has found. It holds counts and keys, and no other value.
type Answer struct {
	Version int `json:"version"`
	// Error is why nothing was compared, and Transient says that asking again may help.
	Error     string `json:"error,omitempty"`
	Transient bool   `json:"passing,omitempty"`
	// Broken says what was dropped from the final table, so that nothing could be compared.
	Broken string `json:"broken,omitempty"`
	// Windows follow those of the audit.
	Windows     []Comparison `json:"windows,omitempty"`
	Totals      *Totals      `json:"totals,omitempty"`
	BytesBilled int64        `json:"bytes_billed"`
}

// Comparison is one window of the source, set against its unmarked rows in BigQuery.
type Comparison struct {
	Source int64 `json:"source"`
	Stored int64 `json:"stored"`
	// Versions sums those of the stored rows.
	Versions int64 `json:"versions,string"`
	Damage
	// Unpushed counts the source's rows that may be newer than the batch and are not stored; Early, those of them below Before.
	Unpushed int64 `json:"unpushed"`
	Early    int64 `json:"early"`
	// EarlyDifferent counts the different rows below Before.
	EarlyDifferent int64 `json:"early_different"`
	// Gone counts the stored rows that may have left the source since the batch.
	Gone int64 `json:"gone"`
}

// Damage is the rows in which BigQuery differs from what was shipped to it.
type Damage struct {
	Missing   Finding `json:"missing"`
	Extra     Finding `json:"extra"`
	Doubled   Finding `json:"doubled"`
	Different Finding `json:"different"`
}

// Finding is the rows with one kind of damage.
type Finding struct {
	Rows int64    `json:"rows"`
	Keys []string `json:"keys,omitempty"`
}

// DamageKinds names the findings of a Damage, in the order of Findings.
var DamageKinds = []string{"missing", "extra", "doubled", "different"}

// Findings returns one finding for each of DamageKinds.
func (d *Damage) Findings() []*Finding {
	return []*Finding{&d.Missing, &d.Extra, &d.Doubled, &d.Different}
}

// Count adds up the damaged rows.
func (d *Damage) Count() int64 {
	return d.Missing.Rows + d.Extra.Rows + d.Doubled.Rows + d.Different.Rows
}

// Totals counts a final table's rows, as they are and as the ledger records them.
type Totals struct {
	Unmarked         int64 `json:"unmarked"`
	Marked           int64 `json:"marked"`
	RecordedUnmarked int64 `json:"recorded_unmarked"`
	RecordedMarked   int64 `json:"recorded_marked"`
}
