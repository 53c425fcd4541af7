package canary

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

const (
	// name is the canary's in its heartbeat. No relation of a config is so called, as it has no schema.
	name = "(canary)"
	// never, as the canary's `every`, keeps it from being overdue even if the run is killed before it can pause the table.
	never = 100 * 365 * 24 * time.Hour
)

var errTaken = errors.New("give it another `target`")

// canaryRun is what one run knows so far.
type canaryRun struct {
	Canary
	target  string
	options push.Options
	// unicode says that the database can hold any character.
	unicode   bool
	rows      map[int]value
	last      batch.Ref
	receipts  []batch.Receipt
	unsettled []string
}

func (run *canaryRun) steps() []step {
	const rights = "The pusher's account needs storage.objectUser on tables/, which `terraform apply` grants."
	groups := valueGroups()
	steps := []step{
		{"write to the bucket", rights, run.begin},
		{
			"create-only is refused with 412",
			"Two pushers could overwrite each other's batches. Run only one, and look for a proxy that alters requests.",
			run.createTwice,
		},
		{
			"upload a part and its manifest",
			"The source or the bucket failed; `waybill check` tells which.",
			func(ctx context.Context) (string, error) { return run.ship(ctx, groups[0].values) },
		},
		{
			"the event reaches the function",
			"The trigger or the loader is missing, or may not write receipts/. " +
				"A new trigger takes a few minutes to start: try again, then read the loader's log.",
			run.awaitReceipt,
		},
		{groups[0].name, groups[0].meaning, run.verify},
	}
	for _, group := range groups[1:] {
		ship := func(ctx context.Context) (string, error) { return run.shipAndVerify(ctx, group.values) }
		steps = append(steps, step{group.name, group.meaning, ship})
	}
	return append(steps,
		step{"update one row and delete another", "BigQuery's MERGE does not do what Waybill expects. Report this output.", run.updateAndDelete},
		step{"upload a manifest again", "An overwrite raises no event, or is applied twice, so `waybill retry` cannot be relied on.", run.reupload},
		step{"bytes billed", "Receipts do not record what BigQuery bills, so `waybill status` cannot show cost.", run.billed},
		step{"delete the canary's objects", rights, run.clear},
	)
}

func (run *canaryRun) begin(ctx context.Context) (string, error) {
	standing, err := run.Bucket.Standing(ctx, run.target)
	if err != nil {
		return "", err
	}
	configured := slices.ContainsFunc(run.Config.Tables, func(t config.Table) bool {
		return selection.TargetOf(t, t.Schema, t.Relation) == run.target
	})
	owner := standing.Heartbeat.Name
	if configured || (owner != "" && owner != name) {
		return "", fmt.Errorf("one of your tables lands as %s, so nothing was written: %w", run.target, errTaken)
	}
	// What an earlier run has left is replaced, unless that would take over a table of someone else's.
	failure := standing.Progress.Blocked()
	full := standing.Progress.Applied > 0 || (failure != nil && failure.Remedy != batch.TakeOver)
	// The databases that share a bucket share its canary, and each takes it over in turn.
	run.options = push.Options{Now: true, Confirm: true, Named: true, Full: full}
	return "", run.pause(ctx)
}

func (run *canaryRun) pause(ctx context.Context) error {
	standing, err := run.Bucket.Standing(ctx, run.target)
	if err != nil {
		return err
	}
	beat := standing.Heartbeat
	beat.Name = name
	beat.At = time.Now().UTC()
	beat.Paused = true
	beat.Error = ""
	return state.SaveHeartbeat(ctx, run.Bucket, run.target, beat)
}

func (run *canaryRun) createTwice(ctx context.Context) (string, error) {
	beat := batch.Heartbeat{Version: batch.Version, Name: name, Paused: true}
	_, err := store.Save(ctx, run.Bucket, batch.HeartbeatName(run.target), store.Absent, beat)
	switch {
	case errors.Is(err, store.ErrChanged):
		return "", nil
	case err == nil:
		return "", errors.New("an object that exists was overwritten")
	default:
		return "", err
	}
}

func (run *canaryRun) readEncoding(ctx context.Context, s *pg.Snapshot) error {
	return s.QueryRow(ctx, "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')").Scan(&run.unicode)
}

// ship adds values to the table, and pushes it.
func (run *canaryRun) ship(ctx context.Context, values []value) (string, error) {
	if err := run.DB.WithSnapshot(ctx, nil, run.readEncoding); err != nil {
		return "", err
	}
	for _, v := range values {
		if run.unicode || isASCII(v.text) {
			run.rows[len(run.rows)+1] = v
		} else {
			run.unsettled = []string{"U+FEFF and other text beyond ASCII, which the database's encoding cannot hold."}
		}
	}
	var rows []string
	for _, id := range slices.Sorted(maps.Keys(run.rows)) {
		rows = append(rows, fmt.Sprintf("(%d, '%s', %s)", id, run.rows[id].column, pg.Literal(run.rows[id].text)))
	}
	entries := selection.Entries([]config.Table{{
		Name: name, Relation: "canary", Target: run.target, Query: query(rows), Key: []string{"id"}, Types: types, Every: never,
	}}, nil)
	pusher := push.New(run.Config, postgres.New(run.DB), run.Bucket)
	result := pusher.Run(ctx, entries, run.options)[0]
	run.options.Full = false
	if err := errors.Join(result.Err, run.pause(ctx)); err != nil {
		return "", err
	}
	s, err := state.Load(ctx, run.Bucket, run.target)
	run.last = batch.Ref{Target: run.target, Batch: s.Last}
	return fmt.Sprintf("batch %d", s.Last), err
}

func (run *canaryRun) receipt(ctx context.Context) (batch.Receipt, error) {
	r, _, err := store.Get[batch.Receipt](ctx, run.Bucket, run.last.Receipt())
	return r, err
}

func (run *canaryRun) awaitReceipt(ctx context.Context) (string, error) {
	return "", state.Poll(ctx, func() (bool, error) {
		r, err := run.receipt(ctx)
		return r.State != "", err
	})
}

func (run *canaryRun) shipAndVerify(ctx context.Context, values []value) (string, error) {
	if _, err := run.ship(ctx, values); err != nil {
		return "", err
	}
	return run.verify(ctx)
}

// updateAndDelete changes two of the first group's rows.
func (run *canaryRun) updateAndDelete(ctx context.Context) (string, error) {
	run.rows[2] = value{"words", "updated"}
	delete(run.rows, 3)
	return run.shipAndVerify(ctx, nil)
}

func (run *canaryRun) verify(ctx context.Context) (string, error) {
	err := state.Await(ctx, run.Bucket, run.last, nil)
	if blocked, ok := errors.AsType[state.BlockedError](err); ok {
		// Its advice is for a table of the config.
		return "", fmt.Errorf("batch %d is ERROR: %s", blocked.Batch, blocked.Cause)
	}
	if err != nil {
		return "", err
	}
	r, err := run.receipt(ctx)
	if err == nil && (r.State != batch.Success || r.TableRows != int64(len(run.rows))) {
		err = fmt.Errorf("the receipt says %s with %d rows in the table, not %s with %d", r.State, r.TableRows, batch.Success, len(run.rows))
	}
	run.receipts = append(run.receipts, r)
	return fmt.Sprintf("%d rows verified", r.TableRows), err
}

func (run *canaryRun) reupload(ctx context.Context) (string, error) {
	before := run.receipts[len(run.receipts)-1]
	if err := state.Reupload(ctx, run.Bucket, run.last); err != nil {
		return "", err
	}
	return "answered with no second merge", state.Poll(ctx, func() (bool, error) {
		r, err := run.receipt(ctx)
		if err != nil || r.Generation == before.Generation {
			return false, err
		}
		if r.State != batch.Success || !slices.Equal(r.Jobs, before.Jobs) {
			return false, fmt.Errorf("the receipt now says %s, after jobs %q", r.State, r.Jobs)
		}
		return true, nil
	})
}

func (run *canaryRun) billed(context.Context) (string, error) {
	var total int64
	for _, r := range run.receipts {
		total += r.BytesBilled
	}
	if total == 0 {
		return "none, as under a reservation", nil
	}
	return fmt.Sprintf("%d MiB a batch, however few its rows", total/int64(len(run.receipts))>>20), nil
}

// clear takes the canary out of the sweeper's sight. The heartbeat goes last, as it keeps the table paused.
func (run *canaryRun) clear(ctx context.Context) (string, error) {
	for _, prefix := range []string{batch.PartsPrefix(run.target), batch.BatchesPrefix(run.target), batch.HeartbeatName(run.target)} {
		objects, err := run.Bucket.List(ctx, prefix, "")
		for _, object := range objects {
			err = errors.Join(err, run.Bucket.Delete(ctx, object.Name))
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
