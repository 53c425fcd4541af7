package pg

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/encode"
)

// Type is a column's type.
type Type struct {
	encode.PGType
	// Structure describes the composite fields and the currency within the type, and Labels holds
	// its enum labels, oldest first. A change to those changes values without touching any row.
	Structure, Labels string
	// FieldNames are those of the composites within the type, which only an expression can bring out.
	FieldNames string
	// NamesObjects says that a value's text holds the name of a table, role or other object, as a regclass does.
	NamesObjects bool
	// Temporal says that a value's text depends on the time zone, or on the style of dates or intervals.
	Temporal bool
}

var (
	objectNames = regexp.MustCompile(`^(aclitem|reg(class|collation|config|database|dictionary|` +
		`namespace|oper|operator|proc|procedure|role|type))$`)
	temporal = regexp.MustCompile(`^(date|interval|timestamp|timestamptz)$`)
)

type catalogType struct {
	OID       uint32
	Name      string
	Enum      bool
	Delimiter string
	// Base is a domain's, and Element an array's.
	Base, Element     uint32
	Typmod            int32
	Members           []uint32
	Labels, Structure string
	FieldNames        string
	Decimals          int `db:"-"`
}

const typesSQL = `SELECT t.oid, t.typname::text, t.typtype = 'e', t.typdelim::text, t.typbasetype,
  CASE WHEN t.typoutput = 'array_out'::regproc AND t.typtype = 'b' THEN t.typelem ELSE 0 END, t.typtypmod,
  ARRAY(SELECT a.atttypid FROM pg_attribute AS a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
    UNION SELECT r.rngsubtype FROM pg_range AS r WHERE t.oid IN (r.rngtypid, r.rngmultitypid) ORDER BY 1),
  concat((SELECT string_agg(e.oid || quote_literal(e.enumlabel), '' ORDER BY e.oid) FROM pg_enum AS e WHERE e.enumtypid = t.oid)),
  concat((SELECT string_agg(a.attnum || ':' || a.atttypid, ',' ORDER BY a.attnum) FROM pg_attribute AS a
      WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped)),
  concat((SELECT string_agg(quote_ident(a.attname), ',' ORDER BY a.attnum) FROM pg_attribute AS a
      WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped))
FROM pg_type AS t WHERE t.oid = ANY ($1::oid[])`

type typeCatalog map[uint32]catalogType

func (r *Reader) resolveTypes(ctx context.Context, columns []Column) error {
	known := typeCatalog{}
	var wanted []uint32
	for _, c := range columns {
		wanted = append(wanted, c.TypeOID)
	}
	for len(wanted) > 0 {
		found, err := Collect[catalogType](ctx, r, typesSQL, wanted)
		if err != nil {
			return fmt.Errorf("describe the types: %w", err)
		}
		wanted = nil
		for _, t := range found {
			known[t.OID] = t
		}
		for _, t := range found {
			for _, inner := range t.inner() {
				if _, ok := known[inner]; !ok {
					wanted = append(wanted, inner)
				}
			}
		}
	}
	if money, used := known[encode.MoneyOID]; used {
		if err := r.describeCurrency(ctx, &money); err != nil {
			return fmt.Errorf("describe the currency: %w", err)
		}
		known[encode.MoneyOID] = money
	}
	for i, c := range columns {
		columns[i].Type = Type{
			PGType:       known.resolve(c.TypeOID, c.Typmod),
			Structure:    known.gather(c.TypeOID, func(t catalogType) string { return t.Structure }),
			Labels:       known.gather(c.TypeOID, func(t catalogType) string { return t.Labels }),
			FieldNames:   known.gather(c.TypeOID, func(t catalogType) string { return t.FieldNames }),
			NamesObjects: known.holds(c.TypeOID, objectNames),
			Temporal:     known.holds(c.TypeOID, temporal),
		}
	}
	return nil
}

// ownCurrencySQL takes on the database's lc_monetary in place of the role's or the
// connection's. Only a superuser could see a server-wide value that those hide.
const ownCurrencySQL = `SELECT set_config('lc_monetary', substr(setting, length('lc_monetary=') + 1), true)
FROM (SELECT setting FROM pg_db_role_setting AS s, unnest(s.setconfig) AS setting
  WHERE s.setrole = 0 AND s.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    AND starts_with(setting, 'lc_monetary=') ORDER BY s.setdatabase DESC LIMIT 1) AS own`

// describeCurrency finds where the point goes in money, which is stored as a whole number.
func (r *Reader) describeCurrency(ctx context.Context, money *catalogType) error {
	if _, err := r.conn.Exec(ctx, ownCurrencySQL); err != nil {
		return err
	}
	if err := r.QueryRow(ctx, "SELECT scale(0::money::numeric)").Scan(&money.Decimals); err != nil {
		return err
	}
	var printedIn string
	err := r.QueryRow(ctx, "SELECT set_config('lc_monetary', NULL, true)").Scan(&printedIn)
	money.Structure = fmt.Sprint(money.Decimals, printedIn)
	return err
}

func (t catalogType) inner() []uint32 {
	of := max(t.Base, t.Element)
	if of != 0 {
		return []uint32{of}
	}
	return t.Members
}

func (known typeCatalog) resolve(oid uint32, typmod int32) encode.PGType {
	t := known[oid]
	if t.Base != 0 {
		if typmod == -1 {
			typmod = t.Typmod
		}
		return known.resolve(t.Base, typmod)
	}
	resolved := encode.PGType{
		OID:       oid,
		Name:      t.Name,
		Typmod:    typmod,
		Enum:      t.Enum,
		Delimiter: ',',
		Decimals:  t.Decimals,
	}
	if t.Delimiter != "" {
		resolved.Delimiter = t.Delimiter[0]
	}
	if t.Element != 0 {
		resolved.Element = new(known.resolve(t.Element, typmod))
	}
	return resolved
}

// gather joins a text of a type with those of all the types within it.
func (known typeCatalog) gather(oid uint32, text func(catalogType) string) string {
	texts := []string{text(known[oid])}
	for _, inner := range known[oid].inner() {
		texts = append(texts, known.gather(inner, text))
	}
	return strings.Join(texts, "")
}

// holds reports whether a type, or one within it, has a name that matches.
func (known typeCatalog) holds(oid uint32, names *regexp.Regexp) bool {
	t := known[oid]
	return names.MatchString(t.Name) || slices.ContainsFunc(t.inner(), func(inner uint32) bool { return known.holds(inner, names) })
}
