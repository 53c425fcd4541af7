package encode_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/sandbox/postgres"
)

// Settings must override the odd ones here, as it would a role's.
const setupSQL = `
SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET bytea_output = escape; SET extra_float_digits = 0;
SET TimeZone = 'Asia/Kolkata'; SET client_encoding = 'LATIN1'; SET quote_all_identifiers = on;
BEGIN;
CREATE TYPE mood AS ENUM ('so so'); CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN account AS bigint; CREATE DOMAIN ints AS int[];
`

// server is a PostgreSQL transaction under encode.Settings.
type server struct {
	testing.TB
	conn *pgx.Conn
}

func newServer(tb testing.TB) server {
	tb.Helper()
	cluster := postgres.StartForTest(tb)
	conn, err := pgx.Connect(tb.Context(), cluster.URL(postgres.Superuser, "postgres"))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := conn.Close(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	s := server{tb, conn}
	s.texts(setupSQL + encode.Settings)
	return s
}

// texts runs SQL and returns the first column of its last result, as the server prints it.
func (s server) texts(sql string) (texts [][]byte) {
	s.Helper()
	results, err := s.conn.PgConn().Exec(s.Context(), sql).ReadAll()
	if err != nil {
		s.Fatalf("%.300s: %v", sql, err)
	}
	for _, row := range results[len(results)-1].Rows {
		texts = append(texts, row[0])
	}
	return texts
}

func (s server) describe(oid uint32, typmod int32) encode.PGType {
	s.Helper()
	t := encode.PGType{OID: oid, Typmod: typmod, Decimals: 2}
	var base, element uint32
	if err := s.conn.QueryRow(s.Context(), `SELECT typname, typtype = 'e', typdelim, typbasetype, typelem FROM pg_type WHERE oid = $1`, oid).
		Scan(&t.Name, &t.Enum, &t.Delimiter, &base, &element); err != nil {
		s.Fatal(err)
	}
	if base != 0 {
		return s.describe(base, typmod)
	}
	if element != 0 {
		t.Element = new(s.describe(element, -1))
	}
	return t
}

// columns describes a query's result, with one override for all of it.
func (s server) columns(query, override string) (columns []encode.Column) {
	s.Helper()
	statement, err := s.conn.PgConn().Prepare(s.Context(), "", query, nil)
	if err != nil {
		s.Fatalf("%.300s: %v", query, err)
	}
	for _, field := range statement.Fields {
		columns = append(columns, column(s, field.Name, s.describe(field.DataTypeOID, field.TypeModifier), override))
	}
	return columns
}

func (s server) copyOut(query string, fields int, row func([][]byte) error) {
	s.Helper()
	w := encode.NewCopyWriter(fields, row)
	if _, err := s.conn.PgConn().CopyTo(s.Context(), w, "COPY ("+query+") TO STDOUT (FORMAT binary)"); err != nil {
		s.Fatal(err)
	}
	if err := w.Close(); err != nil {
		s.Fatal(err)
	}
}

// export lands the column v of a query by binary COPY, and returns the
// server's own texts too. Encoding those must give the same records.
func (s server) export(query, override string) (v encode.Column, values []landed, texts [][]byte) {
	s.Helper()
	columns := s.columns(query, override)
	encoder := encode.NewEncoder(columns, encode.KeepExact)
	texts = s.texts(query)
	s.copyOut("SELECT "+columns[0].Codec.Select("v")+" FROM ("+query+") q", 1, func(fields [][]byte) error {
		line, result, err := encoder.Append(nil, put, fields)
		if err != nil {
			return err
		}
		text := texts[len(values)]
		fromText, _, err := encoder.AppendText(nil, put, [][]byte{text})
		if !bytes.Equal(line, fromText) {
			s.Errorf("%q: from binary %q, from text %q", text, line, fromText)
		}
		values = append(values, land(s, line, result))
		return err
	})
	if len(values) != len(texts) || len(values) == 0 {
		s.Fatalf("%d records for %d rows", len(values), len(texts))
	}
	return columns[0], values, texts
}

func cloneFields(fields [][]byte) [][]byte {
	clone := slices.Clone(fields)
	for i := range clone {
		clone[i] = bytes.Clone(clone[i])
	}
	return clone
}
