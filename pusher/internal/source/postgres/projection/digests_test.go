package projection

import (
	"testing"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Stored manifests hold these digests. If one changes, even by the Go type of an
// argument, then an upgrade has every table shipped again. Never update the wanted values.
func TestDigestsNeverChange(t *testing.T) {
	origin := batch.Origin{System: "7300000000000000001", Database: 16384, Timeline: 2, Relation: 16500}

	table := &Projection{Relation: relation(origin.Relation, "id"), Origin: origin}
	table.Mode = config.Incremental
	table.Where = "id > 0"
	table.Table.Relation = "t"
	columns := identify(table.Relation, origin, batch.Origin{})
	if err := table.choose(columns); err != nil {
		t.Fatal(err)
	}
	table.Origin.Definition = table.definitionDigest()
	table.Origin.Layout = table.layoutDigest()
	_, stored := table.Stored()

	query := &Projection{Origin: origin}
	query.Mode = config.Snapshot
	query.Query = "SELECT 1"

	mood := pg.Type{PGType: encode.PGType{Name: "mood"}, Labels: "1'sad'2'glad'"}
	enum := newCandidate("2", pg.Column{Type: mood}, "mood")
	enum.Codec.Type = schema.String

	computed := newCandidate(batch.ComputedMark+"next", pg.Column{Type: columns[0].Source.Type}, "id + 1")
	computed.Codec.Type = schema.Int64

	for name, c := range map[string]struct{ got, want string }{
		"definition of a table":   {table.Origin.Definition, "a53ae55d19379347"},
		"definition of a query":   {query.definitionDigest(), "01628a83ef7938bb"},
		"layout with a key":       {table.Origin.Layout, "15e10858a6f79e85"},
		"layout without one":      {query.layoutDigest(), "875efd197ccd9501"},
		"column ID":               {table.Origin.Columns[0].ID, "a1cac2e3.1"},
		"values of a column":      {table.Origin.Columns[0].ValueDigest, "f20a0c84848f09fe"},
		"values of an enum":       {table.valueDigest(columns, enum), "d4239e974bae2087/3b8a310177daa075/13"},
		"values of an expression": {table.valueDigest(columns, computed), "875321bdcf21d07a"},
		"values of a witness":     {stored, "0334b087643dd1ad"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", name, c.got, c.want)
		}
	}
}
