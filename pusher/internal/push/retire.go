package push

import (
	"fmt"
	"time"

	"waybill.invalid/shared/batch"
)

// retire empties a table that has vanished from the source, once a person has confirmed it.
func (j *job) retire() (taken, error) {
	previous := j.state.Previous
	if previous == nil {
		return taken{}, fmt.Errorf("%w in this database: check the name, and which database `source:` names", j.entry.Err)
	}
	if !j.state.Heartbeat.Retired {
		if err := j.confirmed("the table has vanished from the source, and all its rows would count as deleted"); err != nil {
			return taken{}, err
		}
	}
	t := j.draft(time.Now().UTC())
	m := t.manifest
	m.Table, m.Deletes, m.History, m.Origin, m.Repair = previous.Table, previous.Deletes, previous.History, previous.Origin, true
	m.Origin.Definition, m.Origin.Checksum = "", 0
	if !j.ownsTarget() {
		// The batch takes the target over, and the other database's history means nothing in this one.
		m.Origin = batch.Origin{
			Name: m.Origin.Name, Mode: m.Origin.Mode, Layout: m.Origin.Layout, Columns: m.Origin.Columns, HasUnfit: m.Origin.HasUnfit,
			System: j.source.System, Database: j.source.Database,
		}
	}
	j.replace(m)
	m.NoRowsLost = false
	for _, span := range batch.Everything(m.Table) {
		m.Windows = append(m.Windows, batch.Window{Span: span, Content: batch.AllRows, MayHaveDeletes: true, Checked: t.at.UnixMicro()})
	}
	t.windows, t.retired = m.Windows, true
	if j.DryRun {
		j.result.Outcome, j.result.Windows = Planned, len(m.Windows)
	}
	return t, nil
}
