package encode

import (
	"bytes"
	"strconv"
)

var shapeNames = [...]string{
	point: "POINT", lineString: "LINESTRING", polygon: "POLYGON", multiPoint: "MULTIPOINT",
	multiLineString: "MULTILINESTRING", multiPolygon: "MULTIPOLYGON", collection: "GEOMETRYCOLLECTION",
}

const wktSpace = " \t\r\n"

func fitWKT(text []byte) ([]byte, verdict) {
	text = bytes.Trim(bytes.TrimPrefix(text, []byte("SRID=4326;")), wktSpace)
	reader := wktReader{rest: text}
	if !reader.geometry(0) || len(reader.rest) > 0 {
		return nil, altered
	}
	return text, fits
}

// wktReader checks two-dimensional well-known text.
type wktReader struct{ rest []byte }

// accept consumes word, in any letter case, if it comes next.
func (r *wktReader) accept(word string) bool {
	r.rest = bytes.TrimLeft(r.rest, wktSpace)
	if len(r.rest) < len(word) || !bytes.EqualFold(r.rest[:len(word)], []byte(word)) {
		return false
	}
	r.rest = r.rest[len(word):]
	return true
}

func (r *wktReader) geometry(depth int) bool {
	for kind := point; kind <= collection && depth <= maxShapeNesting; kind++ {
		if r.accept(shapeNames[kind]) {
			spaced := bytes.IndexAny(r.rest, wktSpace) == 0
			return (spaced && r.accept("EMPTY")) || r.body(kind, depth)
		}
	}
	return false
}

func (r *wktReader) body(kind shape, depth int) bool {
	var p path
	switch kind {
	case point:
		return r.accept("(") && r.position(&p) && r.accept(")")
	case lineString:
		return r.path(lineString)
	case polygon:
		return r.list(func() bool { return r.path(polygon) })
	case multiPoint: // its points may come with or without brackets
		return r.list(func() bool {
			bracketed := r.accept("(")
			return r.position(&p) && (!bracketed || r.accept(")"))
		})
	case multiLineString, multiPolygon:
		return r.list(func() bool { return r.body(kind-multiPoint+point, depth) })
	default:
		return r.list(func() bool { return r.geometry(depth + 1) })
	}
}

func (r *wktReader) list(item func() bool) bool {
	if !r.accept("(") {
		return false
	}
	for item() {
		if !r.accept(",") {
			return r.accept(")")
		}
	}
	return false
}

func (r *wktReader) path(owner shape) bool {
	var p path
	return r.list(func() bool { return r.position(&p) }) && p.validIn(owner)
}

func (r *wktReader) position(p *path) bool {
	var next position
	for i := range next {
		start := bytes.TrimLeft(r.rest, wktSpace)
		r.rest = bytes.TrimLeft(start, "0123456789+-.eE")
		number, err := strconv.ParseFloat(string(start[:len(start)-len(r.rest)]), 64)
		if err != nil {
			return false
		}
		next[i] = number
	}
	p.add(next)
	return next.onEarth()
}
