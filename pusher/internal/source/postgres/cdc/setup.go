package cdc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Setup is what remains to be done before the `cdc` tables can be followed.
type Setup struct {
	// Statements are to be run in order, each on its own, by the tables' owner.
	Statements []Statement
	// Problems each name their fix. While there are any, nothing should be run.
	Problems []error
}

type server struct {
	Database, Role, WALLevel string
	Replicates, Standby      bool
}

func describeServer(ctx context.Context, r *pg.Reader) (server, error) {
	found, err := pg.Collect[server](ctx, r, `SELECT current_database()::text, current_user::text, current_setting('wal_level'),
  (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user)
    OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
  pg_is_in_recovery()`)
	if err != nil {
		return server{}, err
	}
	return found[0], nil
}

// Inspect compares the database with what the config's `cdc` entries need. It only reads.
func Inspect(ctx context.Context, db *pg.DB, bucket string, entries []selection.Entry) (Setup, error) {
	// A table that has vanished needs nothing, and must not hold the others up.
	entries = slices.DeleteFunc(selection.Captured(entries), func(e selection.Entry) bool { return errors.Is(e.Err, selection.ErrVanished) })
	if len(entries) == 0 {
		return Setup{}, nil
	}
	var (
		setup      Setup
		names      Names
		slotExists bool
	)
	tables := make([]tableSetup, len(entries))
	err := db.WithSnapshotOf(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		if err != nil {
			return err
		}
		names = NamesFor(bucket, server.Database)
		setup.addServer(server)
		if err := setup.addPublications(ctx, s.Reader, names, entries); err != nil {
			return err
		}
		for i, e := range entries {
			tables[i] = tableSetup{names: names, entry: e, all: entries}
			tables[i].err = s.Try(ctx, func() error { return tables[i].plan(ctx, s) })
		}
		const exists = "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1::name)"
		return s.QueryRow(ctx, exists, names.Slot).Scan(&slotExists)
	})
	if err != nil {
		return Setup{}, err
	}
	planLocked(ctx, db, tables)
	for _, table := range tables {
		if table.err != nil {
			setup.refuse(fmt.Errorf("%s: %w", table.entry.Name, table.err))
			continue
		}
		setup.Statements = append(setup.Statements, table.statements...)
	}
	// The slot comes last: it could not decode what was written before its publications existed.
	if !slotExists {
		setup.add(createSlot(names))
	}
	return setup, nil
}

// planLocked waits for the tables that were locked, each in a snapshot of its own.
func planLocked(ctx context.Context, db *pg.DB, tables []tableSetup) {
	var waiting sync.WaitGroup
	for i := range tables {
		table := &tables[i]
		if errors.Is(table.err, source.ErrLocked) {
			waiting.Go(func() { table.err = db.WithSnapshot(ctx, table.entry.Listed, table.plan) })
		}
	}
	waiting.Wait()
}

func (s *Setup) addServer(server server) {
	if server.WALLevel != "logical" {
		s.refuse(problem.New("wal_level is not logical", "run ALTER SYSTEM SET wal_level = logical, and restart the server"))
	}
	if server.Standby {
		s.refuse(errStandby)
	}
	if !server.Replicates {
		s.add("ALTER ROLE " + pg.Ident(server.Role) + " REPLICATION")
	}
}

var errStandby = problem.New("`mode: cdc` reads from the primary, and this is a standby", "change `source:`")

func createSlot(names Names) string {
	return fmt.Sprintf("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", pg.Literal(names.Slot))
}

func dropSlot(names Names) string {
	return "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = " + pg.Literal(names.Slot)
}

func (s *Setup) add(sql string) {
	s.Statements = append(s.Statements, Statement{SQL: sql})
}

func (s *Setup) refuse(err error) { s.Problems = append(s.Problems, err) }

// SlotState reports whether the bucket's slot exists, and whether it has lost WAL that it needs.
func SlotState(ctx context.Context, db *pg.DB, bucket string) (exists, lost bool, err error) {
	err = db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		if err != nil {
			return err
		}
		const state = `SELECT count(*) > 0, count(*) FILTER (WHERE wal_status = 'lost') > 0
FROM pg_replication_slots WHERE slot_name = $1::name`
		return s.QueryRow(ctx, state, NamesFor(bucket, server.Database).Slot).Scan(&exists, &lost)
	})
	return exists, lost, err
}
