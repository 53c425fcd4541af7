package push

import (
	"context"
	"time"
)

const (
	// parallelTables is how many tables talk to the bucket at once. The source's connections bound how many are read.
	parallelTables = 16
	// revisitAfter is when a finished table gets another turn while a long load keeps the timer from starting a run.
	revisitAfter = 10 * time.Minute
)

// task is a group, as the schedule sees it.
type task interface {
	// runOnce is one turn. It reports whether more is waiting.
	runOnce(ctx context.Context) (more bool)
	// restart readies a finished task for a routine turn, if it has rested long enough.
	restart() bool
}

// schedule gives the tasks turns until each has run to its end.
func schedule(ctx context.Context, ready []task) {
	type turn struct {
		task task
		more bool
	}
	ended := make(chan turn)
	total := len(ready)
	running := 0
	// finished holds the tasks that have run to their end at least once, and resting those that are not running again.
	finished := map[task]bool{}
	resting := map[task]bool{}
	revisit := time.Tick(time.Minute)
	for running > 0 || len(ready) > 0 {
		for len(ready) > 0 && running < parallelTables {
			next := ready[0]
			ready = ready[1:]
			running++
			go func() { ended <- turn{next, next.runOnce(ctx)} }()
		}
		select {
		case last := <-ended:
			running--
			if last.more {
				ready = append(ready, last.task)
				continue
			}
			finished[last.task] = true
			resting[last.task] = true
		case <-revisit:
			for t := range resting {
				if len(finished) < total && t.restart() {
					delete(resting, t)
					ready = append(ready, t)
				}
			}
		}
	}
}
