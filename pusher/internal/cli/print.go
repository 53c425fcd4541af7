package cli

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"waybill.invalid/pusher/internal/format"
)

func (a *app) printJSON[T any](value T) error {
	a.printedJSON = true
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns rows, and prints notes below them.
func (a *app) printTable(rows [][]string, notes []string) error {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			row[i] = format.Printable(cell)
		}
		text.WriteString(strings.Join(row, "\t") + "\n")
	}
	for _, note := range notes {
		text.WriteString("\n" + format.Printable(note) + "\n")
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func (a *app) printLines(lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(format.Printable(line) + "\n")
	}
	_, err := io.WriteString(a.stdout, text.String())
	return err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func count[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// plural returns a count with its noun, as in "1 table" and "2 tables".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}
