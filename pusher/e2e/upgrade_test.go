package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

// firstRelease wrote bucket format 1.
const firstRelease = "2d44ecf"

var documentsFile = flag.String("documents", "", "write what the release has stored to this file, as in shared/batch/testdata")

// keepDocuments writes each target's heartbeat, progress, and newest manifest and receipt, one to a line.
func keepDocuments(t *testing.T, r *rig.Rig, file string) {
	newest := map[string]string{}
	for _, name := range r.List("") {
		if strings.HasSuffix(name, ".json") {
			newest[regexp.MustCompile(`\d{12}`).ReplaceAllString(name, "")] = name
		}
	}
	var lines bytes.Buffer
	for _, name := range slices.Sorted(maps.Values(newest)) {
		lines.WriteString(name + " ")
		if err := json.Compact(&lines, r.Read(name)); err != nil {
			t.Fatal(err)
		}
		lines.WriteString("\n")
	}
	if err := os.WriteFile(file, lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestUpgradeLosesNothingAndShipsNothingAgain(t *testing.T) {
	tables := map[string]string{
		"marked":   "cursor: day",
		"applied":  "deletes: apply, exclude: secret, where: id > 1, computed: {loud: upper(v)}",
		"keyless":  "key: [], cursor: day",
		"dated":    "mode: snapshot, history: true",
		"streamed": "mode: cdc, changelog: true",
		"waiting":  "",
		"failed":   "",
	}
	var sql, config strings.Builder
	config.WriteString("tables:\n  viewed: {}\n  queried: {query: 'SELECT id, v FROM marked'}\n")
	for name, settings := range tables {
		fmt.Fprintf(&sql, `CREATE TABLE %s (id int PRIMARY KEY, day date, v text%s);
			INSERT INTO %[1]s (id, day, v) SELECT i, '2024-01-01'::date + i, 'first' FROM generate_series(1, 200) AS i;`,
			name, map[string]string{"applied": ", secret text"}[name])
		fmt.Fprintf(&config, "  %s: {%s}\n", name, settings)
	}
	r := captured(t, sql.String()+"CREATE VIEW viewed AS TABLE marked", config.String(), rig.Release(firstRelease), rig.OwnPostgres())
	change := func(id int) {
		for name := range tables {
			r.Exec(fmt.Sprintf(`DELETE FROM %s WHERE id = %d; INSERT INTO %[1]s (id, v) VALUES (1000 + %[2]d, 'new')`, name, id))
		}
	}
	change(10)
	r.Push()

	change(20)
	r.Push("marked", "applied", "keyless", "dated", "viewed", "queried")
	r.InjectJob(faults.JobRule{Match: "_apply", Reason: "accessDenied", Message: "Access Denied", Times: faults.Always})
	wantExit(t, r.Run("push", "--wait", "failed"), 1, "Access Denied")
	r.Settle()
	r.Heal()
	r.Hold()
	wantExit(t, r.Run("push", "waiting"), 0)
	shipped := map[string]int64{}
	for _, target := range []string{"marked", "applied", "keyless", "dated", "viewed", "queried", "waiting", "failed"} {
		shipped[target] = batches(r, target)
	}

	if *documentsFile != "" {
		keepDocuments(t, r, *documentsFile)
	}
	r.UpgradeFunctions()
	r.Release()
	r.UpgradePusher()
	wantExit(t, r.Run("retry", "--wait", "failed"), 0)
	r.Push()
	for target, before := range shipped {
		if now := batches(r, target); now != before {
			t.Errorf("the upgrade shipped %d batches of %s", now-before, target)
		}
		wantVerdict(t, receipt(t, r, target, before), batch.Success)
	}
	wantStreamed(t, r, "streamed")

	change(30)
	r.Push()
	for _, name := range []string{"marked", "keyless", "streamed", "waiting", "failed"} {
		wantSame(t, r, name, "id, day, v")
		r.Want("SELECT id FROM "+name+" AS f WHERE _waybill_deleted_at IS NOT NULL ORDER BY id", "10", "20", "30")
	}
	if m := manifest(t, r, "marked", batches(r, "marked")); m.ShippedRows > 5 {
		t.Errorf("two changes shipped %d records", m.ShippedRows)
	}
	r.Want("SELECT operation, COUNT(*) FROM streamed__changelog GROUP BY operation ORDER BY operation", "delete|3", "insert|3")
	r.Want("SELECT COUNT(*) FROM dated__history WHERE _waybill_valid_to IS NULL", "200")
	r.Sweep()
	wantExit(t, r.Run("status"), 0)
	wantExit(t, r.Run("audit"), 0)
}
