package warehouse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/shared/record"
)

// Job is a job that is done. An error beside it means that its outcome is unknown.
type Job struct {
	// Failure is why the job failed, or nil.
	Failure     error
	BytesBilled int64
	// Ended is a time, by BigQuery's clock, at which all that the job has committed could be seen.
	Ended  time.Time
	handle *bigquery.Job
}

// Load reads gzip CSV objects into a staging table.
func (w *Warehouse) Load(ctx context.Context, id string, into bqsql.Table, uris []string) (Job, error) {
	source := bigquery.NewGCSReference(uris...)
	source.SourceFormat = bigquery.CSV
	source.NullMarker = record.Null
	source.AllowQuotedNewlines = true
	source.PreserveASCIIControlCharacters = true
	load := w.handle(into).LoaderFrom(source)
	load.JobID = id
	load.CreateDisposition = bigquery.CreateNever
	return w.run(ctx, id, load.Run)
}

// Run runs SQL. If BigQuery refuses to make a job of it, the ID is used up all
// the same, so that no one who is slower can still start it.
func (w *Warehouse) Run(ctx context.Context, id, sql string) (Job, error) {
	job, err := w.run(ctx, id, w.query(id, sql).Run)
	if !hasStatus(err, http.StatusBadRequest) {
		return job, err
	}
	rejection := err
	job, err = w.run(ctx, id, w.query(id, withdrawn).Run)
	if err == nil && job.Failure != nil {
		job.Failure = rejection
	}
	return job, err
}

const withdrawn = "SELECT ERROR('withdrawn')"

func (w *Warehouse) query(id, sql string) *bigquery.Query {
	q := w.client.Query(sql)
	q.JobID = id
	q.MaxBytesBilled = w.config.MaxBytesBilled
	q.DisableQueryCache = true
	return q
}

func (w *Warehouse) run(ctx context.Context, id string, submit func(context.Context) (*bigquery.Job, error)) (Job, error) {
	if _, err := call(ctx, submit); err != nil && !exists(err) {
		return Job{}, fmt.Errorf("submit job %s: %w", id, err)
	}
	// The pauses have no jitter, as gax.Backoff's do: that would cost more polls, or notice the end later.
	for pause := 10 * time.Millisecond; ; pause = min(pause*5/4, 2*time.Second) {
		if err := gax.Sleep(ctx, pause); err != nil {
			return Job{}, fmt.Errorf("wait for job %s: %w", id, err)
		}
		handle, err := call(ctx, func(ctx context.Context) (*bigquery.Job, error) { return w.client.JobFromID(ctx, id) })
		if err != nil {
			return Job{}, fmt.Errorf("look up job %s: %w", id, err)
		}
		if handle.LastStatus().Done() {
			return finished(handle), nil
		}
	}
}

func finished(handle *bigquery.Job) Job {
	status := handle.LastStatus()
	job := Job{Failure: status.Err(), handle: handle}
	if status.Statistics == nil {
		return job
	}
	// The API cuts the time down to a millisecond.
	job.Ended = status.Statistics.EndTime.Add(time.Millisecond).UTC()
	if query, ok := status.Statistics.Details.(*bigquery.QueryStatistics); ok {
		job.BytesBilled = query.TotalBytesBilled
	}
	return job
}

func call[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx)
}

// Rows runs a query under the given job ID and returns its rows and the bytes billed.
func (w *Warehouse) Rows[T any](ctx context.Context, id, sql string) ([]T, int64, error) {
	job, err := w.Run(ctx, id, sql)
	if err != nil {
		return nil, 0, err
	}
	if job.Failure != nil {
		return nil, 0, fmt.Errorf("job %s: %w", id, job.Failure)
	}
	rows, err := readRows[T](ctx, job.handle)
	if err != nil {
		return nil, job.BytesBilled, fmt.Errorf("read the results of job %s: %w", id, err)
	}
	return rows, job.BytesBilled, nil
}

func readRows[T any](ctx context.Context, job *bigquery.Job) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	results, err := job.Read(ctx)
	if err != nil {
		return nil, err
	}
	var rows []T
	for {
		var row T
		err := results.Next(&row)
		if errors.Is(err, iterator.Done) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}
