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

// flight is what one run knows so far.
type flight struct {
	Canary
	target  string
	options push.Options
	// unicode says that the database can spell any character.
	unicode   bool
	rows      map[int]value
	last      batch.Ref
	receipts  []batch.Receipt
	unsettled []string
}

func (f *flight) steps() []step {
	const rights = "The pusher's account needs storage.objectUser on tables/, which `terraform apply` grants."
	all := rounds()
	steps := []step{
		{"write to the bucket", rights, f.begin},
		{"create-only is refused with 412", "Two pushers could overwrite each other's batches. Run only one, and look for a proxy that alters requests.", f.createTwice},
		{"upload a part and its manifest", "The source or the bucket failed; `waybill check` tells which.", func(ctx context.Context) (string, error) {
			return f.ship(ctx, all[0].values)
		}},
		{"the event reaches the function", "The trigger or the loader is missing, or may not write receipts/. A new trigger takes a few minutes to start: try again, then read the loader's log.", f.awaitReceipt},
		{all[0].name, all[0].meaning, f.verify},
	}
	for _, r := range all[1:] {
		steps = append(steps, step{r.name, r.meaning, func(ctx context.Context) (string, error) { return f.shipAndVerify(ctx, r.values) }})
	}
	return append(steps,
		step{"update one row and delete another", "BigQuery's MERGE does not do what Waybill expects. Report this output.", func(ctx context.Context) (string, error) {
			edited(f.rows)
			return f.shipAndVerify(ctx, nil)
		}},
		step{"upload a manifest again", "An overwrite raises no event, or is applied twice, so `waybill retry` cannot be relied on.", f.reupload},
		step{"bytes billed", "Receipts do not record what BigQuery bills, so `waybill status` cannot show cost.", f.billed},
		step{"delete the canary's objects", rights, f.clear},
	)
}

func (f *flight) begin(ctx context.Context) (string, error) {
	standing, err := f.Bucket.Standing(ctx, f.target)
	if err != nil {
		return "", err
	}
	configured := slices.ContainsFunc(f.Config.Tables, func(t config.Table) bool { return selection.TargetOf(t, t.Schema, t.Relation) == f.target })
	if owner := standing.Heartbeat.Name; configured || (owner != "" && owner != name) {
		return "", fmt.Errorf("one of your tables lands as %s, so nothing was written: %w", f.target, errTaken)
	}
	// What an earlier run has left is replaced, unless that would take over a table of someone else's.
	failure := standing.Progress.Blocked()
	full := standing.Progress.Applied > 0 || (failure != nil && failure.Remedy != batch.TakeOver)
	// The databases that share a bucket share its canary, and each takes it over in turn.
	f.options = push.Options{Now: true, Confirm: true, Named: true, Full: full}
	return "", f.pause(ctx)
}

func (f *flight) pause(ctx context.Context) error {
	standing, err := f.Bucket.Standing(ctx, f.target)
	if err != nil {
		return err
	}
	beat := standing.Heartbeat
	beat.Name, beat.At, beat.Paused, beat.Error = name, time.Now().UTC(), true, ""
	return state.SaveHeartbeat(ctx, f.Bucket, f.target, beat)
}

func (f *flight) createTwice(ctx context.Context) (string, error) {
	_, err := store.Save(ctx, f.Bucket, batch.HeartbeatName(f.target), store.Absent, batch.Heartbeat{Version: batch.Version, Name: name, Paused: true})
	switch {
	case errors.Is(err, store.ErrChanged):
		return "", nil
	case err == nil:
		return "", errors.New("an object that exists was overwritten")
	default:
		return "", err
	}
}

func (f *flight) readEncoding(ctx context.Context, s *pg.Snapshot) error {
	return s.QueryRow(ctx, "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')").Scan(&f.unicode)
}

// ship adds values to the table, and pushes it.
func (f *flight) ship(ctx context.Context, values []value) (string, error) {
	if err := f.DB.WithSnapshot(ctx, nil, f.readEncoding); err != nil {
		return "", err
	}
	for _, v := range values {
		if f.unicode || isASCII(v.text) {
			f.rows[len(f.rows)+1] = v
		} else {
			f.unsettled = []string{"U+FEFF and other text beyond ASCII, which the database's encoding cannot spell."}
		}
	}
	var rows []string
	for _, id := range slices.Sorted(maps.Keys(f.rows)) {
		rows = append(rows, fmt.Sprintf("(%d, '%s', %s)", id, f.rows[id].column, pg.Literal(f.rows[id].text)))
	}
	entries := selection.Entries([]config.Table{{
		Name: name, Relation: "canary", Target: f.target, Query: query(rows), Key: []string{"id"}, Types: types, Every: never,
	}}, nil)
	pusher := push.New(f.Config, postgres.New(f.DB), f.Bucket)
	result := pusher.Run(ctx, entries, f.options)[0]
	f.options.Full = false
	if err := errors.Join(result.Err, f.pause(ctx)); err != nil {
		return "", err
	}
	s, err := state.Load(ctx, f.Bucket, f.target)
	f.last = batch.Ref{Target: f.target, Batch: s.Last}
	return fmt.Sprintf("batch %d", s.Last), err
}

func (f *flight) receipt(ctx context.Context) (batch.Receipt, error) {
	r, _, err := store.Get[batch.Receipt](ctx, f.Bucket, f.last.Receipt())
	return r, err
}

func (f *flight) awaitReceipt(ctx context.Context) (string, error) {
	return "", state.Poll(ctx, func() (bool, error) {
		r, err := f.receipt(ctx)
		return r.State != "", err
	})
}

func (f *flight) shipAndVerify(ctx context.Context, values []value) (string, error) {
	if _, err := f.ship(ctx, values); err != nil {
		return "", err
	}
	return f.verify(ctx)
}

func (f *flight) verify(ctx context.Context) (string, error) {
	err := state.Await(ctx, f.Bucket, f.last, nil)
	if blocked, ok := errors.AsType[state.BlockedError](err); ok {
		// Its advice is for a table of the config.
		return "", fmt.Errorf("batch %d is ERROR: %s", blocked.Batch, blocked.Cause)
	}
	if err != nil {
		return "", err
	}
	r, err := f.receipt(ctx)
	if err == nil && (r.State != batch.Success || r.TableRows != int64(len(f.rows))) {
		err = fmt.Errorf("the receipt says %s with %d rows in the table, not %s with %d", r.State, r.TableRows, batch.Success, len(f.rows))
	}
	f.receipts = append(f.receipts, r)
	return fmt.Sprintf("%d rows verified", r.TableRows), err
}

func (f *flight) reupload(ctx context.Context) (string, error) {
	before := f.receipts[len(f.receipts)-1]
	if err := state.Reupload(ctx, f.Bucket, f.last); err != nil {
		return "", err
	}
	return "answered with no second merge", state.Poll(ctx, func() (bool, error) {
		r, err := f.receipt(ctx)
		if err != nil || r.Generation == before.Generation {
			return false, err
		}
		if r.State != batch.Success || !slices.Equal(r.Jobs, before.Jobs) {
			return false, fmt.Errorf("the receipt now says %s, after jobs %q", r.State, r.Jobs)
		}
		return true, nil
	})
}

func (f *flight) billed(context.Context) (string, error) {
	var total int64
	for _, r := range f.receipts {
		total += r.BytesBilled
	}
	if total == 0 {
		return "none, as under a reservation", nil
	}
	return fmt.Sprintf("%d MiB a batch, however few its rows", total/int64(len(f.receipts))>>20), nil
}

// clear takes the canary out of the sweeper's sight. The heartbeat goes last, as it keeps the table paused.
func (f *flight) clear(ctx context.Context) (string, error) {
	for _, prefix := range []string{batch.PartsPrefix(f.target), batch.BatchesPrefix(f.target), batch.HeartbeatName(f.target)} {
		objects, err := f.Bucket.List(ctx, prefix, "")
		for _, object := range objects {
			err = errors.Join(err, f.Bucket.Delete(ctx, object.Name))
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
