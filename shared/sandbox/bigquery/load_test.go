package bigquery_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
)

func (s *sandbox) compress(text string) []byte {
	var file bytes.Buffer
	w, err := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	s.check(err)
	_, err = w.Write([]byte(text))
	s.check(err)
	s.check(w.Close())
	return file.Bytes()
}

func (s *sandbox) put(name string, data []byte) string {
	s.objects.Store("gs://b/"+name, data)
	return "gs://b/" + name
}

func source(uris ...string) *client.GCSReference {
	files := client.NewGCSReference(uris...)
	files.NullMarker, files.AllowQuotedNewlines, files.PreserveASCIIControlCharacters = "~", true, true
	return files
}

func (s *sandbox) load(table string, files *client.GCSReference) (*client.JobStatus, error) {
	return s.finish(s.table(table).LoaderFrom(files).Run(s.Context()))
}

// finish polls faster than the client's Wait does.
func (s *sandbox) finish(job *client.Job, err error) (*client.JobStatus, error) {
	for err == nil {
		var status *client.JobStatus
		if status, err = job.Status(s.Context()); err == nil && status.Done() {
			return status, status.Err()
		}
		time.Sleep(time.Millisecond)
	}
	return nil, err
}

func TestLoadTakesTheWorstReading(t *testing.T) {
	s := start(t)
	s.create("t", "a STRING, b STRING")
	for text, want := range map[string]string{
		"~,\n":                         `[null,""]`,
		`"~","a""b,"`:                  `[null,"a\"b,"]`,
		"\"a\r\nb\",\"c\rd\n\"\r\n":    `["a\nb","c\nd\n"]`,
		"\n\n a ,\" b \"\n\n":          `["a"," b "]`,
		"\"\ufeffa\",\"\xe9\x00\x01\"": "[\"a\",\"\ufffd\\u0000\\u0001\"]",
		"a,b\rc,d":                     `["a","b"]; ["c","d"]`,
	} {
		_, err := s.load("t", source(s.put("f.csv.gz", s.compress(text))))
		s.check(err)
		s.want("SELECT TO_JSON_STRING([a, b]) FROM d.t ORDER BY a", want)
		s.exec("TRUNCATE TABLE d.t")
	}
}

func TestFailedLoadChangesNothing(t *testing.T) {
	s := start(t)
	s.create("t", "a STRING!, b STRING")
	whole := s.compress(strings.Repeat("a,b\n", 300_000))
	good := s.put("good.csv.gz", whole)
	for uri, message := range map[string]string{
		s.put("short.csv.gz", s.compress("a\n")):             "has 2 columns",
		s.put("null.csv.gz", s.compress("~,b\n")):            "required column",
		s.put("open.csv.gz", s.compress("a,\"b\n")):          "missing close double quote",
		s.put("after.csv.gz", s.compress("a,\"b\"c\n")):      "between close double quote",
		s.put("members.csv.gz", slices.Concat(whole, whole)): "first gzip member",
		s.put("cut.csv.gz", whole[:len(whole)-4]):            "unexpected EOF",
		s.put("plain.csv.gz", []byte("a,b\n")):               "must be gzip",
		s.put("plain.csv", []byte("a,b\n")):                  "cannot mix",
		"gs://b/absent.csv.gz":                               "Not found: URI",
		good + "#1":                                          "generation",
	} {
		_, err := s.load("t", source(good, uri))
		s.wantError(err, message)
	}
	_, err := s.load("t", client.NewGCSReference(s.put("newline.csv", []byte("a,\"b\nc\"\n"))))
	s.wantError(err, "missing close double quote")
	_, err = s.load("t", client.NewGCSReference(s.put("zero.csv", []byte("a,\x00\n"))))
	s.wantError(err, "ASCII 0")
	_, err = s.load("t", source(s.put("huge.csv", bytes.Repeat([]byte("a"), 100_000_001))))
	s.wantError(err, "row size is larger")
	s.want("SELECT COUNT(*) FROM d.t", "0")
}

func TestLoadKeepsRandomText(t *testing.T) {
	s := start(t)
	s.create("t", "text STRING, hash_ STRING")
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "é", `"`, ",", "\n", " ", "\x00", strings.Repeat("long", 50)}
	var uris []string
	for part := range 3 {
		var file strings.Builder
		for range 5000 {
			var text strings.Builder
			for range random.IntN(1 << random.IntN(10)) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			fmt.Fprintf(&file, "\"%s\",%x\n", strings.ReplaceAll(text.String(), `"`, `""`), sha256.Sum256([]byte(text.String())))
		}
		uris = append(uris, s.put(fmt.Sprint(part, ".csv.gz"), s.compress(file.String())))
	}
	status, err := s.load("t", source(uris...))
	s.check(err)
	if got, ok := status.Statistics.Details.(*client.LoadStatistics); !ok || got.OutputRows != 15_000 || got.InputFiles != 3 {
		t.Errorf("statistics = %+v, want 15000 rows from 3 files", got)
	}
	s.want("SELECT COUNTIF(TO_HEX(SHA256(text)) = hash_) FROM d.t", "15000")
}

func TestLoadDispositions(t *testing.T) {
	s := start(t)
	s.create("t", "a STRING")
	loader := s.table("t").LoaderFrom(source(s.put("f.csv", []byte("a\n"))))
	for _, step := range []struct {
		disposition client.TableWriteDisposition
		rows        string
	}{{client.WriteEmpty, "1"}, {"", "2"}, {client.WriteTruncate, "1"}} {
		loader.WriteDisposition = step.disposition
		_, err := s.finish(loader.Run(t.Context()))
		s.check(err)
		s.want("SELECT COUNT(*) FROM d.t", step.rows)
	}
	loader.WriteDisposition = client.WriteEmpty
	_, err := s.finish(loader.Run(t.Context()))
	s.wantError(err, "Already Exists")
}

func TestLoadQuotaBelongsToTheName(t *testing.T) {
	slow(t)
	s := start(t)
	files := source(s.put("f.csv", []byte("a\n")))
	for range 1500 {
		_, err := s.load("t", files)
		s.wantError(err, "Not found")
	}
	s.create("t", "a STRING")
	_, err := s.load("t", files)
	s.wantError(err, "Quota exceeded")
	s.create("u", "a STRING")
	_, err = s.load("u", files)
	s.check(err)
}
