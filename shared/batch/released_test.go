package batch

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// releasedDocuments returns what commit 2d44ecf stored for tables of every mode, by object name.
// The upgrade test in pusher/e2e writes the file, under its -documents flag.
func releasedDocuments(t *testing.T) map[string][]byte {
	data, err := os.ReadFile("testdata/format1.txt")
	if err != nil {
		t.Fatal(err)
	}
	documents := map[string][]byte{}
	for line := range bytes.Lines(data) {
		name, document, _ := bytes.Cut(line, []byte(" "))
		documents[string(name)] = document
	}
	return documents
}

// leaves returns the JSON text of each value that is neither an object nor a list, by its path.
func leaves(t *testing.T, document []byte) map[jsontext.Pointer]string {
	found := map[jsontext.Pointer]string{}
	decoder := jsontext.NewDecoder(bytes.NewReader(document))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return found
		}
		if err != nil {
			t.Fatal(err)
		}
		// A member's value has the same path as its name, and comes after it.
		found[decoder.StackPointer()] = token.String()
	}
}

// wantWhole wants every value of a stored document to be there once it is parsed and written again.
func wantWhole[T any](t *testing.T, stored []byte, parse func([]byte) (T, error)) {
	parsed, err := parse(stored)
	if err != nil {
		t.Fatal(err)
	}
	written, err := json.Marshal(parsed)
	if err != nil {
		t.Fatal(err)
	}
	want := leaves(t, stored)
	got := leaves(t, written)
	maps.DeleteFunc(got, func(path jsontext.Pointer, _ string) bool {
		_, known := want[path]
		return !known
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-stored +parsed):\n%s", diff)
	}
}

func TestReleasedDocumentsOpenWhole(t *testing.T) {
	documents := releasedDocuments(t)
	if len(documents) < 40 {
		t.Fatalf("only %d documents, want four for each of ten targets", len(documents))
	}
	for name, stored := range documents {
		t.Run(name, func(t *testing.T) {
			ref, isManifest := ParseRef(name)
			switch {
			case isManifest:
				wantWhole(t, stored, func(data []byte) (Manifest, error) { return ParseManifest(ref, data) })
			case path.Base(name) == "heartbeat.json":
				wantWhole(t, stored, Decode[Heartbeat])
			case path.Base(name) == "progress.json":
				wantWhole(t, stored, Decode[Progress])
			default:
				wantWhole(t, stored, Decode[Receipt])
			}
		})
	}
}

func TestReleasedTablesAreJudgedAsTheyStood(t *testing.T) {
	documents := releasedDocuments(t)
	for target, want := range map[string]Condition{"marked": Idle, "dated": Idle, "streamed": Idle, "waiting": Loading, "failed": Failed} {
		beat, beatErr := Decode[Heartbeat](documents[HeartbeatName(target)])
		progress, progressErr := Decode[Progress](documents[ProgressName(target)])
		if err := errors.Join(beatErr, progressErr); err != nil {
			t.Fatal(err)
		}
		if got := Judge(beat, progress, beat.At).Condition; got != want {
			t.Errorf("%s is %q, want %q", target, got, want)
		}
	}
}
