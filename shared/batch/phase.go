package batch

// Phase is what the function does next with a table. It follows from the
// stored progress and is not stored itself, so every release agrees on it.
type Phase string

const (
	// PhaseIdle has no step. The next waiting batch may be claimed.
	PhaseIdle Phase = "idle"
	// PhaseClaimed has a step but no script, so the claim may still be given up.
	PhaseClaimed Phase = "claimed"
	// PhaseMerging has a script that applies the step's batches.
	PhaseMerging Phase = "merging"
	// PhaseAltering has a script that renames or widens columns.
	PhaseAltering Phase = "altering"
	// PhaseBlocked has used up a batch's retries. Any step stands, and goes on once the table is unblocked.
	PhaseBlocked Phase = "blocked"
)

// Phase returns the table's phase.
func (p Progress) Phase() Phase {
	if p.Blocked() != nil {
		return PhaseBlocked
	}
	return p.StepPhase()
}

// StepPhase returns the phase that the table would be in if it were not blocked.
func (p Progress) StepPhase() Phase {
	switch {
	case p.Step == nil:
		return PhaseIdle
	case p.Step.Script == "":
		return PhaseClaimed
	case p.Step.Alters != "":
		return PhaseAltering
	default:
		return PhaseMerging
	}
}

// JobMayBeRunning reports whether someone may have submitted the step's script.
// Such a step ends only when its job is known to be done.
func (p Progress) JobMayBeRunning() bool {
	phase := p.StepPhase()
	return phase == PhaseMerging || phase == PhaseAltering
}
