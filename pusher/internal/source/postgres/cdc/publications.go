package cdc

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// publication is one of the bucket's publications, as the server has it.
type publication struct {
	Publish string
	// Unwanted holds the tables that do not belong in it, or are only partly published.
	Unwanted []string
}

const describePublicationSQL = `SELECT concat_ws(', ',
    CASE WHEN pubinsert AND pubviaroot THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
    CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END),
  ARRAY(SELECT format('%I.%I', n.nspname, c.relname) FROM pg_publication_rel AS r
    JOIN pg_class AS c ON c.oid = r.prrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE r.prpubid = p.oid
      AND (r.prrelid != ALL ($2::text[]::regclass[]) OR coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL))
FROM pg_publication AS p WHERE pubname = $1::name`

func (s *Setup) addPublications(ctx context.Context, r *pg.Reader, names Names, entries []selection.Entry) error {
	err := s.addPublication(ctx, r, names.Changes, "insert, update, delete, truncate", membersOf(names.Changes, names, entries))
	if err != nil {
		return err
	}
	return s.addPublication(ctx, r, names.Inserts, "insert", membersOf(names.Inserts, names, entries))
}

// addPublication makes a publication, or corrects the one that is there.
func (s *Setup) addPublication(ctx context.Context, r *pg.Reader, name, publish string, members []string) error {
	found, err := pg.Collect[publication](ctx, r, describePublicationSQL, name, members)
	if err != nil {
		return err
	}
	options := fmt.Sprintf("(publish = '%s', publish_via_partition_root = true)", publish)
	if len(found) == 0 {
		s.add("CREATE PUBLICATION " + name + " WITH " + options)
		return nil
	}
	for _, table := range found[0].Unwanted {
		s.add("ALTER PUBLICATION " + name + " DROP TABLE ONLY " + table)
	}
	if found[0].Publish != publish {
		s.add("ALTER PUBLICATION " + name + " SET " + options)
	}
	return nil
}

func membersOf(publication string, names Names, entries []selection.Entry) []string {
	members := []string{}
	for _, e := range entries {
		if e.Listed != nil && names.Of(e) == publication {
			members = append(members, pg.Name(*e.Listed))
		}
	}
	return members
}
