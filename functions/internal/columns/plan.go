// Package columns decides how a BigQuery table follows its source's columns.
//
// No stored value is ever dropped or overwritten by a value of another column:
// a column that is in the way is renamed, and one that the source has lost stays.
package columns

import (
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Actual is a table as BigQuery has it.
type Actual struct {
	Columns []schema.Column
	// PartitionColumn can be neither renamed nor retyped.
	PartitionColumn string
	// HasUnfit says that rows which will be written again may hold exact text.
	HasUnfit bool
}

func (a Actual) find(name string) (schema.Column, bool) {
	i := slices.IndexFunc(a.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return schema.Column{}, false
	}
	return a.Columns[i], true
}

// Change takes a table to the wanted columns. Columns that it lacks afterwards are to be added.
type Change struct {
	Widened []schema.Column
	Renames []bqsql.Rename
	// Columns holds the wanted columns, in order, then the others that Waybill has written.
	Columns []batch.MappedColumn
	// Missing names a wanted column that was filled, and that someone has dropped.
	Missing string
	// KeptExact, if set, is a column to add before the change is made. It takes a copy of the exact
	// text, which the next write of each row would lose for the columns that are left behind.
	KeptExact string
}

// Alters reports whether the change needs DDL.
func (c Change) Alters() bool { return len(c.Widened)+len(c.Renames) > 0 }

type planner struct {
	Change
	actual Actual
	wanted schema.Table
	batch  int64
	// others are the known columns that no wanted column has taken over.
	others []batch.MappedColumn
	// moves are keyed by lower-case present name. They include columns that keep their name.
	moves map[string]string
}

// Plan returns the change that a batch needs. Known is what earlier batches have mapped.
func Plan(actual Actual, known []batch.MappedColumn, wanted schema.Table, batchNumber int64) Change {
	p := planner{actual: actual, wanted: wanted, batch: batchNumber, moves: map[string]string{}}
	if len(known) == 0 {
		known = adopt(actual, wanted)
	}
	for _, k := range known {
		if present, ok := actual.find(k.Name); ok {
			k.Name = present.Name
			k.Type = present.Type
			p.others = append(p.others, k)
		} else if k.Filled && slices.ContainsFunc(wanted.Columns, k.Is) {
			p.Missing = k.Name
		}
	}
	for _, w := range wanted.Columns {
		p.Columns = append(p.Columns, p.mapColumn(w, known))
	}
	p.renameOccupants()
	for _, other := range p.others {
		if other.Filled && !other.Mirror && actual.HasUnfit {
			p.KeptExact = p.keptName(schema.ExactColumn)
		}
		other.Filled = false
		p.Columns = append(p.Columns, other)
	}
	p.orderRenames()
	if p.KeptExact != "" {
		p.Renames = append(p.Renames, bqsql.Rename{From: schema.ExactColumn, To: p.KeptExact, Copies: true})
	}
	return p.Change
}

// adopt takes over, by name, the columns of a table of which nothing is recorded.
func adopt(actual Actual, wanted schema.Table) []batch.MappedColumn {
	var adopted []batch.MappedColumn
	for _, w := range wanted.Columns {
		if present, ok := actual.find(w.Name); ok {
			adopted = append(adopted, batch.MappedColumn{Column: schema.Column{ID: w.ID, Name: present.Name, Type: present.Type}, Filled: true})
		}
	}
	return adopted
}

func (p *planner) mapColumn(w schema.Column, known []batch.MappedColumn) batch.MappedColumn {
	isSame := func(k batch.MappedColumn) bool { return k.Is(w) && !k.Mirror }
	mapped := batch.MappedColumn{Column: schema.Column{ID: w.ID, Name: w.Name, Type: w.Type}}
	i := slices.IndexFunc(p.others, isSame)
	if strings.EqualFold(w.Name, p.actual.PartitionColumn) {
		mapped.Name = p.actual.PartitionColumn
		if i < 0 || p.others[i].Name != p.actual.PartitionColumn || p.others[i].Type != w.Type {
			mapped.Name = w.Name + "__" + schema.ColumnName(strings.ToLower(string(w.Type)))
			for p.wants(mapped.Name) {
				mapped.Name += "_"
			}
		}
	}
	if i < 0 {
		// An earlier plan may have promised the column, and its first values, without adding it yet.
		if j := slices.IndexFunc(known, isSame); j >= 0 {
			if _, ok := p.actual.find(known[j].CopyFrom); ok {
				mapped.CopyFrom = known[j].CopyFrom
			}
		}
		return mapped
	}
	old := &p.others[i]
	keeps := old.Type == w.Type || old.Type.WidensTo(w.Type)
	switch {
	case old.Name == p.actual.PartitionColumn && old.Name != mapped.Name:
		old.Mirror = true
	case keeps:
		if old.Type != w.Type {
			p.Widened = append(p.Widened, schema.Column{Name: old.Name, Type: w.Type})
		}
		p.moves[strings.ToLower(old.Name)] = mapped.Name
		mapped.Filled = old.Filled
		mapped.CopyFrom = old.CopyFrom
		mapped.Description = old.Description
		p.others = slices.Delete(p.others, i, i+1)
		return mapped
	default:
		old.ID = fmt.Sprintf("%s@%d", old.ID, p.batch)
		old.Name = p.retire(old.Name)
	}
	// A key is copied where it can be, so that stored rows are still found by it.
	if keeps || (old.Type == schema.Int64 && w.Type == schema.String && slices.Contains(p.wanted.Key, w.Name)) {
		mapped.CopyFrom = old.Name
	}
	return mapped
}

func (p *planner) wants(name string) bool {
	_, wanted := Actual{Columns: p.wanted.Columns}.find(name)
	return wanted
}

func (p *planner) keptName(name string) string { return fmt.Sprintf("%s__before_%d", name, p.batch) }

func (p *planner) retire(name string) string {
	retired := p.unused(p.keptName(name))
	p.moves[strings.ToLower(name)] = retired
	return retired
}

func (p *planner) unused(name string) string {
	for {
		_, taken := p.actual.find(name)
		if !taken && !p.wants(name) {
			return name
		}
		name += "_"
	}
}

// renameOccupants renames each column that stays behind under a name that another now needs.
func (p *planner) renameOccupants() {
	for _, mapped := range p.Columns {
		occupant, taken := p.actual.find(mapped.Name)
		_, moves := p.moves[strings.ToLower(mapped.Name)]
		if !taken || moves {
			continue
		}
		retired := p.retire(occupant.Name)
		if i := slices.IndexFunc(p.others, func(k batch.MappedColumn) bool { return k.Name == occupant.Name }); i >= 0 {
			p.others[i].Name = retired
		}
	}
}

// orderRenames parks a column under a temporary name while its new name is still in use.
func (p *planner) orderRenames() {
	var later []bqsql.Rename
	for i, c := range p.actual.Columns {
		to, moves := p.moves[strings.ToLower(c.Name)]
		if !moves || to == c.Name {
			continue
		}
		if _, taken := p.actual.find(to); taken {
			parked := fmt.Sprintf("%smoving_%d", schema.Reserved, i)
			later = append(later, bqsql.Rename{From: parked, To: to})
			to = parked
		}
		p.Renames = append(p.Renames, bqsql.Rename{From: c.Name, To: to})
	}
	p.Renames = append(p.Renames, later...)
}

// Touches reports whether the change widens or renames the named column.
func (c Change) Touches(name string) bool {
	return slices.ContainsFunc(c.Widened, func(w schema.Column) bool { return w.Name == name }) ||
		slices.ContainsFunc(c.Renames, func(r bqsql.Rename) bool { return r.From == name })
}

// Predecessor returns the name of the newest column left behind by the same source column as c, or "".
func Predecessor(leftBehind []batch.MappedColumn, c batch.MappedColumn) string {
	for _, other := range leftBehind {
		if other.ID == c.ID || strings.HasPrefix(other.ID, c.ID+"@") {
			return other.Name
		}
	}
	return ""
}
