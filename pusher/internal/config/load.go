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

	"waybill.invalid/pusher/internal/problem"
)

const (
	maxFileBytes = 1 << 20
	maxMistakes  = 50
)

// Load reads the file at path. The error lists every problem, one a line.
func Load(path string, getenv func(string) string) (Config, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, problem.Wrap(fmt.Errorf("read config: %w", err), "run `waybill init`, or name the file with --config")
	}
	if err != nil {
		return Config{}, fmt.Errorf("read config: %w", err)
	}
	r := reader{getenv: getenv}
	config := r.config(data)
	if len(r.mistakes) > 0 {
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
	data, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, problem.New(fmt.Sprintf("%s is over %d MiB", path, maxFileBytes>>20), "shorten it with patterns and `defaults:`")
	}
	return data, err
}

// mistake is something wrong on one line.
type mistake struct {
	line int
	text string
}

// reader collects the mistakes of one file.
type reader struct {
	getenv   func(string) string
	mistakes []mistake
	// variableLines are the lines that hold a variable. Whatever else is wrong there follows from that.
	variableLines []int
}

func (r *reader) refuse(line int, format string, args ...any) {
	if slices.Contains(r.variableLines, line) {
		return
	}
	r.mistakes = append(r.mistakes, mistake{line, fmt.Sprintf(format, args...)})
}

func (r *reader) report(path string) error {
	slices.SortFunc(r.mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	mistakes := slices.Compact(r.mistakes) // an alias repeats its anchor's
	var lines []string
	for _, p := range mistakes[:min(len(mistakes), maxMistakes)] {
		lines = append(lines, fmt.Sprintf("%s: line %d: %s", path, p.line, p.text))
	}
	more := len(mistakes) - maxMistakes
	if more > 0 {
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
		doc.Bucket = r.bucketFromEnvironment(root.line)
	}
	doc.Tables = r.tables(doc.tables, r.defaults(doc.defaults))
	return doc.Config
}

func (r *reader) bucketFromEnvironment(line int) string {
	name := strings.TrimSpace(r.getenv("WAYBILL_BUCKET"))
	if name == "" {
		r.refuse(line, "no bucket: add `bucket: NAME`, or set WAYBILL_BUCKET")
		return ""
	}
	bucket, err := parseBucket(name)
	if err != nil {
		r.refuse(line, "WAYBILL_BUCKET: %v", err)
	}
	return bucket
}
