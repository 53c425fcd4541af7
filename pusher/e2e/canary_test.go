package e2e

import (
	"net/http"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/check/canary"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

const besideCanary = `CREATE TABLE t (id int PRIMARY KEY)`

func TestCanaryPassesAndLeavesNothingToGoStale(t *testing.T) {
	r := setUp(t, besideCanary, `tables: {'*.*': {}}`)
	target := canary.Target(r.Env.Bucket)
	result := r.Run("check", "--cloud")
	wantExit(t, result, 0, "refused with 412", "no second merge", "MiB a batch", "cannot tell", target)
	t.Log(result.Stdout)

	r.Want("SELECT id, words FROM "+target+" WHERE id < 4 ORDER BY id", "1|plain", "2|updated")
	r.Want("SELECT COUNT(*) FROM "+target+` WHERE words IN ('', '~', '\r', 'one\r\ntwo', '  edges  ', '\ufeffmark')`, "6")
	r.Want("SELECT `bytes` FROM "+target+" WHERE `bytes` IS NOT NULL ORDER BY id", "", "AP8NCg==")
	r.Want("SELECT `float` FROM "+target+" WHERE `float` IS NOT NULL ORDER BY id LIMIT 3", "NaN", "+Inf", "-Inf")
	wantRows(t, "objects", r.List(batch.TablesPrefix), nil)
	wantRows(t, "relations", r.Select("SELECT relname FROM pg_stat_user_tables").Lines(), []string{"t"})

	// It starts afresh, even if its table was dropped as the output allows.
	r.Query("DROP TABLE " + target)
	wantExit(t, r.Run("check", "--cloud", "--json"), 0, `"detail": "4 rows verified"`)
	wantExit(t, r.Run("check", "--cloud"), 0, "The pipeline works")
}

func TestCanaryWithoutAFunctionSaysSoAndStaysPaused(t *testing.T) {
	r := setUp(t, besideCanary, `tables: {'*.*': {}}`)
	r.Push()
	r.Drop()
	wantExit(t, r.Run("check", "--cloud", "--timeout", "5s"), 1, "the event reaches the function: no answer", "The trigger or the loader is missing")

	beat := document[batch.Heartbeat](t, r, batch.HeartbeatName(canary.Target(r.Env.Bucket)))
	if health := batch.Judge(beat, batch.Progress{}, beat.At.AddDate(1, 0, 0)); health.Bad() || health.Overdue {
		t.Errorf("a year later the canary is %+v", health)
	}
	// So it is if the run is killed before it can pause the table.
	beat.Paused = false
	if health := batch.Judge(beat, batch.Progress{}, beat.At.AddDate(1, 0, 0)); health.Bad() || health.Overdue {
		t.Errorf("a year later the unpaused canary is %+v", health)
	}
	if status := r.Run("status"); status.Code != 0 || strings.Contains(status.Stdout, "canary") {
		t.Errorf("status: %s", status)
	}
	wantExit(t, r.Run("push"), 0)
	r.Release()
	wantExit(t, r.Run("check", "--cloud", "--timeout", "30s"), 0)
}

func TestCanaryNamesTheStepThatFails(t *testing.T) {
	r := setUp(t, besideCanary, `tables: [t]`)
	r.Inject(faults.Rule{Service: faults.Storage, Method: http.MethodPost, Effect: faults.Refuse, Status: http.StatusForbidden, Times: faults.Always})
	wantExit(t, r.Run("check"), 0)
	wantExit(t, r.Run("check", "--cloud"), 1, "write to the bucket: ", "storage.objectUser")
	r.Heal()

	r.InjectJob(faults.JobRule{Reason: "accessDenied", Message: "no right to run jobs", Times: faults.Always})
	wantExit(t, r.Run("check", "--cloud"), 1, "verify plain rows: batch 1 is ERROR", "no right to run jobs", "cannot load or merge")
	r.Heal()
	wantExit(t, r.Run("check", "--cloud"), 0)
}

func TestCanaryLeavesATableOfItsNameAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	target := canary.Target(r.Env.Bucket)
	r.Exec("CREATE TABLE " + target + " (id int PRIMARY KEY); INSERT INTO " + target + " VALUES (9)")
	r.Config(`tables: {public.*: {}}`)
	r.Push()
	wantExit(t, r.Run("check", "--cloud"), 1, "one of your tables lands as")
	r.Want("SELECT id FROM "+target, "9")
}

func TestCanaryInALatin1Database(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec("CREATE DATABASE " + r.Database + "_latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
	r.Source = r.Postgres.URL(r.Database, r.Database+"_latin")
	r.Config(`tables: [t]`)
	wantExit(t, r.Run("check", "--cloud"), 0, "encoding cannot hold")
}

func TestCanaryThatIsLeftIsNoSignOfAPusher(t *testing.T) {
	r := setUp(t, besideCanary, `tables: [t]`, rig.HoldEvents())
	wantExit(t, r.Run("check", "--cloud", "--timeout", "2s"), 1)
	r.Sweep()
	if log := r.FunctionLog(); strings.Count(log, `"table_stale"`) != 1 || !strings.Contains(log, "the pusher has never run") {
		t.Errorf("want one alert, on the pusher:\n%s", log)
	}
}
