package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// Version is the format of everything in the bucket.
const Version = 1

// Limits on what the bucket holds.
const (
	MaxDocumentBytes = 8 << 20
	MaxWindows       = 5000
	// MaxBatch lets a batch's number and a position within it share an INT64.
	MaxBatch = 1<<31 - 1
	// maxPartBytes is BigQuery's limit on a gzip file.
	maxPartBytes = 4 << 30
)

// ErrTooNew is a document written by a later release.
var ErrTooNew = errors.New("written by a newer Waybill")

var token = regexp.MustCompile(`^[A-Za-z0-9]{1,64}$`)

// Decode reads any of the bucket's documents. The version is read on its own
// because a newer release may have changed the shape of any other field.
func Decode[T any](data []byte) (T, error) {
	var document T
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return document, fmt.Errorf("not valid JSON with a version: %w", err)
	}
	if head.Version > Version {
		return document, fmt.Errorf("format version %d is newer than %d: %w: upgrade the functions first, then the pusher", head.Version, Version, ErrTooNew)
	}
	if head.Version < 1 {
		return document, errors.New("no format version")
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return document, fmt.Errorf("malformed JSON: %w", err)
	}
	return document, nil
}

// ParseManifest decodes and validates the manifest found at ref.
func ParseManifest(ref Ref, data []byte) (Manifest, error) {
	if err := checkLengths(data); err != nil {
		return Manifest{}, err
	}
	m, err := Decode[Manifest](data)
	if err != nil {
		return Manifest{}, err
	}
	if m.Target != ref.Target || m.Batch != ref.Batch {
		return Manifest{}, fmt.Errorf("says batch %d of %.80q, but is stored as batch %d of %q", m.Batch, m.Target, ref.Batch, ref.Target)
	}
	if err := m.Validate(); err != nil {
		return Manifest{}, err
	}
	return m, nil
}

// checkLengths counts a manifest's lists without building them, since a few
// bytes of JSON can stand for an element that takes hundreds in memory.
func checkLengths(data []byte) error {
	lengths, err := Decode[struct {
		Windows, Reach, Parts longest
		Changes               struct{ Spans longest }
		Schema, Origin        struct{ Columns longest }
	}](data)
	switch {
	case err != nil:
		return err
	case max(lengths.Windows, lengths.Reach, lengths.Changes.Spans) > MaxWindows:
		return fmt.Errorf("more than %d windows", MaxWindows)
	case lengths.Parts > record.MaxParts:
		return fmt.Errorf("more than %d parts", record.MaxParts)
	case lengths.Schema.Columns > schema.MaxColumns || lengths.Origin.Columns > 2*schema.MaxColumns:
		return fmt.Errorf("more than %d columns", schema.MaxColumns)
	default:
		return nil
	}
}

// longest is a list's length. If its key is repeated, it is the greatest, since decoding would build each.
type longest int

func (n *longest) UnmarshalJSON(data []byte) error {
	var list []struct{}
	err := json.Unmarshal(data, &list)
	*n = max(*n, longest(len(list)))
	return err
}

// Validate refuses a manifest that is inconsistent or reaches outside its table.
func (m Manifest) Validate() error {
	switch {
	case !token.MatchString(m.ID) || !token.MatchString(m.Lineage):
		return errors.New("id and lineage must be 1 to 64 letters and digits")
	case m.Deletes != Mark && m.Deletes != Apply:
		return fmt.Errorf("deletes is %.20q, want mark or apply", m.Deletes)
	case m.Replaces < 0 || m.Replaces > m.Batch:
		return fmt.Errorf("batch %d cannot replace batch %d", m.Batch, m.Replaces)
	case m.TakenAt.Year() < 2000:
		return errors.New("taken_at is missing")
	case m.History != nil && m.History.Retention < 0:
		return errors.New("the history's retention is negative")
	}
	if err := m.Table.Validate(); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	if err := m.validateWindows(); err != nil {
		return err
	}
	if m.Changes != nil && m.Changes.Unsent != nil {
		if err := m.Changes.Unsent.validate(m.Table); err != nil {
			return err
		}
	}
	if err := m.validateSketch(); err != nil {
		return err
	}
	return m.validateParts()
}

func (m Manifest) validateWindows() error {
	if len(m.Windows) > MaxWindows || len(m.ExtraScanSpans) > MaxWindows {
		return fmt.Errorf("more than %d windows", MaxWindows)
	}
	axis := m.Table.Axis()
	spans := slices.Concat(m.Windows.Spans(), m.ExtraScanSpans)
	if c := m.Changes; c != nil {
		misplaced := func(n int64) bool { return n < 1 || n > math.MaxUint32 }
		if len(c.Spans) > MaxWindows || len(c.Truncations) > MaxTruncations || slices.ContainsFunc(c.Truncations, misplaced) {
			return fmt.Errorf("changes: more than %d spans or %d truncations, or one out of range", MaxWindows, MaxTruncations)
		}
		spans = append(spans, c.Spans...)
	}
	for _, s := range spans {
		if !s.validOn(axis) {
			return errors.New("a window has bounds that its cursor cannot hold")
		}
	}
	values := m.Windows
	if m.Table.Cursor != "" {
		if len(values) == 0 || !values[0].Null {
			return errors.New("the first window is not that of NULL")
		}
		values = values[1:]
	}
	next := Lowest
	for _, w := range values {
		if w.Null || w.From != next {
			return errors.New("windows overlap or leave a gap")
		}
		next = w.To
	}
	if next != Highest {
		return errors.New("windows do not cover the table")
	}
	for _, w := range m.Windows {
		known := slices.Contains([]Content{"", AddedRows, ChangedRows, ListedKeys, SketchedKeys, AllRows}, w.Content)
		if !known || w.Rows < 0 || (w.Content != "" && (w.Pending != "" || w.CountStale)) {
			return fmt.Errorf("window %s cannot be verified as it is described", w.Describe(axis))
		}
	}
	return nil
}

func (m Manifest) validateSketch() error {
	if sketched := slices.ContainsFunc(m.Windows, func(w Window) bool { return w.Content == SketchedKeys }); sketched != (m.Sketch != nil) {
		return errors.New("a sketch and a sketched window must come together")
	}
	if m.Sketch == nil {
		return nil
	}
	if !m.Table.Sketchable() {
		return errors.New("a sketch needs a key of integers, dates or text")
	}
	return m.Sketch.Validate()
}

func (m Manifest) validateParts() error {
	if len(m.Parts) > record.MaxParts {
		return fmt.Errorf("%d parts, but one load takes %d", len(m.Parts), record.MaxParts)
	}
	names := map[string]bool{}
	tags := map[int64]bool{}
	for _, p := range m.Parts {
		batch, ok := ParsePart(m.Target, p.Name)
		switch {
		case !ok || batch != m.Batch:
			return fmt.Errorf("part %.200q is outside this batch's own objects in %s", p.Name, PartsPrefix(m.Target))
		case names[p.Name] || tags[p.Tag] || p.Tag/record.MaxParts != m.Batch:
			return fmt.Errorf("part %s lacks a name and a tag of its own", p.Name)
		case p.Size < 1 || p.Size > maxPartBytes || p.Records < 1 || p.Records > maxPartBytes:
			return fmt.Errorf("part %s is empty or over %d bytes", p.Name, maxPartBytes)
		}
		names[p.Name] = true
		tags[p.Tag] = true
	}
	return nil
}

// CheckCounts refuses a manifest whose totals are not those of its windows and parts.
// It is apart from Validate because such a batch's parts can still be salvaged.
func (m Manifest) CheckCounts() error {
	if rows := m.Windows.Shipped().Rows(); rows != m.SourceRows {
		return fmt.Errorf("wrong count: source_rows is %d, but the shipped windows count %d rows", m.SourceRows, rows)
	}
	if records := m.Records(); records != m.ShippedRows {
		return fmt.Errorf("wrong count: shipped_rows is %d, but the parts count %d records", m.ShippedRows, records)
	}
	return nil
}
