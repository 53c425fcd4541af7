package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

const (
	// bucketTimeout bounds the wait for a bucket that does not answer, which the client would go on trying.
	bucketTimeout  = 20 * time.Second
	parallelTables = 16
)

type checker struct {
	config config.Config
	db     *pg.DB
	role   Role
	source state.Identity
	// bucket is nil if it cannot be read.
	bucket *store.Bucket
	pusher *push.Pusher
	report Report
}

// Run checks a config against both sides.
func Run(ctx context.Context, c config.Config, db *pg.DB) (Report, error) {
	k := &checker{config: c, db: db, report: newReport()}
	bucket, err := store.Open(ctx, c.Bucket)
	if err == nil {
		defer func() { _ = bucket.Close() }() // nothing was written
		err = readBucket(ctx, bucket)
	}
	if err != nil {
		k.add(newProblem("bucket", err.Error(), BucketFix(err)))
	} else {
		k.bucket = bucket
		k.pusher = push.New(c, postgres.New(db), bucket)
		k.pass("gs://%s can be listed and read; only `waybill check --cloud` tries to write it", c.Bucket)
	}
	k.add(adviseTLS(c.Source)...)
	if err := k.checkSource(ctx); err != nil {
		k.add(newProblem("source", err.Error(), ConnectionFix(err)))
	}
	k.report.Findings = gather(k.report.Findings)
	return k.report, ctx.Err()
}

func (k *checker) add(findings ...Finding) {
	k.report.Findings = append(k.report.Findings, findings...)
}

func (k *checker) pass(format string, args ...any) {
	k.report.Passed = append(k.report.Passed, fmt.Sprintf(format, args...))
}

// readBucket tries the rights that can be tried without writing. The right to write is
// conditional on an object's name, so asking for the bucket's permissions would not show it.
func readBucket(ctx context.Context, bucket *store.Bucket) error {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	if _, err := bucket.Targets(ctx); err != nil {
		return err
	}
	_, _, err := store.Get[batch.Progress](ctx, bucket, batch.ProgressName("-"))
	return err
}

func (k *checker) checkSource(ctx context.Context) error {
	role, err := ReadRole(ctx, k.db)
	if err != nil {
		return err
	}
	k.role = role
	k.pass("PostgreSQL %s, database %s, as %s", k.role.Version, k.role.Database, k.role.Name)
	k.add(k.role.advise(k.config.Connections)...)
	now, err := k.db.Now(ctx)
	if err != nil {
		return err
	}
	k.source = state.SourceOf(k.db, now)
	listed, err := k.db.List(ctx)
	if err != nil {
		return err
	}
	entries := selection.Entries(k.config.Tables, listed)
	if k.bucket != nil {
		// Only the bucket knows of a pattern's tables that have vanished.
		all, err := push.Entries(ctx, k.config.Tables, k.db, k.bucket)
		if err != nil {
			k.add(newProblem("bucket", err.Error(), BucketFix(err)))
		} else {
			entries = all
		}
	}
	k.checkTables(ctx, entries)
	k.checkCapture(ctx, entries)
	k.checkSlot(ctx, entries)
	k.add(checkQuotas(entries)...)
	k.listUncopied(listed, entries)
	return nil
}

func (k *checker) checkTables(ctx context.Context, entries []selection.Entry) {
	var group errgroup.Group
	group.SetLimit(parallelTables)
	limit := k.role.ConnectionLimit
	if limit >= 0 && limit < k.config.Connections {
		group.SetLimit(1)
	}
	checks := make([]tableCheck, len(entries))
	for i, e := range entries {
		checks[i] = tableCheck{checker: k, entry: e}
		group.Go(func() error {
			checks[i].run(ctx)
			return nil
		})
	}
	_ = group.Wait() // each table's errors are among its findings
	ready := 0
	for _, t := range checks {
		k.add(t.findings...)
		k.report.ColumnsNotCopied = append(k.report.ColumnsNotCopied, t.notCopied...)
		if !t.entry.Paused && !slices.ContainsFunc(t.findings, func(f Finding) bool { return f.Level == Problem }) {
			ready++
		}
	}
	if ready > 0 {
		k.pass("%d of %d tables can be read and encoded", ready, len(entries))
	}
}

func (k *checker) listUncopied(listed []catalog.Listed, entries []selection.Entry) {
	copied := map[string]bool{}
	for _, e := range entries {
		if e.Listed != nil {
			copied[pg.Name(*e.Listed)] = true
		}
	}
	for _, l := range listed {
		if !l.Inner && !copied[pg.Name(l)] {
			k.report.TablesNotCopied = append(k.report.TablesNotCopied, l.String())
		}
	}
}
