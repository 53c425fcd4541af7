package cdc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
)

// Setup is what remains to be done before the `cdc` tables can be followed.
type Setup struct {
	// Statements are to be run in order, each on its own, by the tables' owner.
	Statements []string
	// Problems each name their fix. While there are any, nothing should be run.
	Problems []error
}

// Captured returns the entries that have `mode: cdc`.
func Captured(entries []selection.Entry) []selection.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e selection.Entry) bool { return e.Mode != config.CDC })
}

type server struct {
	Database, Role, WALLevel string
	Replicates, Standby      bool
}

func describeServer(ctx context.Context, r *source.Reader) (server, error) {
	found, err := source.Collect[server](ctx, r, `SELECT current_database()::text, current_user::text, current_setting('wal_level'),
  (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user)
    OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
  pg_is_in_recovery()`)
	if err != nil {
		return server{}, err
	}
	return found[0], nil
}

// Inspect compares the database with what the config's `cdc` entries need. It only reads.
func Inspect(ctx context.Context, db *source.DB, bucket string, entries []selection.Entry) (Setup, error) {
	var setup Setup
	entries = Captured(entries)
	if len(entries) == 0 {
		return setup, nil
	}
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *source.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		if err != nil {
			return err
		}
		if server.WALLevel != "logical" {
			setup.refuse(errors.New("wal_level is not logical: run ALTER SYSTEM SET wal_level = logical, and restart the server"))
		}
		if server.Standby {
			setup.refuse(errStandby)
		}
		if !server.Replicates {
			setup.add("ALTER ROLE %s REPLICATION", source.Ident(server.Role))
		}
		names := NamesFor(bucket, server.Database)
		if err := setup.addPublications(ctx, s.Reader, names, entries); err != nil {
			return err
		}
		for _, e := range entries {
			if err := s.Try(ctx, func() error { return setup.addTable(ctx, s, names, e, entries) }); err != nil {
				setup.refuse(fmt.Errorf("%s: %w", e.Name, err))
			}
		}
		// The slot comes last: it could not decode what was written before its publications existed.
		var exists bool
		err = s.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1::name)", names.Slot).Scan(&exists)
		if !exists {
			setup.add("%s", createSlot(names))
		}
		return err
	})
	return setup, err
}

var errStandby = errors.New("`mode: cdc` reads from the primary, and this is a standby: change `source:`")

func createSlot(names Names) string {
	return fmt.Sprintf("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", source.Literal(names.Slot))
}

func dropSlot(names Names) string {
	return "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = " + source.Literal(names.Slot)
}

func (s *Setup) add(format string, args ...any) {
	s.Statements = append(s.Statements, fmt.Sprintf(format, args...))
}

func (s *Setup) refuse(problem error) { s.Problems = append(s.Problems, problem) }

// addPublications makes both publications, and takes out the tables that do not belong, or are only partly published.
func (s *Setup) addPublications(ctx context.Context, r *source.Reader, names Names, entries []selection.Entry) error {
	for _, p := range []struct{ name, publish string }{{names.Changes, "insert, update, delete, truncate"}, {names.Inserts, "insert"}} {
		found, err := source.Collect[struct {
			Publish string
			Tables  []string
		}](ctx, r, `SELECT concat_ws(', ', CASE WHEN pubinsert AND pubviaroot THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
    CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END),
  ARRAY(SELECT format('%I.%I', n.nspname, c.relname) FROM pg_publication_rel AS r
    JOIN pg_class AS c ON c.oid = r.prrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE r.prpubid = p.oid AND (r.prrelid != ALL ($2::text[]::regclass[]) OR coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL))
FROM pg_publication AS p WHERE pubname = $1::name`, p.name, membersOf(p.name, names, entries))
		if err != nil {
			return err
		}
		options := fmt.Sprintf("(publish = '%s', publish_via_partition_root = true)", p.publish)
		if len(found) == 0 {
			s.add("CREATE PUBLICATION %s WITH %s", p.name, options)
			continue
		}
		for _, table := range found[0].Tables {
			s.add("ALTER PUBLICATION %s DROP TABLE ONLY %s", p.name, table)
		}
		if found[0].Publish != p.publish {
			s.add("ALTER PUBLICATION %s SET %s", p.name, options)
		}
	}
	return nil
}

func membersOf(publication string, names Names, entries []selection.Entry) []string {
	members := []string{}
	for _, e := range entries {
		if e.Listed != nil && names.Of(e) == publication {
			members = append(members, e.Listed.SQL())
		}
	}
	return members
}

func (s *Setup) addTable(ctx context.Context, snapshot *source.Snapshot, names Names, e selection.Entry, all []selection.Entry) error {
	if e.Err != nil {
		return e.Err
	}
	facts, err := Describe(ctx, snapshot.Reader, names, e)
	if err != nil {
		return err
	}
	var sel *selection.Selection
	if err := snapshot.Try(ctx, func() (err error) {
		sel, err = selection.Select(ctx, snapshot, e, nil)
		return err
	}); err != nil {
		if facts.Publication != "" {
			// The config may call a column by a former name, which only the bucket knows. A push judges that.
			return nil
		}
		return err
	}
	if err := facts.refusal(sel); err != nil {
		return err
	}
	if slices.ContainsFunc(all, func(other selection.Entry) bool { return slices.Contains(facts.Ancestors, other.Name) }) {
		return errShadowed
	}
	if facts.wantsOldRows(sel) {
		for _, table := range facts.Partial {
			s.add("ALTER TABLE ONLY %s REPLICA IDENTITY FULL", table)
		}
	}
	var member bool
	err = snapshot.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_publication AS p JOIN pg_publication_rel AS r ON r.prpubid = p.oid
WHERE p.pubname = $1::name AND r.prrelid = $2::oid AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL)`,
		names.Of(e), sel.Relation.OID).Scan(&member)
	if !member {
		s.add("ALTER PUBLICATION %s ADD TABLE ONLY %s", names.Of(e), e.Listed.SQL())
	}
	return err
}

// SlotState reports whether the bucket's slot exists, and whether it has lost WAL that it needs.
func SlotState(ctx context.Context, db *source.DB, bucket string) (exists, lost bool, err error) {
	err = db.WithSnapshot(ctx, nil, func(ctx context.Context, s *source.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		if err != nil {
			return err
		}
		return s.QueryRow(ctx, "SELECT count(*) > 0, count(*) FILTER (WHERE wal_status = 'lost') > 0 FROM pg_replication_slots WHERE slot_name = $1::name",
			NamesFor(bucket, server.Database).Slot).Scan(&exists, &lost)
	})
	return exists, lost, err
}

// Teardown returns the statements that remove the slot and the publications, if they exist.
func Teardown(ctx context.Context, db *source.DB, bucket string) ([]string, error) {
	var statements []string
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *source.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		names := NamesFor(bucket, server.Database)
		statements = []string{dropSlot(names), "DROP PUBLICATION IF EXISTS " + names.Changes + ", " + names.Inserts}
		return err
	})
	return statements, err
}

// Run runs statements over a connection of their own, telling done of each.
func Run(ctx context.Context, url string, statements []string, done func(statement string)) error {
	parsed, err := source.Parse(url)
	if err != nil {
		return err
	}
	settings := &parsed.ConnConfig.Config
	settings.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgconn.ConnectConfig(ctx, settings)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	// The application queues behind a statement that waits for a lock, so none waits long.
	if err := conn.Exec(ctx, "SET lock_timeout = '5s'").Close(); err != nil {
		return err
	}
	for _, statement := range statements {
		switch err := conn.Exec(ctx, statement).Close(); sqlState(err) {
		case "":
			if err != nil {
				return err
			}
			done(statement)
		case "42501":
			return fmt.Errorf("%s: %w; give --source the URL of a role that may", statement, err)
		case lockTimedOut:
			return fmt.Errorf("%s: an open transaction has been in the way for 5 seconds; run this again when it has ended", statement)
		default:
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func sqlState(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return ""
}
