// Package schema describes a table as BigQuery holds it.
//
// Every name and type that reaches SQL has passed this package's checks, on
// the pusher's side and again on the loader's.
package schema

import "strings"

// Type is a BigQuery column type, written as in GoogleSQL.
type Type string

// The scalar types that Waybill writes.
const (
	Bool       Type = "BOOL"
	Int64      Type = "INT64"
	Float64    Type = "FLOAT64"
	Numeric    Type = "NUMERIC"
	BigNumeric Type = "BIGNUMERIC"
	String     Type = "STRING"
	Bytes      Type = "BYTES"
	Date       Type = "DATE"
	Time       Type = "TIME"
	DateTime   Type = "DATETIME"
	Timestamp  Type = "TIMESTAMP"
	JSON       Type = "JSON"
	Geography  Type = "GEOGRAPHY"
)

// ArrayOf returns the type of an array of element.
func ArrayOf(element Type) Type { return "ARRAY<" + element + ">" }

// Element returns the type of an array's elements, or t and false if t is no array.
func (t Type) Element() (Type, bool) {
	inner, opened := strings.CutPrefix(string(t), "ARRAY<")
	inner, closed := strings.CutSuffix(inner, ">")
	if !opened || !closed {
		return t, false
	}
	return Type(inner), true
}

// Valid reports whether t is a type that Waybill writes.
func (t Type) Valid() bool {
	scalar, isArray := t.Element()
	switch scalar {
	case Bool, Int64, Float64, Numeric, BigNumeric, String, Bytes, Date, Time, DateTime, Timestamp:
		return true
	case JSON, Geography:
		return !isArray
	default:
		return false
	}
}

// Clusterable reports whether BigQuery can cluster by a column of this type.
func (t Type) Clusterable() bool {
	switch t {
	case Bool, Int64, Numeric, BigNumeric, String, Date, DateTime, Timestamp, Geography:
		return true
	default:
		return false
	}
}

// WidensTo reports whether BigQuery can change t to wider in place with every
// value kept. It also offers FLOAT64, which would round.
func (t Type) WidensTo(wider Type) bool {
	switch t {
	case Int64:
		return wider == Numeric || wider == BigNumeric
	case Numeric:
		return wider == BigNumeric
	default:
		return false
	}
}
