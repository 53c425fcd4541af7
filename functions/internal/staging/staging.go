// Package staging loads parts into a table of text, and proves that BigQuery read what the pusher wrote.
package staging

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

const (
	// Life is how long a staging table lasts. It outlasts the day for which an event is redelivered.
	Life = 48 * time.Hour
	// parallelStats bounds the calls to the bucket that are under way.
	parallelStats = 16
	// strayTag stands for records whose tag is no part's.
	strayTag = 0
)

// Table is a staging table whose records have been counted and checksummed.
type Table struct {
	Name        bqsql.Table
	Jobs        []string
	BytesBilled int64
	// problems holds, by tag, what is wrong with each part that did not arrive whole.
	problems map[int64]string
}

// Err returns a failure unless the table holds exactly the parts' records.
func (t Table) Err() error {
	if len(t.problems) == 0 {
		return nil
	}
	// Every invocation names the same problem, and a part's comes before that of stray records.
	tag := slices.Max(slices.Collect(maps.Keys(t.problems)))
	return failure.New(batch.Replace, "%s", t.problems[tag])
}

// Split divides parts into those that have arrived whole and the others.
func (t Table) Split(parts []batch.Part) (intact, lost []batch.Part) {
	for _, p := range parts {
		if t.problems[p.Tag] == "" {
			intact = append(intact, p)
		} else {
			lost = append(lost, p)
		}
	}
	return intact, lost
}

// Load stages the parts that the bucket holds intact. A damaged part is not an error here: see Table.Err.
// The id names the table and starts the jobs' IDs, so a second call joins the first.
func Load(ctx context.Context, bucket *store.Bucket, w *warehouse.Warehouse, id string, shape schema.Table, parts []batch.Part) (Table, error) {
	t := Table{Name: w.Staging(id), problems: map[int64]string{}}
	if err := t.checkObjects(ctx, bucket, parts); err != nil {
		return t, err
	}
	definition := warehouse.Table{Expires: time.Now().Add(Life)}
	for _, name := range bqsql.StagingColumns(shape) {
		definition.Columns = append(definition.Columns, schema.Column{Name: name, Type: schema.String})
	}
	if err := w.Create(ctx, t.Name, definition); err != nil {
		return t, failure.FromBigQuery(err)
	}
	intact, _ := t.Split(parts)
	if len(intact) == 0 {
		return t, nil
	}
	loadJob := id + "_load"
	checksumJob := id + "_tally"
	t.Jobs = []string{loadJob, checksumJob}
	if err := runLoad(ctx, w, loadJob, t.Name, uris(bucket, intact)); err != nil {
		return t, err
	}
	sums, billed, err := w.Rows[partSum](ctx, checksumJob, bqsql.Checksums(t.Name, shape))
	if err != nil {
		return t, failure.FromBigQuery(err)
	}
	t.BytesBilled = billed
	t.checkSums(intact, sums)
	return t, nil
}

// checkObjects compares each part in the bucket with the manifest's word on it.
func (t *Table) checkObjects(ctx context.Context, bucket *store.Bucket, parts []batch.Part) error {
	problems := make([]string, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelStats)
	for i, p := range parts {
		group.Go(func() error {
			object, err := bucket.Stat(ctx, p.Name)
			switch {
			case errors.Is(err, store.ErrNotFound):
				problems[i] = fmt.Sprintf("part %s is missing", p.Name)
			case err != nil:
				return err
			case object.Size != p.Size || object.CRC32C != p.CRC32C:
				problems[i] = fmt.Sprintf("part %s is corrupt: %d bytes with CRC32C %d, but the manifest says %d with %d",
					p.Name, object.Size, object.CRC32C, p.Size, p.CRC32C)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, problem := range problems {
		if problem != "" {
			t.problems[parts[i].Tag] = problem
		}
	}
	return nil
}

func uris(bucket *store.Bucket, parts []batch.Part) []string {
	var all []string
	for _, p := range parts {
		all = append(all, "gs://"+bucket.Name()+"/"+p.Name)
	}
	return all
}

func runLoad(ctx context.Context, w *warehouse.Warehouse, id string, into bqsql.Table, uris []string) error {
	job, err := w.Load(ctx, id, into, uris)
	if err != nil || job.Failure == nil {
		return failure.FromBigQuery(err)
	}
	if class, _ := warehouse.Classify(job.Failure); class == warehouse.Invalid {
		// BigQuery's own message may quote a row.
		return failure.New(batch.Replace, "a part is corrupt: BigQuery could not read it as gzip CSV; see job %s", id)
	}
	return failure.FromBigQuery(job.Failure)
}

// partSum is what BigQuery has read of one part.
type partSum struct {
	Tag      string `bigquery:"tag"`
	Records  int64  `bigquery:"records"`
	Checksum string `bigquery:"checksum"`
}

func (t *Table) checkSums(parts []batch.Part, sums []partSum) {
	byTag := map[string]partSum{}
	for _, sum := range sums {
		byTag[sum.Tag] = sum
	}
	for _, p := range parts {
		tag := strconv.FormatInt(p.Tag, 10)
		found := byTag[tag]
		delete(byTag, tag)
		switch {
		case found.Records != p.Records:
			t.problems[p.Tag] = fmt.Sprintf("wrong count: BigQuery read %d records from part %s, but the manifest says %d",
				found.Records, p.Name, p.Records)
		case record.Wrap(found.Checksum) != p.Checksum:
			t.problems[p.Tag] = fmt.Sprintf("wrong checksum: the values that BigQuery read from part %s are not those that were exported", p.Name)
		}
	}
	if len(byTag) > 0 {
		t.problems[strayTag] = "wrong count: the parts hold records that the manifest does not count"
	}
}
