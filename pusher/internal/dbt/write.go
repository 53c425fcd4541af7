package dbt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"waybill.invalid/pusher/internal/atomicfile"
	"waybill.invalid/pusher/internal/problem"
)

// Outcome is what became of a file.
type Outcome string

// A file is Kept if a person has written or edited it, and Removed if its table is no longer copied.
const (
	Written   Outcome = "written"
	Unchanged Outcome = "unchanged"
	Kept      Outcome = "kept"
	Removed   Outcome = "removed"
)

// Result is one file's outcome.
type Result struct {
	File    string  `json:"file"`
	Outcome Outcome `json:"result"`
}

var commentMarks = map[string]string{".sql": "--", ".yml": "#"}

// withDigest puts a digest of the text above it, by which a later run knows its own work.
func (f File) withDigest() string {
	digest := sha256.Sum256([]byte(f.Text))
	return fmt.Sprintf("%s Written by `waybill dbt` (%x), which leaves this file alone once it is edited.\n%s",
		commentMarks[filepath.Ext(f.Name)], digest[:8], f.Text)
}

// maxFileBytes is above what 10,000 described tables need.
const maxFileBytes = 256 << 20

// readOwn returns a file's text. Ours is true if the file is missing, or is as Waybill wrote it.
func readOwn(path string) (text string, ours bool, err error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", true, nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return "", false, err
	}
	data, err := os.ReadFile(path)
	// Git may have changed the line endings.
	whole := strings.ReplaceAll(string(data), "\r\n", "\n")
	_, text, _ = strings.Cut(whole, "\n")
	return text, File{path, text}.withDigest() == whole, err
}

// Write brings dir up to date with files. It replaces or removes only what it wrote itself and no one has edited.
func Write(dir string, files []File) ([]Result, error) {
	sources := filepath.Join(dir, SourcesFile)
	_, ours, err := readOwn(sources)
	if err != nil {
		return nil, err
	}
	if !ours {
		return nil, problem.New(sources+" was edited or is not Waybill's, so nothing was written",
			"move it away, or choose another --out")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// Removal comes first: where letter case is ignored, an outdated name may be a new file's too.
	results, err := removeOutdated(dir, files)
	if err != nil {
		return results, err
	}
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		outcome, err := write(path, f)
		if err != nil {
			return results, err
		}
		results = append(results, Result{path, outcome})
	}
	return results, nil
}

func write(path string, f File) (Outcome, error) {
	text, ours, err := readOwn(path)
	switch {
	case err != nil || !ours:
		return Kept, err
	case text == f.Text:
		return Unchanged, nil
	default:
		return Written, atomicfile.Write(path, []byte(f.withDigest()))
	}
}

// removeOutdated deletes the models whose source is gone, as they would stop dbt from parsing the project.
func removeOutdated(dir string, files []File) ([]Result, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, f := range files {
		wanted[f.Name] = true
	}
	var results []Result
	for _, entry := range entries {
		isModel, _ := filepath.Match("base_*__*.sql", entry.Name()) // the pattern is well formed
		if !isModel || wanted[entry.Name()] {
			continue
		}
		r := Result{filepath.Join(dir, entry.Name()), Kept}
		_, ours, err := readOwn(r.File)
		if err == nil && ours {
			r.Outcome = Removed
			err = os.Remove(r.File)
		}
		if err != nil {
			return results, err
		}
		results = append(results, r)
	}
	return results, nil
}
