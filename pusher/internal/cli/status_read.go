package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/store"
)

// askTimeout keeps a source that is down from holding up a command that can do without it.
const askTimeout = 10 * time.Second

// readStatus returns the tables that q names, of the config and its source.
func (a *app) readStatus(ctx context.Context, c config.Config, bucket *store.Bucket, q status.Query) ([]status.Table, error) {
	q.Configured = c.Tables
	hasSource := c.Source != "" || os.Getenv("PGDATABASE") != "" || os.Getenv("PGSERVICE") != ""
	if hasSource {
		engine, err := openEngine(ctx, c, 1)
		if err == nil {
			defer engine.Close()
			q.Source = lazySource(engine)
		} else {
			a.warnOfAnySource(ctx, err.Error())
		}
	}
	tables, err := status.Read(ctx, bucket, q)
	if errors.As(err, new(status.UnknownError)) {
		return nil, usageError{err}
	}
	if !hasSource && fromSeveralSources(tables) {
		a.warnOfAnySource(ctx, "the config has no `source:`, and they come from several databases")
	}
	return tables, err
}

func (a *app) warnOfAnySource(ctx context.Context, cause string) {
	newLog(a.stderr).WarnContext(ctx, "cannot tell which database each table came from, so all are shown", "cause", cause)
}

func fromSeveralSources(tables []status.Table) bool {
	known := slices.DeleteFunc(slices.Clone(tables), func(t status.Table) bool { return t.Heartbeat.Source == nil })
	return slices.ContainsFunc(known, func(t status.Table) bool { return !t.Heartbeat.Source.Same(*known[0].Heartbeat.Source) })
}

// lazySource returns a source that connects only once it is asked.
func lazySource(db source.Database) status.Source {
	ask := func(ctx context.Context) (status.Answer, error) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		listed, err := db.List(ctx)
		if err != nil {
			return status.Answer{}, err
		}
		now, err := db.Now(ctx)
		return status.Answer{Identity: state.SourceOf(db, now), Listed: listed}, err
	}
	return status.Source{Address: state.AddressOf(db), Ask: ask}
}
