package projection

import (
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// candidate is a column that could be shipped.
type candidate struct {
	Field
	origin batch.OriginColumn
	// shipped is the column's name in BigQuery, or empty if it is left out.
	shipped string
}

type candidates []*candidate

func newCandidate(id string, c pg.Column, sql string) *candidate {
	return &candidate{
		Field: Field{Source: c, SQL: sql, Unsteady: c.Type.NamesObjects},
		origin: batch.OriginColumn{
			ID:        id,
			Number:    c.Number,
			Name:      c.Name,
			Type:      fmt.Sprintf("%s/%d", c.Type.Name, c.Type.Typmod),
			Generated: c.Generated,
		},
	}
}

func (c *candidate) computed() bool { return c.origin.Computed() }

// identify gives each column the id that it had in the last batch: by its
// number while the relation is the same one, and else by its name.
func identify(rel pg.Relation, now, previous batch.Origin) candidates {
	sameDatabase := now.System == previous.System && now.Database == previous.Database
	sameRelation := sameDatabase && rel.OID != 0 && rel.OID == previous.Relation
	var all candidates
	for _, column := range rel.Columns {
		id := selection.PlaceID(now, column.Number)
		if rel.OID == 0 {
			id = ":" + column.Name
		}
		c := newCandidate(id, column, pg.Ident(column.Name))
		i := slices.IndexFunc(previous.Columns, func(p batch.OriginColumn) bool {
			if sameRelation {
				return p.Number == column.Number
			}
			return p.Name == column.Name && !p.Computed()
		})
		if i >= 0 {
			was := previous.Columns[i]
			c.origin.ID = was.ID
			c.origin.Former = was.Former
			c.origin.Excluded = was.Excluded
			c.origin.Confirmed = was.Confirmed
			if was.Name != column.Name && !slices.Contains(was.Former, was.Name) {
				c.origin.Former = append(slices.Clone(was.Former), was.Name)
			}
		}
		all = append(all, c)
	}
	return all
}

// find returns the column that the config means by name, or nil: the one so
// called, else so called in another letter case, else once so called.
// A computed column hides a source column of its name.
func (all candidates) find(name string) *candidate {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	for _, matches := range []func(*candidate) bool{
		func(c *candidate) bool { return c.origin.Name == name && c.computed() },
		func(c *candidate) bool { return c.origin.Name == name },
		func(c *candidate) bool { return same(c.origin.Name) },
		func(c *candidate) bool { return same(c.shipped) },
		func(c *candidate) bool { return slices.ContainsFunc(c.origin.Former, same) },
	} {
		i := slices.IndexFunc(all, matches)
		if i >= 0 {
			return all[i]
		}
	}
	return nil
}

// lookup finds the column that a setting names. A pattern's tables need not all have it: it is then nil.
func (p *Projection) lookup(all candidates, setting, name string) (*candidate, error) {
	c := all.find(name)
	if c == nil && !p.Pattern {
		return nil, problem.New(fmt.Sprintf("%s: the table has no column %q", setting, name),
			"correct the name, or take it out of the config")
	}
	return c, nil
}

// shippedNames finds the columns that a setting names, and returns nil unless all are there.
func (p *Projection) shippedNames(all candidates, setting string, names ...string) ([]string, error) {
	var found []string
	for _, name := range names {
		c, err := p.lookup(all, setting, name)
		if c == nil {
			return nil, err
		}
		if c.shipped == "" {
			return nil, problem.New(fmt.Sprintf("%s: column %q is not copied", setting, name),
				"list it under `columns:`, and not under `exclude:`")
		}
		found = append(found, c.shipped)
	}
	return found, nil
}

func (p *Projection) choose(all candidates) error {
	if err := p.project(all); err != nil {
		return err
	}
	overrides := map[*candidate]string{}
	for name, override := range p.Types {
		c, err := p.lookup(all, "types", name)
		if err != nil {
			return err
		}
		overrides[c] = override
	}
	p.Shape.Description = p.Relation.Comment
	for _, c := range all {
		if err := p.add(all, c, overrides[c]); err != nil {
			return err
		}
		p.Origin.Columns = append(p.Origin.Columns, c.origin)
	}
	if len(p.Fields) == 0 {
		return problem.New("no column is left to copy", "change `columns:` or `exclude:`, or set `skip: true`")
	}
	return p.arrange(all)
}

// project names the columns that are shipped.
func (p *Projection) project(all candidates) error {
	stored := slices.DeleteFunc(slices.Clone(all), (*candidate).computed)
	excluded := map[*candidate]bool{}
	for _, name := range p.Exclude {
		same := func(other string) bool { return p.SameName(name, other) }
		exact := slices.ContainsFunc(stored, func(c *candidate) bool { return c.origin.Name == name })
		matched := false
		for _, c := range stored {
			named := c.origin.Name == name || (!exact && same(c.origin.Name))
			// An exclusion follows the column through a rename, even if another takes its old name.
			renamed := c.origin.Excluded && slices.ContainsFunc(c.origin.Former, same)
			if named || renamed {
				excluded[c] = true
				matched = true
			}
		}
		if !matched && !p.Pattern && !slices.Contains(p.AlwaysExcluded, name) {
			return problem.New(fmt.Sprintf("exclude: the table has no column %q, so nothing was copied", name),
				"if it was renamed, exclude the new name")
		}
	}
	allowed := map[*candidate]bool{}
	for _, name := range p.Columns {
		c, err := p.lookup(all, "columns", name)
		if err != nil {
			return err
		}
		allowed[c] = true
	}
	for _, c := range all {
		if excluded[c] && !c.origin.Excluded {
			// The names that it had before it was excluded must not keep it excluded.
			c.origin.Former = nil
		}
		c.origin.Excluded = excluded[c]
		if c.computed() || (!excluded[c] && (p.Columns == nil || allowed[c])) {
			c.shipped = c.origin.Name
			if p.SnakeCase {
				c.shipped = selection.SnakeCase(c.shipped)
			}
			c.shipped = schema.ColumnName(c.shipped)
		}
	}
	return nil
}

func (p *Projection) add(all candidates, c *candidate, override string) error {
	if c.shipped == "" {
		return nil
	}
	i := slices.IndexFunc(p.Shape.Columns, func(other schema.Column) bool { return strings.EqualFold(other.Name, c.shipped) })
	if i >= 0 {
		return problem.New(
			fmt.Sprintf("columns %q and %q would both land as %q in BigQuery", p.Fields[i].Source.Name, c.origin.Name, c.shipped),
			"list one under `exclude:`, and ship it under another name with `computed:`")
	}
	var err error
	c.Codec, err = encode.For(c.Source.Type.PGType, override)
	if err != nil {
		return fmt.Errorf("types: column %q: %w", c.origin.Name, err)
	}
	c.origin.ValueDigest = p.valueDigest(all, c)
	p.Fields = append(p.Fields, c.Field)
	p.Shape.Columns = append(p.Shape.Columns, schema.Column{
		ID:          c.origin.ID,
		Name:        c.shipped,
		Type:        c.Codec.Type,
		Description: c.Source.Comment,
	})
	return nil
}
