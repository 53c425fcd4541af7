package torture

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// action is one step of a round. Its weight is its share of a random schedule.
type action struct {
	weight int
	do     func(*round, *table)
}

var actions = map[string]action{
	"insert":           {70, (*round).insert},
	"update":           {50, (*round).update},
	"move":             {40, (*round).move},
	"rekey":            {15, (*round).rekey},
	"delete":           {30, (*round).delete},
	"nibble":           {15, (*round).nibble},
	"purge":            {10, (*round).purge},
	"bring back":       {10, (*round).bringBack},
	"brief rows":       {15, (*round).briefRows},
	"long transaction": {25, (*round).longTransaction},
	"prepare":          {15, (*round).prepare},
	"end transactions": {25, (*round).endTransactions},
	"alter":            {12, (*round).alter},
	"rewrite":          {5, (*round).rewrite},
	"swap":             {10, (*round).swap},
	"lock two":         {8, (*round).lockTwo},

	"push":          {50, (*round).push},
	"race":          {10, (*round).race},
	"sweep":         {15, (*round).sweep},
	"obey":          {15, (*round).obey},
	"settle":        {10, (*round).settle},
	"change cursor": {6, (*round).changeCursor},
	"catch up":      {15, (*round).catchUp},

	"kill pusher":       {15, (*round).killPusher},
	"kill at commit":    {4, (*round).killAtCommit},
	"strand pusher":     {4, (*round).strandPusher},
	"kill function":     {15, (*round).killFunction},
	"time function out": {6, (*round).timeFunctionOut},
	"stampede":          {4, (*round).stampede},
	"hold events":       {5, (*round).holdEvents},
	"drop events":       {5, (*round).dropEvents},
	"replay event":      {15, (*round).replayEvent},
	"upload again":      {15, (*round).uploadAgain},
	"fail requests":     {25, (*round).failRequests},
	"hang requests":     {6, (*round).hangRequests},
	"fail jobs":         {20, (*round).failJobs},
	"delete part":       {4, (*round).deletePart},
	"corrupt part":      {4, (*round).corruptPart},
	"garble value":      {4, (*round).garbleValue},
	"drop table":        {3, (*round).dropTable},

	"restart source": {2, (*round).restartSource},
	"crash source":   {4, (*round).crashSource},
	"fail over":      {1, (*round).failOver},
	"restore source": {1, (*round).restoreSource},
	"second source":  {5, (*round).pushSecondSource},
}

// plan is all that a seed decides before a round starts.
type plan struct {
	seed      uint64
	tables    []string
	batchRows int
	// rate is the chance of a fault for each request, job and event.
	rate     float64
	postgres []string
	// age is how many transactions the server runs between the tables' first rows and the first push.
	age   uint64
	steps []string
}

func dice(seed uint64, stream int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(stream))) }

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func randomPlan(seed uint64) plan {
	const steps, tables = 400, 6
	d := dice(seed, -1)
	p := plan{
		seed: seed, batchRows: pick(d, 100, 300, 2000, 100_000), rate: pick(d, 0.03, 0.08, 0.15),
		postgres: []string{"synchronous_commit=" + pick(d, "on", "off")},
		// The first rows then have a negative age, or one that has wrapped around.
		age: []uint64{0, 3 << 30, 0, 5 << 30}[seed%4],
	}
	// Seeds are dealt their tables from one deck, so that any few in a row meet every kind.
	deck := slices.Sorted(maps.Keys(kinds))
	dice(0, -1).Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for i := range uint64(tables) {
		name := deck[(seed*tables+i)%uint64(len(deck))]
		// In small batches, a huge table's first load would take up the round.
		p.tables, p.batchRows = append(p.tables, name), max(p.batchRows, kinds[name].size/4)
	}
	var weighted []string
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		weighted = append(weighted, slices.Repeat([]string{name}, actions[name].weight)...)
	}
	for range steps {
		p.steps = append(p.steps, pick(d, weighted...))
	}
	return p
}

// eachOnce returns every action, and the common ones a few times, in a seeded order.
func eachOnce(seed uint64) []string {
	var steps []string
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		steps = append(steps, slices.Repeat([]string{name}, 1+actions[name].weight/20)...)
	}
	dice(seed, -1).Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}
