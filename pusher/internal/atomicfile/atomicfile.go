// Package atomicfile writes files that no reader ever finds half-written.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"waybill.invalid/pusher/internal/problem"
)

// Write replaces path with data, or leaves it as it was. A file that is replaced keeps its permissions.
func Write(path string, data []byte) error {
	mode := fs.FileMode(0o666)
	if old, err := os.Lstat(path); err == nil {
		// A rename would put a file in the place of a link or a device.
		if !old.Mode().IsRegular() {
			return problem.New(fmt.Sprintf("%s is not a regular file", path), "choose another path")
		}
		mode = old.Mode().Perm()
	}
	draft := filepath.Join(filepath.Dir(path), ".waybill-"+rand.Text())
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Join(err, os.Remove(draft)))
	}
	return nil
}
