package loader

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/shared/batch"
)

// transition is something that has happened to a table.
type transition interface {
	// apply replaces fields of p. It writes through none of p's pointers, slices or maps.
	apply(p *batch.Progress)
}

// next returns the progress after a transition. Its Receipts are those that the transition issues.
func next(p batch.Progress, change transition) (batch.Progress, error) {
	if !allowed(p.Phase(), change) {
		return p, fmt.Errorf("%T cannot happen to a table that is %s", change, p.Phase())
	}
	p.Receipts = nil
	change.apply(&p)
	return p, nil
}

// allowed says where each transition may start. The comments say where it leads.
func allowed(phase batch.Phase, change transition) bool {
	switch change.(type) {
	case mergeClaimed: // claimed
		return phase == batch.PhaseIdle
	case scriptWritten: // merging
		return phase == batch.PhaseClaimed
	case claimWithdrawn: // idle
		return phase == batch.PhaseClaimed
	case merged: // idle
		return phase == batch.PhaseMerging
	case alterClaimed: // altering
		return phase == batch.PhaseIdle
	case altered: // idle
		return phase == batch.PhaseAltering
	case skipped, foundInLedger: // idle
		return phase == batch.PhaseIdle
	case rateLimited: // idle, unless the step's job may be running
		return phase != batch.PhaseBlocked
	case attemptFailed: // the same, or blocked after the last retry
		return phase != batch.PhaseBlocked
	case damageFound: // blocked
		return phase == batch.PhaseIdle
	case failureAnswered, roundRestarted: // the phase of the step
		return phase == batch.PhaseBlocked
	case noted: // no other phase
		return true
	default:
		return false
	}
}

// mergeClaimed reserves the next batches, and row ids for their records.
type mergeClaimed struct {
	step    batch.Step
	lineage string
	records int64
}

func (c mergeClaimed) apply(p *batch.Progress) {
	p.Step = &c.step
	p.Lineage = c.lineage
	p.NextRow = c.step.FirstRow + c.records
	p.Receipts = slices.Clone(c.step.Receipts)
}

// scriptWritten holds the claimed step, now with its script.
type scriptWritten struct{ step batch.Step }

func (s scriptWritten) apply(p *batch.Progress) { p.Step = &s.step }

// claimWithdrawn follows a manifest that was uploaded again, or replaced, after the claim.
type claimWithdrawn struct{}

func (claimWithdrawn) apply(p *batch.Progress) { p.Step = nil }

// merged says that the ledger records the step's batches, up to the one in row.
type merged struct {
	target      string
	row         ledgerRow
	bytesBilled int64
	// committedAt is by BigQuery's clock, and at by the function's.
	committedAt, at time.Time
}

func (m merged) apply(p *batch.Progress) {
	step := p.Step
	p.Step = nil
	advanceTo(p, m.row)
	p.IntactAt = m.committedAt
	addLoss(p, step.Loss)
	recorded := m.row.Batch - step.Receipts[0].Batch + 1
	for _, r := range step.Receipts[:recorded] {
		r.TableRows = m.row.TableRows
		p.Unfit += r.Unfit
		p.Receipts = append(p.Receipts, withVerdict(r, m.at))
	}
	last := &p.Receipts[recorded-1]
	last.BytesBilled += m.bytesBilled
	p.BytesBilled += last.BytesBilled
	if last.State != batch.Success {
		return
	}
	if !last.Through.IsZero() {
		p.Through = last.Through
	}
	markFilled(p, m.target, step.Columns)
}

// alterClaimed holds a step that has its script from the start, since it stages nothing.
type alterClaimed struct{ step batch.Step }

func (c alterClaimed) apply(p *batch.Progress) {
	p.Step = &c.step
	p.Receipts = slices.Clone(c.step.Receipts)
}

// altered says that the step's job has changed the columns.
type altered struct{}

func (altered) apply(p *batch.Progress) {
	setColumnMap(p, p.Step.Alters, *p.Step.ColumnMap)
	p.Step = nil
}

// skipped passes over a replaced batch of which nothing can be loaded.
type skipped struct {
	receipt batch.Receipt
	loss    *batch.Loss
}

func (s skipped) apply(p *batch.Progress) {
	addLoss(p, s.loss)
	p.Applied = s.receipt.Batch
	p.Failure = nil
	p.Receipts = []batch.Receipt{s.receipt}
}

// foundInLedger makes up for a progress that was lost.
type foundInLedger struct {
	lineage string
	row     ledgerRow
}

func (f foundInLedger) apply(p *batch.Progress) {
	p.Lineage = f.lineage
	advanceTo(p, f.row)
}

// jobState is what is known of the step's job when an attempt fails.
type jobState int

const (
	jobUnknown jobState = iota
	// jobEnded says that the job is done, and has applied nothing.
	jobEnded
)

// releaseStep ends the step, unless its job may yet commit: a second step beside it could double rows.
func releaseStep(p *batch.Progress, job jobState) {
	if job == jobEnded || !p.JobMayBeRunning() {
		p.Step = nil
	}
}

// rateLimited is a failure that does not count against the batch.
type rateLimited struct{ job jobState }

func (r rateLimited) apply(p *batch.Progress) { releaseStep(p, r.job) }

// attemptFailed counts a failure against the first waiting batch, whose draft it holds.
type attemptFailed struct {
	cause    *failure.Error
	job      jobState
	draft    batch.Receipt
	replaced replacement
	at       time.Time
}

func (a attemptFailed) apply(p *batch.Progress) {
	if p.StepPhase() != batch.PhaseIdle && a.cause.Remedy != batch.Wait {
		last := p.Step.Receipts[len(p.Step.Receipts)-1]
		p.OneByOneThrough = max(p.OneByOneThrough, last.Batch)
	}
	releaseStep(p, a.job)

	receipt := a.draft
	receipt.Attempts = attemptNumber(*p)
	receipt.Cause = a.cause.Cause
	p.Failure = &batch.Failure{
		Batch:      receipt.Batch,
		Generation: receipt.Generation,
		Tried:      max(receipt.Batch, a.replaced.by),
		Attempts:   receipt.Attempts,
		Cause:      a.cause.Cause,
		Code:       a.cause.Code,
		Remedy:     a.cause.Remedy,
		At:         a.at,
	}
	switch {
	case receipt.Attempts <= retries:
	case a.mayAbandon() && !p.JobMayBeRunning():
		p.Abandoned = receipt.Batch
		p.Failure = nil
	default:
		p.Failure.Final = true
		receipt = withError(receipt, a.cause.Remedy, a.at)
	}
	p.Receipts = []batch.Receipt{receipt}
}

// mayAbandon reports whether the batch is replaced, and its parts are beyond loading.
// Parts that are whole may hold the last copy of a row, so only a person can give those up.
func (a attemptFailed) mayAbandon() bool {
	rejected := a.cause.Code == batch.CauseRejected || a.cause.Code == batch.CauseTooManyPartitions
	return a.replaced.exists() && (a.cause.Remedy == batch.Replace || (rejected && a.replaced.byOperator))
}

// damageFound blocks an idle table that differs from the ledger.
type damageFound struct {
	cause string
	// nextGeneration is that of the next batch's manifest, or store.Absent.
	nextGeneration int64
	at             time.Time
}

func (d damageFound) apply(p *batch.Progress) {
	p.Failure = &batch.Failure{
		Batch:      p.Applied + 1,
		Generation: d.nextGeneration,
		Tried:      p.Applied,
		Cause:      d.cause,
		Remedy:     batch.Reload,
		Final:      true,
		At:         d.at,
	}
}

// failureAnswered says that the failed manifest was uploaded again, or that a replacement has come.
type failureAnswered struct{}

func (failureAnswered) apply(p *batch.Progress) {
	p.ReplacedCause = fmt.Sprintf("batch %d failed: %s", p.Failure.Batch, p.Failure.Cause)
	p.Failure = nil
}

// roundRestarted gives a batch that has failed in an outage all of its retries again.
type roundRestarted struct{}

func (roundRestarted) apply(p *batch.Progress) { p.Failure = nil }

// noted stores what has been learnt beside the phase, such as a replacement's number.
type noted struct{}

func (noted) apply(*batch.Progress) {}

// attemptNumber returns the number of the attempt that is under way.
func attemptNumber(p batch.Progress) int {
	if p.Failure == nil {
		return 1
	}
	return p.Failure.Attempts + 1
}

func advanceTo(p *batch.Progress, row ledgerRow) {
	p.Applied = row.Batch
	p.Ledgered = row.Batch
	p.AppliedAt = row.AppliedAt
	p.Rows = row.TableRows
	p.Marked = row.MarkedRows
	p.Failure = nil
	p.IntactAt = time.Time{}
}

func addLoss(p *batch.Progress, loss *batch.Loss) {
	if loss == nil {
		return
	}
	total := *loss
	if p.Loss != nil {
		total.Rows += p.Loss.Rows
	}
	p.Loss = &total
}

func setColumnMap(p *batch.Progress, table string, columnMap batch.ColumnMap) {
	all := map[string]batch.ColumnMap{}
	maps.Copy(all, p.ColumnMaps)
	all[table] = columnMap
	p.ColumnMaps = all
}

// markFilled records that a table's first columns, those of the batch, have been written.
func markFilled(p *batch.Progress, table string, count int) {
	columnMap := p.ColumnMaps[table]
	columnMap.Columns = slices.Clone(columnMap.Columns)
	for i := range count {
		columnMap.Columns[i].Filled = true
		columnMap.Columns[i].CopyFrom = ""
	}
	setColumnMap(p, table, columnMap)
}
