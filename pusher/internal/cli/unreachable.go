package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
)

// isUnreachable reports whether a run has failed because of its source, and not because of a signal.
func isUnreachable(ctx context.Context, err error) bool {
	return errors.As(err, new(push.SourceError)) && ctx.Err() == nil
}

// recordFailure lets `status` show why a run reached none of the named tables, or of the config's.
func recordFailure(ctx context.Context, p *push.Pusher, names []string, cause error) error {
	silent := status.Source{
		Address: state.AddressOf(p.Engine),
		Ask:     func(context.Context) (status.Answer, error) { return status.Answer{}, cause },
	}
	tables, err := status.Read(ctx, p.Bucket, status.Query{Configured: p.Config.Tables, Source: silent, Names: names})
	var targets []string
	for _, t := range tables {
		if t.Target != "" && !t.Heartbeat.Paused {
			targets = append(targets, t.Target)
		}
	}
	return errors.Join(recordFailureIn(ctx, p, targets, cause), err)
}

// recordFailureIn stores the cause in the heartbeats of those targets that this source has written, and returns it with its fix.
func recordFailureIn(ctx context.Context, p *push.Pusher, targets []string, cause error) error {
	cause = problem.Wrap(cause, check.ConnectionFix(cause))
	beats, err := state.Heartbeats(ctx, p.Bucket, targets)
	if err != nil {
		return errors.Join(cause, err)
	}
	address := state.AddressOf(p.Engine)
	failures := make([]error, len(targets))
	err = status.Each(ctx, len(targets), func(i int) {
		beat := beats[i]
		if beat.Name == "" || beat.Paused || beat.Retired || !wroteHeartbeat(p.Config.Tables, address, targets[i], beat) {
			return
		}
		beat.At = time.Now().UTC()
		beat.Error = cause.Error()
		failures[i] = state.SaveHeartbeat(ctx, p.Bucket, targets[i], beat)
	})
	return errors.Join(cause, err, cmp.Or(failures...))
}

// wroteHeartbeat tells whose a heartbeat is without asking the database.
func wroteHeartbeat(tables []config.Table, address batch.Address, target string, beat batch.Heartbeat) bool {
	if beat.Source != nil {
		return beat.Source.Address == address
	}
	// An older pusher's heartbeat has no address, and a pattern matches other databases' tables too.
	return slices.ContainsFunc(tables, func(t config.Table) bool {
		return !t.Pattern && selection.TargetOf(t, t.Schema, t.Relation) == target
	})
}
