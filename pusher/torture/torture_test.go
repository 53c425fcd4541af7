package torture

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"waybill.invalid/shared/sandbox/rig"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first round's seed")
	faultGoal = flag.Int("faults", 0, "run rounds until this many faults are injected")
	withDiary = flag.Bool("diary", false, "log each round's actions and messages even if it passes")
	atOnce    = flag.Int("rounds-at-once", 4, "how many rounds run side by side")
)

func TestMain(m *testing.M) { rig.Main(m) }

// TestSlice is a short round, in which every action happens at least once.
func TestSlice(t *testing.T) {
	p := plan{
		seed: *firstSeed, tables: []string{"by_day", "keyless", "queried", "filtered_by_table", "streamed"},
		batchRows: 200, rate: 0.02, age: 3 << 30, steps: eachOnce(*firstSeed),
	}
	t.Log(p.run(t))
}

// TestStrandedPusher lets a frozen pusher's write land after its successors have advanced the slot.
func TestStrandedPusher(t *testing.T) {
	plan{seed: *firstSeed, tables: []string{"streamed"}, batchRows: 300, steps: repeat(4, "strand pusher", "catch up")}.run(t)
}

// TestDroppedMarks drops a table that has marked rows, which a random round seldom does.
func TestDroppedMarks(t *testing.T) {
	plan{seed: *firstSeed, tables: []string{"by_key"}, batchRows: 300, steps: repeat(2, "purge", "delete", "catch up", "drop table", "sweep", "catch up")}.run(t)
}

func TestTorture(t *testing.T) {
	if *faultGoal == 0 {
		t.Skip("run by `make torture`")
	}
	var (
		mu      sync.Mutex
		total   = newTally()
		seed    = *firstSeed
		workers sync.WaitGroup
		started = time.Now()
	)
	for range min(*atOnce, *faultGoal) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for total.injected() < *faultGoal && !t.Failed() {
				p, counted := randomPlan(seed), tally{}
				seed++
				mu.Unlock()
				t.Run(fmt.Sprintf("seed%d", p.seed), func(t *testing.T) { counted = p.run(t) })
				mu.Lock()
				total.add(counted)
			}
		})
	}
	workers.Wait()
	t.Logf("seeds %d to %d in %s:\n%s", *firstSeed, seed-1, time.Since(started).Round(time.Second), total)
}

// tally counts faults by kind, and what else a run did and checked.
type tally struct{ faults, work map[string]int }

func newTally() tally { return tally{map[string]int{}, map[string]int{}} }

func (t tally) add(other tally) {
	for kind, n := range other.faults {
		t.faults[kind] += n
	}
	for kind, n := range other.work {
		t.work[kind] += n
	}
}

func (t tally) injected() int {
	sum := 0
	for _, n := range t.faults {
		sum += n
	}
	return sum
}

func (t tally) String() string {
	text := fmt.Sprintf("%d faults", t.injected())
	for _, counts := range []map[string]int{t.faults, t.work} {
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			text += fmt.Sprintf("\n%7d %s", counts[kind], kind)
		}
		text += "\n"
	}
	return text
}
