package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on a table. PostgreSQL itself stops at 1,600 columns.
const (
	MaxColumns        = 1660
	MaxClusterColumns = 4
	// MaxPartitions is how many partitions one BigQuery job may change.
	MaxPartitions = 4000
)

// Column is one shipped column.
type Column struct {
	// ID stays the same when the column is renamed or retyped.
	ID          string `json:"id"`
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Description string `json:"description,omitempty"`
}

// Table is the shape of a batch's records and of the table that receives them.
type Table struct {
	Description string   `json:"description,omitempty"`
	Columns     []Column `json:"columns"`
	Key         []string `json:"key,omitempty"`
	// Cursor names the column that bounds windows. Without one the table is one window.
	Cursor    string     `json:"cursor,omitempty"`
	Partition *Partition `json:"partition,omitempty"`
	Cluster   []string   `json:"cluster,omitempty"`
}

// Partition says how to partition a final table when it is created.
type Partition struct {
	Column string `json:"column"`
	// Unit is HOUR, DAY, MONTH or YEAR. An integer column has a range instead.
	Unit     string `json:"unit,omitempty"`
	Start    int64  `json:"start,omitempty,string"`
	End      int64  `json:"end,omitempty,string"`
	Interval int64  `json:"interval,omitempty,string"`
}

// Width returns about how many positions of its column's axis one partition covers.
func (p Partition) Width(axis Axis) int64 {
	hours := map[string]int64{"HOUR": 1, "DAY": 24, "MONTH": 730, "YEAR": 8766}[p.Unit]
	switch {
	case !axis.Timed():
		return max(1, p.Interval)
	case axis.Type == Date:
		return max(1, hours/24)
	default:
		return max(1, hours*3600*1_000_000)
	}
}

// Index returns the index of the named column, or -1.
func (t Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// TypeOf returns the type of the named column, or "" if there is none.
func (t Table) TypeOf(name string) Type {
	i := t.Index(name)
	if i >= 0 {
		return t.Columns[i].Type
	}
	return ""
}

// IntegerKey reports whether the key is one integer, so that keys can be listed as runs.
func (t Table) IntegerKey() bool { return len(t.Key) == 1 && t.TypeOf(t.Key[0]) == Int64 }

// IsChangelog reports whether the table has a row for each change to another.
func (t Table) IsChangelog() bool { return len(t.Columns) > 0 && t.Columns[0].ID == OperationColumn }

// Movable reports whether a row can change its window and keep its key.
func (t Table) Movable() bool {
	return len(t.Key) > 0 && t.Cursor != "" && t.Cursor != HashColumn && !slices.Contains(t.Key, t.Cursor)
}

// TracksKeys reports whether windows record the range of their keys, which tells where a moved row may have been.
func (t Table) TracksKeys() bool { return t.Movable() && t.TypeOf(t.Key[0]) == Int64 }

// Sketchable reports whether there is a key whose values both sides can format alike.
func (t Table) Sketchable() bool {
	formatted := []Type{Int64, Numeric, Date, DateTime, Timestamp, String}
	return len(t.Key) > 0 && !slices.ContainsFunc(t.Key, func(name string) bool { return !slices.Contains(formatted, t.TypeOf(name)) })
}

// SameRecords reports whether records of both tables can be loaded and merged together.
func (t Table) SameRecords(other Table) bool {
	same := func(a, b Column) bool { return a.ID == b.ID && a.Name == b.Name && a.Type == b.Type }
	return slices.EqualFunc(t.Columns, other.Columns, same) && slices.Equal(t.Key, other.Key) && t.Cursor == other.Cursor
}

// Validate refuses a table that BigQuery would refuse, or that names columns it lacks.
func (t Table) Validate() error {
	if len(t.Columns) == 0 || len(t.Columns) > MaxColumns {
		return fmt.Errorf("%d columns, want 1 to %d", len(t.Columns), MaxColumns)
	}
	names := map[string]bool{}
	ids := map[string]bool{}
	for _, c := range t.Columns {
		if err := checkColumnName(c.Name); err != nil {
			return err
		}
		if !c.Type.Valid() {
			return fmt.Errorf("column %q has the unknown type %.40q", c.Name, c.Type)
		}
		folded := strings.ToLower(c.Name)
		if names[folded] || ids[c.ID] || c.ID == "" {
			return fmt.Errorf("column %q lacks a name and an id of its own", c.Name)
		}
		names[folded] = true
		ids[c.ID] = true
	}
	for _, name := range t.Key {
		if t.Index(name) < 0 {
			return fmt.Errorf("key %.80q is not a column", name)
		}
	}
	_, ordered := AxisOf(t.TypeOf(t.Cursor))
	if t.Cursor != "" && !ordered {
		return fmt.Errorf("cursor %.80q is not a column that can bound windows", t.Cursor)
	}
	return errors.Join(t.validateCluster(), t.validatePartition())
}

func (t Table) validateCluster() error {
	if len(t.Cluster) > MaxClusterColumns {
		return fmt.Errorf("cluster_by: %d columns, but BigQuery takes %d", len(t.Cluster), MaxClusterColumns)
	}
	for _, name := range t.Cluster {
		if !t.TypeOf(name).Clusterable() {
			return fmt.Errorf("cluster_by: BigQuery cannot cluster by %.80q (%s): choose another column", name, t.TypeOf(name))
		}
	}
	return nil
}

func (t Table) validatePartition() error {
	p := t.Partition
	if p == nil {
		return nil
	}
	units := []string{"DAY", "MONTH", "YEAR"}
	switch t.TypeOf(p.Column) {
	case Timestamp, DateTime:
		units = append(units, "HOUR")
	case Date:
	case Int64:
		if p.Unit != "" || p.Interval < 1 || p.End <= p.Start || p.End/p.Interval-p.Start/p.Interval > MaxPartitions {
			return fmt.Errorf("partition_by: integer column %q takes no unit and at most %d ranges", p.Column, MaxPartitions)
		}
		return nil
	default:
		return fmt.Errorf("partition_by: %.80q is not an integer, date or timestamp column: choose one, or none", p.Column)
	}
	if !slices.Contains(units, p.Unit) {
		return fmt.Errorf("partition_by: %q can be cut by %s, not by %.20q", p.Column, strings.Join(units, ", "), p.Unit)
	}
	return nil
}
