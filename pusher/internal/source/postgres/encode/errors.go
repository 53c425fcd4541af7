package encode

import (
	"errors"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/record"
)

// maxKeyChars bounds how much of a key's value an error shows.
const maxKeyChars = 100

var (
	// ErrTooLarge is the cause when a record would exceed record.MaxBytes.
	ErrTooLarge = problem.New(fmt.Sprintf("the row exceeds BigQuery's limit of %d MB", record.MaxBytes/1_000_000),
		"list the column under `exclude:`, or leave the row out with `where:`")
	// ErrUnfit is the cause when a value that may not be altered does not fit.
	ErrUnfit = errors.New("the value does not fit")
	// ErrEncoding is the cause when text is not UTF-8.
	ErrEncoding = problem.New("the text is not valid UTF-8", "correct it in the source, or list the column under `exclude:`")
	// ErrMalformed is the cause when a field is not what its type would send.
	ErrMalformed = problem.New("the value is not of the column's type", "if the table was altered meanwhile, push again")
)

func unfitError(column *Column) error {
	asString := fmt.Sprintf("`types: {%s: STRING}`", column.Name)
	cause := fmt.Errorf("%w %s", ErrUnfit, column.Codec.Type)
	if column.Key {
		return problem.Wrap(fmt.Errorf("%w, and a key is never altered", cause), "set "+asString)
	}
	return problem.Wrap(cause, "set `unfit: keep` or "+asString)
}

// rowError names a column and the row's key, and shows no other value.
func rowError(columns []Column, fields [][]byte, culprit int, cause error) error {
	var key []string
	for i, column := range columns {
		if column.Key {
			key = append(key, column.Name+"="+showKey(column.Codec, fields[i]))
		}
	}
	if key == nil {
		return fmt.Errorf("column %s: %w", columns[culprit].Name, cause)
	}
	return fmt.Errorf("column %s of the row with %s: %w", columns[culprit].Name, strings.Join(key, ", "), cause)
}

func showKey(codec Codec, field []byte) string {
	if field == nil {
		return "NULL"
	}
	text, err := codec.text(&scratch{}, field)
	if err != nil {
		return "(unreadable)"
	}
	return fmt.Sprintf("%.*q", maxKeyChars, text)
}

// largest returns the index of the longest field.
func largest(fields [][]byte) (index int) {
	for i, field := range fields {
		if len(field) > len(fields[index]) {
			index = i
		}
	}
	return index
}
