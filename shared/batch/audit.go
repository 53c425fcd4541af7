package batch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"waybill.invalid/shared/schema"
)

// Limits on one audit, which keep its answer within MaxDocumentBytes.
const (
	MaxAuditWindows = 500
	// SampleKeys is how many keys an answer names for each window and kind of damage.
	SampleKeys = 3
	// SampleLength is the number of characters at which such a key is cut off.
	SampleLength = 120
)

// AllVersions is how many versions there are.
const AllVersions = 1 << 32

var auditName = regexp.MustCompile(`^` + TablesPrefix + `([^/]+)/audits/([A-Za-z0-9]{1,64})\.request\.json$`)

// AuditRef names one audit of one table.
type AuditRef struct{ Target, ID string }

// Request returns the name of the audit.
func (r AuditRef) Request() string { return AuditsPrefix(r.Target) + r.ID + ".request.json" }

// Answer returns the name of the loader's answer.
func (r AuditRef) Answer() string { return AnswersPrefix(r.Target) + r.ID + ".answer.json" }

// AuditsPrefix starts the names of a table's audits.
func AuditsPrefix(target string) string { return TablesPrefix + target + "/audits/" }

// AnswersPrefix starts the names of the answers to them.
func AnswersPrefix(target string) string { return ReceiptsPrefix + target + "/audits/" }

// ParseAuditRef returns the audit that has this name.
func ParseAuditRef(object string) (AuditRef, bool) {
	match := auditName.FindStringSubmatch(object)
	if match == nil || schema.CheckTarget(match[1]) != nil {
		return AuditRef{}, false
	}
	return AuditRef{match[1], match[2]}, true
}

// Audit asks the loader to compare some windows of a final table with the
// source's rows, which are in its parts. Without parts or a hold, the windows are only counted.
type Audit struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Lineage string `json:"lineage"`
	Target  string `json:"target"`
	// Batch is the applied batch whose windows these are. The parts are named after it.
	Batch   int64         `json:"batch"`
	Table   schema.Table  `json:"schema"`
	Parts   []Part        `json:"parts,omitempty"`
	Windows []AuditWindow `json:"windows"`

	// Before, if set, is the position below which unpushed rows are counted apart.
	Before *int64 `json:"before,omitempty,string"`
	// Unversioned says that the stored rows do not have their source's versions.
	Unversioned bool `json:"unversioned,omitempty"`
	// IgnoreLater leaves out the stored rows that a batch after Batch has written.
	IgnoreLater bool `json:"ignore_later,omitempty"`
	// Hold compares nothing, but sets the stored rows' fingerprints aside for the audit whose Held is this ID.
	Hold bool   `json:"hold,omitempty"`
	Held string `json:"held,omitempty"`
	// Totals asks for the whole table's counts as well.
	Totals bool `json:"totals,omitempty"`
}

// AuditWindow is a window, with what the pusher can prove of its changes since its batch.
type AuditWindow struct {
	Span
	// A row may be newer than the batch if its version is among the Recent ones from Since on, modulo 2^32.
	Since  uint32 `json:"since,omitempty"`
	Recent int64  `json:"recent,omitempty"`
	// Kept says that no row has left the window, and Closed that no key has entered it.
	Kept   bool `json:"kept,omitempty"`
	Closed bool `json:"closed,omitempty"`
}

// Spans returns each window's span.
func (a Audit) Spans() []Span {
	spans := make([]Span, len(a.Windows))
	for i, w := range a.Windows {
		spans[i] = w.Span
	}
	return spans
}

// ParseAudit decodes and validates the audit found at ref.
func ParseAudit(ref AuditRef, data []byte) (Audit, error) {
	if err := checkLengths(data); err != nil {
		return Audit{}, err
	}
	a, err := Decode[Audit](data)
	if err != nil {
		return Audit{}, err
	}
	return a, a.Validate(ref)
}

// Validate refuses an audit, found at ref, that is inconsistent or reaches outside its table.
func (a Audit) Validate(ref AuditRef) error {
	switch {
	case a.Target != ref.Target || a.ID != ref.ID:
		return fmt.Errorf("says audit %.80q of %.80q, but is stored as audit %q of %q", a.ID, a.Target, ref.ID, ref.Target)
	case !token.MatchString(a.ID) || !token.MatchString(a.Lineage) || (a.Held != "" && !token.MatchString(a.Held)):
		return errors.New("id, lineage and held must be 1 to 64 letters and digits")
	case a.Batch < 1 || a.Batch > MaxBatch:
		return fmt.Errorf("batches are numbered from 1 to %d", MaxBatch)
	case len(a.Windows) == 0 || len(a.Windows) > MaxAuditWindows:
		return fmt.Errorf("%d windows, want 1 to %d", len(a.Windows), MaxAuditWindows)
	}
	if err := a.Table.Validate(); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	axis := a.Table.Axis()
	spans := a.Spans()
	if a.Before != nil && !axis.Holds(*a.Before) {
		return errors.New("before is a bound that the cursor cannot hold")
	}
	for i, w := range a.Windows {
		if !w.validOn(axis) || w.Recent < 0 || w.Recent > AllVersions || slices.ContainsFunc(spans[:i], w.Overlaps) {
			return fmt.Errorf("window %d overlaps another, or has bounds or versions out of range", i+1)
		}
	}
	return Manifest{Target: a.Target, Batch: a.Batch, Parts: a.Parts}.validateParts()
}
