package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const (
	maxFileBytes = 1 << 20
	maxProblems  = 50
)

// Load reads the file at path. The error lists every problem, one a line.
func Load(path string, getenv func(string) string) (Config, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, fmt.Errorf("read config: %w: run `waybill init`, or name the file with --config", err)
	}
	if err != nil {
		return Config{}, fmt.Errorf("read config: %w", err)
	}
	r := reader{getenv: getenv}
	config := r.config(data)
	if len(r.problems) > 0 {
		return Config{}, r.report(path)
	}
	return config, nil
}

func readFile(path string) (data []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if data, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1)); len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d MiB: shorten it with patterns and `defaults:`", path, maxFileBytes>>20)
	}
	return data, err
}

// problem is something wrong on one line.
type problem struct {
	line int
	text string
}

// reader collects the problems of one file.
type reader struct {
	getenv   func(string) string
	problems []problem
	// variableLines are the lines that hold a variable. Whatever else is wrong there follows from that.
	variableLines []int
}

func (r *reader) refuse(line int, format string, args ...any) {
	if slices.Contains(r.variableLines, line) {
		return
	}
	r.problems = append(r.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (r *reader) report(path string) error {
	slices.SortFunc(r.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	problems := slices.Compact(r.problems) // an alias repeats its anchor's
	var lines []string
	for _, p := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, fmt.Sprintf("%s: line %d: %s", path, p.line, p.text))
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more problems", path, more))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// document is a file's top level, before its tables are read.
type document struct {
	Config
	defaults, tables *node
}

func (r *reader) config(data []byte) Config {
	root := r.parse(data)
	if root == nil {
		return Config{}
	}
	if root.kind != mapping && root.kind != null {
		r.refuse(root.line, "want settings such as `bucket: NAME` and `tables:`, with a space after each colon")
		return Config{}
	}
	r.refuseVariables("", root)
	doc := document{tables: &node{line: root.line}, defaults: &node{}}
	given := match(r, fileSettings, root)
	apply(fileSettings, &doc, given)
	if _, named := given["bucket"]; !named {
		var err error
		if name := strings.TrimSpace(r.getenv("WAYBILL_BUCKET")); name == "" {
			r.refuse(root.line, "no bucket: add `bucket: NAME`, or set WAYBILL_BUCKET")
		} else if doc.Bucket, err = parseBucket(name); err != nil {
			r.refuse(root.line, "WAYBILL_BUCKET: %v", err)
		}
	}
	doc.Tables = r.tables(doc.tables, r.defaults(doc.defaults))
	return doc.Config
}
