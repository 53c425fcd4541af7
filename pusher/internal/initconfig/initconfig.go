// Package initconfig writes a first config from what the database holds.
//
// The config works as it is: each table is described as a push would describe
// it, and whatever a push would refuse is commented out, with the reason.
// It copies no column that looks like a credential.
package initconfig

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// Draft is a config that is not written yet.
type Draft struct {
	source, bucket string
	// PasswordRemoved says that the source held a password, which the config does not.
	PasswordRemoved bool
	tables          []*table
}

// table is one entry, with what its reader should know.
type table struct {
	config.Table
	listed  catalog.Listed
	oid     uint32
	notes   []string
	leftOut bool
	// credentials is the part of Exclude that looks like credentials, or comes from them.
	credentials []string
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) leaveOut(format string, args ...any) {
	t.leftOut = true
	t.note(format, args...)
}

// Inspect drafts the config of the database that url names.
func Inspect(ctx context.Context, db *pg.DB, url, bucket string) (Draft, error) {
	d := Draft{source: withoutSecrets(url), bucket: bucket}
	d.PasswordRemoved = d.source != strings.TrimSpace(url)
	role, err := check.ReadRole(ctx, db)
	if err != nil {
		return d, problem.Wrap(err, check.ConnectionFix(err))
	}
	listed, err := db.List(ctx)
	if err != nil {
		return d, err
	}
	for _, l := range listed {
		if !l.Inner {
			d.tables = append(d.tables, newTable(l, role))
		}
	}
	if err := excludeCredentials(ctx, db, d.tables); err != nil {
		return d, err
	}
	separateTargets(d.tables)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(db.Readers())
	for _, t := range d.tables {
		if !t.leftOut {
			group.Go(func() error { return t.describe(ctx, db) })
		}
	}
	if err := group.Wait(); err != nil {
		return d, err
	}
	if copied, _ := d.Counts(); copied == 0 {
		return d, fmt.Errorf("database %s has no table that %s can read in full and that is safe to copy, so no config was written: "+
			"check the database's name, or grant the role USAGE and SELECT as in docs/privileges.md", role.Database, role.Name)
	}
	return d, nil
}

// Counts returns how many relations are copied, and how many are commented out.
func (d Draft) Counts() (copied, leftOut int) {
	for _, t := range d.tables {
		if t.leftOut {
			leftOut++
		}
	}
	return len(d.tables) - leftOut, leftOut
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func namePart(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return pg.Ident(name)
}

func newTable(l catalog.Listed, role check.Role) *table {
	t := &table{Table: config.Table{Name: namePart(l.Schema) + "." + namePart(l.Name), Schema: l.Schema, Relation: l.Name}, listed: l}
	if !l.Kind.Versioned() {
		t.leaveOut("A %s. To copy it, remove the # below: each push then reads all of it, unless you add `every`.", l.Kind)
	}
	for _, obstacle := range role.Obstacles(l) {
		t.leaveOut("Left out, as %s. First run: %s", obstacle.Message, obstacle.Fix)
	}
	if !t.Matches(l.Schema, l.Name) {
		t.leaveOut("Left out, as its name reads like a connection string. A pattern with * can match it.")
	}
	return t
}

func (t *table) describe(ctx context.Context, db *pg.DB) error {
	if err := pg.Afford(t.listed.LockDemand, t.listed.Tables); err != nil {
		t.leaveOut("Left out: %v.", err)
		return nil
	}
	read := false
	untried := *t
	err := db.WithSnapshot(ctx, &t.listed, func(ctx context.Context, s *pg.Snapshot) error {
		read = true
		// A try that meets a lock is followed by another.
		*t = untried
		return t.chooseSettings(ctx, s)
	})
	// A transient failure must not leave a table out for good.
	if err != nil && (!read || ctx.Err() != nil || errors.Is(err, source.ErrInterrupted) || errors.Is(err, source.ErrLocked)) {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	if err != nil {
		t.leaveOut("Left out: %v.", err)
	}
	return nil
}

func (t *table) chooseSettings(ctx context.Context, s *pg.Snapshot) error {
	if err := t.separateColumns(ctx, s); err != nil {
		return err
	}
	sel, err := t.selection(ctx, s)
	if err != nil {
		return err
	}
	if t.lostKey(sel) {
		t.leaveOut("Left out, as its key is excluded. To copy the other columns with no key, remove the # below.")
		return nil
	}
	fails, err := keyFailsInChildren(ctx, s, sel)
	if err != nil {
		return err
	}
	if fails {
		t.Key = []string{}
		t.note("Its key does not hold across inheritance: it repeats, or is NULL, in a table that inherits from it. So `key: []` turns it off.")
		sel, err = t.selection(ctx, s)
		if err != nil {
			return err
		}
	}
	t.chooseCursor(sel)
	return nil
}

// selection describes the entry as a push would.
func (t *table) selection(ctx context.Context, s *pg.Snapshot) (*projection.Projection, error) {
	e := selection.Entries([]config.Table{t.Table}, []catalog.Listed{t.listed})[0]
	if e.Err != nil {
		return nil, e.Err
	}
	return projection.Select(ctx, s, e, nil)
}
