package batch

// MaxXminAge is how many transactions back an xmin can still be compared with 32-bit IDs.
const MaxXminAge = 1_000_000_000

// Checkpoint is the source engine's record of the snapshot in which a window was stamped. Only that engine reads its fields.
type Checkpoint struct {
	// Transactions below Xmin had ended, and those from Xmax on had not. Zero says that it is not known.
	Xmin uint64 `json:"horizon,omitempty"`
	Xmax uint64 `json:"next,omitempty"`
	// Partitions is a digest of the table's partitions.
	Partitions string `json:"partitions,omitempty"`
}

// Join returns a checkpoint that holds for the rows of both, if there is one.
func (c Checkpoint) Join(other Checkpoint) (Checkpoint, bool) {
	joined := Checkpoint{Xmin: min(c.Xmin, other.Xmin), Xmax: min(c.Xmax, other.Xmax), Partitions: c.Partitions}
	return joined, c.Partitions == other.Partitions
}

// Backdated returns a checkpoint for which a row counts as changed if it does for c or for other.
func (c Checkpoint) Backdated(other Checkpoint) Checkpoint {
	if other.Xmin != 0 {
		c.Xmin = min(c.Xmin, other.Xmin)
	}
	return c
}
