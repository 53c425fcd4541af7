package translate

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"waybill.invalid/shared/sandbox/bigquery/internal/value"
)

// patterns saves compiling a pattern for every row.
var patterns sync.Map

func compiled(pattern string) (*regexp.Regexp, error) {
	known, found := patterns.Load(pattern)
	if found {
		return known.(*regexp.Regexp), nil
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("cannot parse regular expression: %w", err)
	}
	patterns.Store(pattern, expression)
	return expression, nil
}

func regexpExtract(args []value.Value, out *value.Value) error {
	expression, err := compiled(string(args[1].Bytes))
	if err != nil {
		return err
	}
	group := expression.NumSubexp()
	if group > 1 {
		return errors.New("regular expressions passed into extraction functions must not have more than 1 capturing group")
	}
	match := expression.FindSubmatchIndex(args[0].Bytes)
	if match == nil || match[2*group] < 0 {
		out.Null = true
		return nil
	}
	out.Bytes = append(out.Bytes, args[0].Bytes[match[2*group]:match[2*group+1]]...)
	return nil
}
