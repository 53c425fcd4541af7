package bill

const (
	// DollarsPerTiB is BigQuery's on-demand list price in the US.
	DollarsPerTiB = 6.25
	// minimumBytes is the least that BigQuery bills for each table that a statement reads.
	minimumBytes = 10 << 20
	// ownBytes is the size of the columns that Waybill adds to a row. The check of windows reads half of them.
	ownBytes = 32
)

// Dollars prices bytes billed.
func Dollars(billed int64) float64 { return float64(billed) / (1 << 40) * DollarsPerTiB }

// RowSize is the bytes of an average row.
type RowSize struct {
	// Text is its size in the staging table, and Typed in the final table.
	Text, Typed float64
	// Key is the part of Typed that the key and the cursor take.
	Key float64
}

// Work is what the function would have to do for one table.
type Work struct {
	Row RowSize
	// Rows are shipped in this many Batches, each merged by itself. There is at least one.
	Rows, Batches float64
	// Reached counts the rows, after the last batch, in the partitions that the batches read.
	Reached float64
	// FirstLoad says that the final table starts empty.
	FirstLoad bool
	// Pruned says that the table is partitioned by its cursor, so each batch reads only its own partitions.
	Pruned bool
	// OnlyInserts is as batch.Manifest.OnlyInserts says.
	OnlyInserts bool
}

// Bytes estimates the bytes billed.
func (w Work) Bytes() int64 {
	sizes := w.averageSizes()
	var perBatch float64
	for _, query := range step(w.OnlyInserts) {
		for _, input := range query.Reads {
			perBatch += max(minimumBytes, sizes[input])
		}
	}
	return int64(perBatch * w.Batches)
}

// averageSizes returns the bytes of each input for a batch of average size. Those left out are too small to count.
func (w Work) averageSizes() map[Input]float64 {
	shipped := w.Rows / w.Batches
	var arriving float64
	if w.FirstLoad {
		arriving = shipped
	}
	after := w.Reached / w.Batches
	if !w.Pruned {
		// Each batch reads the whole table, which lacks the rows of the batches still to come.
		after = w.Reached - arriving*(w.Batches-1)/2
	}
	before := max(0, after-arriving)
	storedRow := w.Row.Typed + ownBytes
	return map[Input]float64{
		StagingTable: shipped * w.Row.Text,
		TypedRows:    shipped * storedRow,
		FinalBefore:  before * storedRow,
		FinalAfter:   after * storedRow,
		FinalKeys:    after * (w.Row.Key + ownBytes/2),
	}
}
