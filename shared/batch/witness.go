package batch

// Witness sums up the values of the rows that a batch has shipped for some transactions. A restored
// server uses their IDs again, so it can hold other rows with the same keys and versions, which no stamp tells apart.
// Only the pusher reads it.
type Witness struct {
	// ValueDigest is a digest of what decided the rows and their values.
	ValueDigest string `json:"reading"`
	// The transactions are those from From to just before To, and the Later ones.
	From  uint64   `json:"from"`
	To    uint64   `json:"to"`
	Later []uint32 `json:"later,omitempty"`
	// Cells are those that have rows.
	Cells []Cell `json:"cells,omitempty"`
	// AfterRestore says that the server was found restored, so earlier witnesses no longer hold.
	AfterRestore bool `json:"anew,omitempty"`
}

// Cell counts the rows whose hash starts with its number, and sums those hashes.
type Cell struct {
	Number int    `json:"cell"`
	Rows   int64  `json:"rows"`
	Sum    uint64 `json:"sum,string"`
}

// Rows counts a witness's rows.
func (w Witness) Rows() int64 {
	var rows int64
	for _, cell := range w.Cells {
		rows += cell.Rows
	}
	return rows
}
