// Package atomicfile writes files that no reader ever finds half-written.
package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"waybill.invalid/pusher/internal/problem"
)

// Write replaces path with data, or leaves it as it was. A file that is replaced keeps its permissions.
func Write(path string, data []byte) error {
	// A rename would put a file in the place of a link or a device.
	old, err := os.Lstat(path)
	if err == nil && !old.Mode().IsRegular() {
		return problem.New(path+" is not a regular file", "choose another path")
	}
	// A draft made in the file's own directory inherits that directory's group and ACL.
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
