package dbt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// sealed puts a digest of the text above it, by which a later run knows its own work.
func (f File) sealed() string {
	digest := sha256.Sum256([]byte(f.Text))
	return fmt.Sprintf("%s Written by `waybill dbt` (%x), which leaves this file alone once it is edited.\n%s",
		commentMarks[filepath.Ext(f.Name)], digest[:8], f.Text)
}

// maxFileBytes is above what 10,000 described tables need.
const maxFileBytes = 256 << 20

// stored returns the text of a file that is as Waybill wrote it, or of none. For any other, free is false.
func stored(path string) (text string, free bool, err error) {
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
	return text, File{path, text}.sealed() == whole, err
}

// Write brings dir up to date with files. It replaces or removes only what it wrote itself and no one has edited.
func Write(dir string, files []File) ([]Result, error) {
	sources := filepath.Join(dir, SourcesFile)
	if _, free, err := stored(sources); err != nil {
		return nil, err
	} else if !free {
		return nil, problem.New(fmt.Sprintf("%s was edited or is not Waybill's, so nothing was written", sources),
			"move it away, or choose another --out")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// Removal comes first: where letter case is ignored, an outdated name may be a new file's too.
	results, err := removeOutdated(dir, files)
	for i := 0; err == nil && i < len(files); i++ {
		r := Result{File: filepath.Join(dir, files[i].Name)}
		if r.Outcome, err = write(r.File, files[i]); err == nil {
			results = append(results, r)
		}
	}
	return results, err
}

func write(path string, f File) (Outcome, error) {
	switch text, free, err := stored(path); {
	case err != nil || !free:
		return Kept, err
	case text == f.Text:
		return Unchanged, nil
	default:
		return Written, atomicfile.Write(path, []byte(f.sealed()))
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
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return wanted[e.Name()] }) {
		if model, _ := filepath.Match("base_*__*.sql", entry.Name()); !model {
			continue
		}
		r := Result{filepath.Join(dir, entry.Name()), Kept}
		_, free, err := stored(r.File)
		if err == nil && free {
			r.Outcome, err = Removed, os.Remove(r.File)
		}
		if err != nil {
			return results, err
		}
		results = append(results, r)
	}
	return results, nil
}
