package pg

import (
	"context"
	"sync"
	"time"
)

// KeepAlive keeps the server from ending the snapshot as idle while work goes on elsewhere.
// Work may use the snapshot only through Interject.
func (s *Snapshot) KeepAlive(ctx context.Context, work func() error) error {
	done := make(chan struct{})
	var pinging sync.WaitGroup
	defer pinging.Wait()
	defer close(done)
	pinging.Go(func() {
		tick := time.Tick(time.Second)
		for {
			select {
			case <-done:
				return
			case <-tick:
			}
			s.busy.Lock()
			_, _ = s.conn.Exec(ctx, "SELECT") // the snapshot's next use meets the same failure
			s.busy.Unlock()
		}
	})
	return work()
}

// Interject is Try for the work of KeepAlive.
func (s *Snapshot) Interject(ctx context.Context, read func() error) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	return s.Try(ctx, read)
}
