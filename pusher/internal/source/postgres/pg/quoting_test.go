package pg_test

import (
	"context"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/sandbox/postgres"
)

func TestPostgreSQLReadsAnyQuotedTextBack(t *testing.T) {
	server := postgres.StartForTest(t, "standard_conforming_strings=off")
	db, err := pg.Open(t.Context(), server.URL(postgres.Superuser, "postgres"), 1)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// PostgreSQL has no NUL in text, and cuts a name at 63 bytes.
	texts := rapid.StringOfN(rapid.OneOf(rapid.RuneFrom([]rune("'\"`\\\n\r $1-/*;%")), rapid.Rune()), 1, -1, 63)
	err = db.WithSnapshot(t.Context(), nil, func(ctx context.Context, s *pg.Snapshot) error {
		for seed := range 500 {
			text := strings.ReplaceAll(texts.Example(seed), "\x00", "0")
			query := "SELECT " + pg.Literal(text) + " AS " + pg.Ident(text)
			columns, err := s.DescribeQuery(ctx, query)
			if err != nil {
				return err
			}
			var value string
			if err := s.QueryRow(ctx, query).Scan(&value); err != nil {
				return err
			}
			if value != text || columns[0].Name != text {
				t.Errorf("%q came back as the value %q and the name %q", text, value, columns[0].Name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
