package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/postgres"
	"waybill.invalid/shared/sandbox/rig"
)

// replica is a streaming standby that the rig's config reads.
type replica struct {
	*postgres.Server
	t *testing.T
	r *rig.Rig
}

func startReplica(t *testing.T, settings ...string) replica {
	t.Helper()
	r := setUp(t, plainTable, "", rig.OwnPostgres())
	server, err := r.Postgres.Standby(t.Context(), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	s := replica{server, t, r}
	s.readFrom(server)
	s.await("pg_last_wal_replay_lsn")
	return s
}

func (s replica) readFrom(server *postgres.Server) {
	s.r.Source = server.URL(s.r.Database, s.r.Database)
	s.r.Config("tables: [t]")
}

func (s replica) run(sql string) {
	s.t.Helper()
	if err := s.Exec(s.t.Context(), s.r.Database, sql); err != nil {
		s.t.Fatal(err)
	}
}

// await returns once a position of the standby has reached all that the primary has flushed.
func (s replica) await(position string) {
	s.t.Helper()
	// Each try is short, since replay may cancel any query on a standby.
	reached := fmt.Sprintf(`DO $$ BEGIN ASSERT %s() >= '%s'; END $$`, position, s.r.Select(`SELECT pg_current_wal_flush_lsn()`))
	s.r.Until("the standby to catch up", func() bool { return s.Exec(s.t.Context(), s.r.Database, reached) == nil })
}

func (s replica) pause() {
	s.t.Helper()
	s.run(`SELECT pg_wal_replay_pause(); DO $$ BEGIN WHILE pg_get_wal_replay_pause_state() != 'paused' LOOP PERFORM pg_sleep(0.02); END LOOP; END $$`)
}

func (s replica) resume() {
	s.t.Helper()
	s.run(`SELECT pg_wal_replay_resume()`)
	s.await("pg_last_wal_replay_lsn")
}

func TestLaggingStandby(t *testing.T) {
	s := startReplica(t)
	r := s.r
	r.Push()
	s.pause()
	r.Exec(plainGrowth)
	committed := time.Now()
	s.await("pg_last_wal_receive_lsn")
	r.Push()
	beat := document[batch.Heartbeat](t, r, batch.HeartbeatName("t"))
	if through := batch.Judge(beat, storedProgress(t, r), time.Now()).Through; through.After(committed) {
		t.Errorf("the table is said to be verified through %s, but lacks a commit from before %s", through, committed)
	}
	s.resume()
	r.Push()
	wantFaultless(t, r, "id, v")
}

func TestStandbyBehindTheLastBatchMarksNothing(t *testing.T) {
	s := startReplica(t)
	r := s.r
	s.pause()
	r.Exec(plainGrowth)
	s.readFrom(r.Postgres)
	r.Push()
	s.readFrom(s.Server)
	wantExit(t, r.Run("push", "--wait"), 1, "standby is behind")
	r.Exec(`UPDATE t SET v = 'changed' WHERE id = 1`)
	s.resume()
	r.Push()
	wantFaultless(t, r, "id, v")
	r.Want(markedPlainRows)
}

func TestReadCancelledByReplayIsRepeated(t *testing.T) {
	s := startReplica(t, "max_standby_streaming_delay=0")
	r := s.r
	// With a function in the filter, the snapshot is still needed after the upload.
	r.Config(`tables: {t: {where: "abs(id) >= 0"}}`)
	push := stallUpload(r, 0, "--wait")
	r.Exec(`DELETE FROM t WHERE id = 1`)
	r.Exec(`VACUUM t`)
	r.Exec(plainGrowth)
	s.await("pg_last_wal_replay_lsn")
	r.Heal()
	wantExit(t, push.Wait(), 0, "starting the batch again")
	if log, err := s.Log(); err != nil || !strings.Contains(log, "conflict with recovery") {
		t.Fatalf("the standby met no conflict (%v):\n%s", err, log)
	}
	wantFaultless(t, r, "id, v")
}
