package torture

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"waybill.invalid/pusher/torture/oracle"
	"waybill.invalid/shared/sandbox/rig"
)

// broken starts the report of a broken promise, as opposed to a failure of the harness.
const broken = "BROKEN PROMISE: "

func (r *round) verdict(format string, args ...any) {
	r.t.Helper()
	r.t.Errorf(broken+format, args...)
	r.readAlerts()
	r.t.FailNow()
}

// query returns nothing if a table that it names does not exist.
func (r *round) query(sql string) rig.Rows {
	result, err := r.Project.Query(r.t.Context(), sql)
	if refusal, ok := errors.AsType[*googleapi.Error](err); !ok || refusal.Code != http.StatusNotFound {
		r.must(err)
	}
	return result.Rows
}

// watch has the oracle judge each table whose ledger has grown.
func (r *round) watch() {
	for _, row := range r.query("SELECT b.target, MAX(b.batch) FROM _waybill_batches AS b GROUP BY b.target") {
		t, newest := r.subject(*row[0]), *row[1]
		if newest == t.judged || *row[0] != t.name {
			continue
		}
		t.judged = newest
		if sight, ok := r.look(t); ok {
			r.work["table states judged"]++
			if err := t.history.Judge(sight); err != nil {
				r.verdict("%s after batch %s: %v", t.name, t.judged, err)
			}
		}
	}
}

// look reads a final table and its last row in the ledger in one snapshot.
func (r *round) look(t *table) (oracle.Sight, bool) {
	const claim = 7
	rows := r.query(fmt.Sprintf(`SELECT l.batch, l.replaced_by, l.taken_at, l.applied_at, l.verified_through,
  f._waybill_batch, f._waybill_deleted_at, f.%s
FROM (SELECT b.* FROM _waybill_batches AS b WHERE b.target = '%s' ORDER BY b.batch DESC LIMIT 1) AS l LEFT JOIN %[2]s AS f ON TRUE`,
		strings.ReplaceAll(t.base(), ", ", ", f."), t.name))
	if len(rows) == 0 {
		return oracle.Sight{}, false
	}
	head := rows[0]
	sight := oracle.Sight{Success: head[1] == nil, Taken: r.instant(head[2]), Applied: r.instant(head[3]), Through: r.instant(head[4])}
	for _, row := range rows {
		switch {
		case row[5] == nil:
		case row[6] == nil:
			sight.Live = append(sight.Live, t.row(row[claim:]))
		default:
			sight.Marked = append(sight.Marked, t.row(row[claim:]))
		}
	}
	t.judged = *head[0]
	r.note("  saw %s after batch %s: %d live, %d marked, through %s", t.name, t.judged, len(sight.Live), len(sight.Marked), sight.Through.Format("15:04:05.000"))
	return sight, true
}

func (r *round) instant(text *string) time.Time {
	if text == nil {
		return time.Time{}
	}
	instant, err := time.Parse("2006-01-02 15:04:05.999999-07", *text)
	r.must(err)
	return instant
}

// conclude holds every table to the word of the programs, which say that all is well.
func (r *round) conclude() {
	for _, t := range r.subjects {
		sight, found := r.look(t)
		if !found {
			r.verdict("%s: there is no final table, and no alert", t.name)
		}
		if t.lost > 0 && !t.damaged {
			r.verdict("%s: an alert says that rows were lost, but no part was damaged", t.name)
		}
		r.checkRemovals(t)
		all := strings.Join(append([]string{t.base()}, r.added(t)...), ", ")
		err := errors.Join(t.history.Conclude(sight, t.excused), r.checkReceipts(t), r.checkChangelog(t))
		if err == nil {
			err = oracle.Same(t.rowsOf(r.Select("SELECT "+all+t.copied())),
				t.rowsOf(r.Query("SELECT "+all+" FROM "+t.name+" AS f WHERE _waybill_deleted_at IS NULL")))
		}
		if err != nil {
			r.verdict("%s at the end, with no alert: %v", t.name, err)
		}
		r.work["tables recovered"]++
		r.work["marked rows at the end"] += len(sight.Marked)
	}
}

// checkChangelog wants no change logged twice.
func (r *round) checkChangelog(t *table) error {
	if !strings.Contains(t.settings, "changelog") {
		return nil
	}
	twice := r.Query(`SELECT c.commit_lsn, c.position FROM ` + t.name + changelogSuffix + ` AS c WHERE c.operation != 'gap'
GROUP BY c.committed_at, c.commit_lsn, c.position HAVING COUNT(*) > 1`)
	if len(twice) > 0 {
		return fmt.Errorf("changes are doubled in the changelog: %s", twice)
	}
	return nil
}

// checkReceipts wants each batch either proven and in the ledger once, or replaced.
func (r *round) checkReceipts(t *table) error {
	recorded := map[string]int{}
	for _, line := range r.Query("SELECT b.batch, b.manifest_id FROM _waybill_batches AS b WHERE b.replaced_by IS NULL AND b.target = '" + t.name + "'").Lines() {
		recorded[line]++
	}
	for _, name := range r.manifests(t) {
		var (
			manifest struct {
				ID     string
				Sketch json.RawMessage
			}
			receipt struct {
				Batch      int64
				State      string
				ReplacedBy int64 `json:"replaced_by"`
			}
		)
		r.must(json.Unmarshal(r.Read(name), &manifest))
		r.must(json.Unmarshal(r.Read("receipts/"+t.name+"/"+path.Base(path.Dir(name))+".json"), &receipt))
		switch times := recorded[fmt.Sprintf("%d|%s", receipt.Batch, manifest.ID)]; {
		case receipt.State == "SUCCESS" && times == 1:
			if r.work["batches verified"]++; manifest.Sketch != nil {
				r.work["batches verified with a sketch"]++
			}
		case receipt.State == "ERROR" && receipt.ReplacedBy > 0 && times == 0:
			r.work["batches replaced"]++
		default:
			return fmt.Errorf("batch %d is %s, and the ledger proves it %d times", receipt.Batch, receipt.State, times)
		}
	}
	return nil
}

func (r *round) manifests(t *table) []string { return r.List("tables/" + t.name + "/batches/") }
