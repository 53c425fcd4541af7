// Package report writes one HTML page about the tables, for an operator or an auditor.
//
// The page has no script and refers to nothing outside itself. All text from
// the bucket passes through html/template.
package report

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Report is what a page is made from.
type Report struct {
	Bucket string
	At     time.Time
	Tables []Table
}

// Table is a table with its latest batches, the newest first.
type Table struct {
	status.Table
	Batches []Batch
	// Newest is the manifest of the newest batch, or nil if that cannot be read.
	Newest *batch.Manifest
}

// Batch is the evidence for one batch.
type Batch struct {
	batch.Receipt
	// Contents is nil if the manifest cannot be used, and Error says why.
	Contents *Contents
	Error    string
}

// Contents is what the page needs of a manifest.
type Contents struct {
	Parts int
	// Checksum adds up the parts' checksums.
	Checksum uint64
	Written  []batch.Span
}

// DefaultDepth returns how many batches of each table keep a page quick to make and to open.
func DefaultDepth(tables int) int {
	const inAll, least, most = 6000, 5, 200
	return min(most, max(least, inAll/max(1, tables)))
}

// Gather reads the manifests of the tables' histories.
func Gather(ctx context.Context, bucket *store.Bucket, tables []status.Table, histories [][]batch.Receipt) (Report, error) {
	type place struct {
		table *Table
		batch *Batch
	}
	var places []place
	r := Report{Bucket: bucket.Name(), At: time.Now(), Tables: make([]Table, len(tables))}
	for i := range tables {
		t := &r.Tables[i]
		t.Table = tables[i]
		t.Batches = make([]Batch, len(histories[i]))
		for j, receipt := range histories[i] {
			t.Batches[j].Receipt = receipt
			places = append(places, place{t, &t.Batches[j]})
		}
	}
	return r, status.Each(ctx, len(places), func(i int) {
		t := places[i].table
		b := places[i].batch
		m, err := t.Manifest(ctx, bucket, b.Batch)
		if err != nil {
			b.Error = err.Error()
			return
		}
		if b.ManifestID != "" && b.ManifestID != m.ID {
			b.Error = fmt.Sprintf("the receipt is for manifest %s, but the bucket now holds %s", b.ManifestID, m.ID)
			return
		}
		b.Contents = &Contents{Parts: len(m.Parts), Written: m.Written()}
		for _, p := range m.Parts {
			b.Contents.Checksum += p.Checksum
		}
		if m.Batch == t.Last {
			t.Newest = &m
		}
	})
}

//go:embed page.html
var pageText string

//go:embed page.css
var style string

// HTML returns the page.
func (r Report) HTML() ([]byte, error) {
	page, err := template.New("page").Funcs(template.FuncMap{
		"grouped": humanize.Comma, "size": format.Size, "duration": format.Duration, "time": minute, "second": second,
		"text": format.Printable, "phrases": phrases, "remark": status.Remark, "tone": tone, "conditionTone": conditionTone,
		"style": func() template.CSS { return template.CSS(style) }, //nolint:gosec // the stylesheet is part of the program
	}).Parse(pageText)
	if err != nil {
		return nil, fmt.Errorf("parse the report's template: %w", err)
	}
	var html bytes.Buffer
	if err := page.Execute(&html, r.view()); err != nil {
		return nil, fmt.Errorf("render the report: %w", err)
	}
	return html.Bytes(), nil
}

// phrase is some words of advice, and the command in backticks that follows them, if any.
type phrase struct{ Words, Command string }

func phrases(advice string) []phrase {
	var all []phrase
	for advice != "" {
		var p phrase
		p.Words, advice, _ = strings.Cut(advice, "`")
		p.Command, advice, _ = strings.Cut(advice, "`")
		all = append(all, p)
	}
	return all
}

func minute(t time.Time) string { return formatTime(t, "2006-01-02 15:04") }

func second(t time.Time) string { return formatTime(t, time.DateTime) }

func formatTime(t time.Time, layout string) string {
	if t.IsZero() {
		return format.None
	}
	return t.UTC().Format(layout)
}
