package cli

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"waybill.invalid/pusher/internal/format"
)

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns rows, and prints notes below them.
func printTable(w io.Writer, rows [][]string, notes []string) error {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		text.WriteString(strings.Join(row, "\t") + "\n")
	}
	for _, note := range notes {
		text.WriteString("\n" + printable(note) + "\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func printable(text string) string { return format.Printable(text) }

func count[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func size(bytes int64) string { return format.Size(bytes) }
