package torture

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"waybill.invalid/pusher/torture/oracle"
)

type part struct {
	Name   string
	Size   int
	CRC32C uint32
}

// damage ships new rows, keeps their event back, and harms the part before it is loaded.
// Half the time the source then deletes some of them, so that only the part had them.
func (r *round) damage(t *table, kind string, harm func(manifest string, p part)) {
	r.Hold()
	defer r.Release()
	before := len(r.manifests(t))
	t.nextN += 6
	r.write(t, t.insertSQL(t.nextN-6, t.nextN-1, r.day(), fmt.Sprintf("'v%d'", r.step)))
	r.ship("push", t.name)
	manifests := r.manifests(t)
	if len(manifests) == before {
		return
	}
	var manifest struct{ Parts []part }
	name := manifests[len(manifests)-1]
	r.must(json.Unmarshal(r.Read(name), &manifest))
	if len(manifest.Parts) == 0 {
		return
	}
	r.faults[kind]++
	r.note("  %s: %s", kind, manifest.Parts[0].Name)
	t.damaged = true
	harm(name, manifest.Parts[0])
	if r.dice.IntN(2) == 0 {
		r.write(t, fmt.Sprintf("DELETE FROM %s WHERE n >= %d", t.name, t.nextN-2))
	}
}

func (r *round) deletePart(t *table) {
	r.damage(t, "part deleted", func(_ string, p part) { r.Delete(p.Name) })
}

func (r *round) corruptPart(t *table) {
	r.damage(t, "part corrupted", func(_ string, p part) {
		content := r.Read(p.Name)
		content[len(content)/2] ^= 1
		r.Write(p.Name, pick(r.dice, content, content[:len(content)/2]))
	})
}

// garbleValue changes values, and gives the manifest the part's new size and CRC32C.
// That stands for a fault in compressing or in loading, which only the checksum of the values can show.
func (r *round) garbleValue(t *table) {
	r.damage(t, "value garbled", func(name string, p part) {
		reader, err := gzip.NewReader(bytes.NewReader(r.Read(p.Name)))
		r.must(err)
		records, err := io.ReadAll(reader)
		r.must(err)
		var garbled bytes.Buffer
		writer := gzip.NewWriter(&garbled)
		_, err = writer.Write(bytes.ReplaceAll(records, []byte(`"v`), []byte(`"w`)))
		r.must(errors.Join(err, writer.Close()))
		describe := func(size int, crc uint32) []byte {
			return fmt.Appendf(nil, `%q,"size":%d,"crc32c":%d`, p.Name, size, crc)
		}

		var manifest bytes.Buffer
		r.must(json.Compact(&manifest, r.Read(name)))
		if !bytes.Contains(manifest.Bytes(), describe(p.Size, p.CRC32C)) {
			r.t.Fatalf("%s does not describe its parts as %s", name, describe(p.Size, p.CRC32C))
		}
		r.Write(p.Name, garbled.Bytes())
		r.Write(name, bytes.Replace(manifest.Bytes(), describe(p.Size, p.CRC32C),
			describe(garbled.Len(), crc32.Checksum(garbled.Bytes(), crc32.MakeTable(crc32.Castagnoli))), 1))
	})
}

func (r *round) dropTable(t *table) {
	if r.Table(t.name) == nil {
		return
	}
	r.faults["final table dropped"]++
	sight, _ := r.look(t)
	began := time.Now()
	r.Query("DROP TABLE " + t.name)
	t.removedAt = time.Now()
	t.history.Destroyed(t.removedAt)
	if len(sight.Marked) > 0 {
		t.owedAt = began
	}
}

// checkRemovals wants an alert wherever marked rows were removed, and none where nothing was.
func (r *round) checkRemovals(t *table) {
	switch {
	case t.reportedAt.Before(t.owedAt):
		r.verdict("%s: marked rows were removed from BigQuery, with no alert", t.name)
	case t.reportedAt.IsZero():
	case t.removedAt.IsZero() || t.deletes == oracle.Forget:
		r.verdict("%s: an alert says that rows were removed from BigQuery, but none that it alone had were", t.name)
	}
}
