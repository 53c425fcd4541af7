package encode

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
)

// Shapes are checked as they are read, and never built. A general decoder such as go-geom's allocates
// whatever a count asks for, recurses without limit, and drops the SRID of a multipoint's members.

const (
	wgs84           = 4326
	sridFlag        = 0x20000000 // in the type word of PostGIS's extended WKB
	maxShapeNesting = 32
)

// shape is a geometry's type, numbered as in WKB.
type shape uint32

const (
	point shape = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

// position is a longitude and a latitude.
type position [2]float64

func (p position) onEarth() bool { return math.Abs(p[0]) <= 180 && math.Abs(p[1]) <= 90 }

// path gathers what decides whether BigQuery takes a list of positions.
type path struct {
	first, last position
	length      int
}

func (p *path) add(next position) {
	if p.length == 0 {
		p.first = next
	}
	p.last = next
	p.length++
}

// validIn reports whether the path is a line of a lineString, or a ring of a polygon.
func (p *path) validIn(owner shape) bool {
	if owner == polygon {
		return p.length >= 4 && p.first == p.last
	}
	return p.length != 1
}

// fitGeography gives WKT or plain WKB in hex, and NULL for any other text and
// for shapes that are not straight-edged, two-dimensional and in WGS 84.
func fitGeography(s *scratch, text []byte) ([]byte, verdict) {
	if !bytes.HasPrefix(text, []byte("0")) {
		return fitWKT(text)
	}
	raw, err := hex.AppendDecode(s.element[:0], text)
	if err != nil {
		return nil, altered
	}
	s.element = raw
	reader := wkbReader{rest: raw, out: s.value[:0]}
	valid := reader.geometry(collection, 0) && !reader.short && len(reader.rest) == 0
	s.value = reader.out
	if !valid {
		return nil, altered
	}
	return s.value, fits
}

// wkbReader checks extended WKB and writes it again as plain WKB, in hex.
type wkbReader struct {
	rest, out []byte
	order     binary.ByteOrder
	short     bool
}

var zeros [8]byte

func (r *wkbReader) take(n int) []byte {
	if len(r.rest) < n {
		r.short = true
		return zeros[:n]
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *wkbReader) copyOut(n int) []byte {
	taken := r.take(n)
	r.out = hex.AppendEncode(r.out, taken)
	return taken
}

// geometry reads one shape of the wanted type; collection stands for any.
func (r *wkbReader) geometry(want shape, depth int) bool {
	kind, ok := r.header()
	if !ok || depth > maxShapeNesting || (want != collection && kind != want) {
		return false
	}
	switch kind {
	case point:
		return r.position().onEarth()
	case lineString:
		return r.path(lineString)
	case polygon:
		return r.each(func() bool { return r.path(polygon) })
	case multiPoint, multiLineString, multiPolygon:
		return r.each(func() bool { return r.geometry(kind-multiPoint+point, depth+1) })
	case collection:
		return r.each(func() bool { return r.geometry(collection, depth+1) })
	default: // curves, and the flags for Z and M
		return false
	}
}

func (r *wkbReader) header() (shape, bool) {
	switch r.copyOut(1)[0] {
	case 0:
		r.order = binary.BigEndian
	case 1:
		r.order = binary.LittleEndian
	default:
		return 0, false
	}
	word := r.take(4)
	kind := r.order.Uint32(word)
	if r.short || (kind&sridFlag != 0 && r.order.Uint32(r.take(4)) != wgs84) {
		return 0, false
	}
	kind &^= sridFlag
	r.order.PutUint32(word, kind)
	r.out = hex.AppendEncode(r.out, word)
	return shape(kind), true
}

// each reads a count and that many items.
func (r *wkbReader) each(item func() bool) bool {
	for range r.order.Uint32(r.copyOut(4)) {
		if !item() || r.short {
			return false
		}
	}
	return true
}

func (r *wkbReader) position() position {
	return position{math.Float64frombits(r.order.Uint64(r.copyOut(8))), math.Float64frombits(r.order.Uint64(r.copyOut(8)))}
}

func (r *wkbReader) path(owner shape) bool {
	var p path
	return r.each(func() bool {
		p.add(r.position())
		return p.last.onEarth()
	}) && p.validIn(owner)
}
