package report

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

var reportTime = time.Date(2026, 11, 17, 14, 8, 0, 0, time.UTC)

const shopWindows = 48

// madeUp returns a table that has shipped about perBatch rows every 15 minutes, all verified.
func madeUp(name string, rows, perBatch int64, depth int) Table {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(name))))
	t := Table{Newest: &batch.Manifest{
		Table:   schema.Table{Cursor: "id", Columns: []schema.Column{{ID: "1", Name: "id", Type: schema.Int64}}},
		Windows: batch.Windows{{Span: batch.Span{Null: true}}}, Origin: batch.Origin{Mode: "incremental"},
	}}
	for i := range int64(shopWindows - 1) {
		each := rows / (shopWindows - 1)
		t.Newest.Windows = append(t.Newest.Windows, batch.Window{Span: batch.Span{From: i * each, To: (i + 1) * each}, Stamp: batch.Stamp{Rows: each}})
	}
	newest := &t.Newest.Windows[shopWindows-1]
	t.Newest.Windows[1].From, newest.To = batch.Lowest, batch.Highest
	t.Name, t.Target, t.Last, t.LastState = "public."+name, name, int64(depth)+random.Int64N(4000), batch.Success
	t.Progress = batch.Progress{Applied: t.Last, Rows: rows, BytesBilled: t.Last * (30<<20 + perBatch*9000)}
	t.Heartbeat = batch.Heartbeat{At: reportTime.Add(-8 * time.Minute), Batch: t.Last, Through: reportTime.Add(-8 * time.Minute)}
	for i := range depth {
		taken := t.Heartbeat.At.Add(-time.Duration(i) * 15 * time.Minute)
		shipped := int64(float64(perBatch) * (1.2 - math.Cos(float64(taken.Hour()*60+taken.Minute()-180)/229)) * (0.7 + 0.6*random.Float64()))
		job := fmt.Sprintf("waybill_%012x_%d_%016X", random.Uint64()>>16, t.Last-int64(i), random.Uint64())
		t.Batches = append(t.Batches, Batch{
			Receipt: batch.Receipt{
				Batch: t.Last - int64(i), State: batch.Success, Attempts: 1, ManifestID: fmt.Sprintf("%016X", random.Uint64()),
				Range: newest.Describe(t.Newest.Table.Axis()), SourceRows: newest.Rows, ShippedRows: shipped, Bytes: shipped * 61, TableRows: rows,
				BytesBilled: 30<<20 + shipped*9000, Jobs: []string{job + "_load", job + "_apply"},
				TakenAt: taken, FinishedAt: taken.Add(time.Duration(20+shipped/900+random.Int64N(25)) * time.Second),
			},
			Contents: &Contents{Parts: 1, Checksum: random.Uint64(), Written: []batch.Span{newest.Span}},
		})
		rows -= shipped
	}
	return t.judged()
}

func (t Table) judged() Table {
	t.Health = batch.Judge(t.Heartbeat, t.Progress, reportTime)
	return t
}

// waitingFor returns the table with its latest batch in another state, and touching that many of the last windows.
func (t Table) waitingFor(state batch.State, windows int) Table {
	b := &t.Batches[0]
	b.State, t.LastState, t.Progress.Applied, t.Progress.Through = state, state, t.Last-1, t.Batches[1].TakenAt
	b.Contents.Written = batch.Union(t.Newest.Windows[shopWindows-windows:].Spans())
	if state == batch.Error {
		b.Attempts, b.Cause = 4, "BigQuery: Query exceeded limit for bytes billed"
		t.Progress.Failure = &batch.Failure{Batch: t.Last, Final: true, Cause: b.Cause, Remedy: batch.Retry}
	} else {
		b.FinishedAt = time.Time{}
	}
	return t.judged()
}

// shop is a made-up deployment with a table in each state.
func shop() Report {
	const depth = 112
	events := madeUp("page_views", 212_480_117, 30_000, depth)
	for i := 1; i < 19; i++ {
		events.Newest.Windows[i].Pending = batch.PendingFirstLoad
	}
	events.Heartbeat.PendingWindows, events.Heartbeat.Through, events.Progress.Through = 18, time.Time{}, reportTime.Add(-38*time.Minute)
	events.Progress.AppliedAt = reportTime.Add(-7 * time.Minute)
	legacy := madeUp("coupons", 18_204, 3, depth)
	legacy.Heartbeat.Paused = true
	payments := madeUp("payments", 31_870_442, 8_000, depth)
	payments.Progress.Unfit = 12
	return Report{Bucket: "acme-waybill", At: reportTime, Tables: []Table{
		legacy.judged(), madeUp("customers", 2_104_935, 600, depth), madeUp("invoices", 9_442_018, 2_000, depth).waitingFor(batch.Error, 5),
		madeUp("order_lines", 88_213_560, 21_000, depth).waitingFor(batch.InProgress, 3), madeUp("orders", 29_655_301, 7_000, depth),
		events.judged(), payments, madeUp("products", 64_377, 40, depth),
	}}
}
