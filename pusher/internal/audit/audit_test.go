package audit

import (
	"errors"
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
)

const (
	incremental = "mode: incremental"
	snapshot    = "mode: snapshot"
	cdc         = "mode: cdc"
)

var modes = []string{incremental, snapshot, cdc}

func TestEqual(t *testing.T) {
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			r := newPushedRig(t, mode)
			result := r.audit(Options{Repair: true})
			wantResult(t, result, "equal, 20 rows")
			if len(result.Notes) > 0 || len(result.Windows) > 0 || result.Horizon != 0 || result.BytesBilled != bytesPerAnswer {
				t.Errorf("result = %+v, want no notes, windows or horizon, and one answer billed", result)
			}
			if len(r.pushes) > 0 {
				t.Errorf("an equal table was pushed with %+v", r.pushes)
			}
		})
	}
}

func TestDamageIsFoundAndRepaired(t *testing.T) {
	tests := []struct {
		kind   string
		damage func(*function, int64)
		key    int64
		counts string
		note   string
	}{
		{"missing", (*function).deleteRow, 3, "19 rows, 1 missing", "such as id=3"},
		{"extra", (*function).insertRow, 99, "21 rows, 1 extra", "such as id=99"},
		{"doubled", (*function).doubleRow, 5, "21 rows, 1 doubled", "such as id=5"},
		{"different", (*function).changeRow, 7, "20 rows, 1 different", "such as id=7"},
	}
	for _, mode := range modes {
		for _, test := range tests {
			t.Run(mode+"/"+test.kind, func(t *testing.T) {
				r := newPushedRig(t, mode)
				test.damage(r.function, test.key)
				wantResult(t, r.audit(Options{}), "differs, "+test.counts+", not OK", test.note)
				wantResult(t, r.audit(Options{Repair: true}), "repaired, "+test.counts, test.note)
				if got := r.function.final.Rows(); !slices.Equal(got, r.db.Rows(table)) {
					t.Errorf("after the repair the final table has %v", got)
				}
			})
		}
	}
}

func TestChangesSinceThePush(t *testing.T) {
	insert := func(r *rig) { r.insert(21, 23) }
	update := func(r *rig) { r.update(4) }
	remove := func(r *rig) { sourcetest.Delete(r.db, table, 4) }
	tests := []struct {
		name     string
		settings string
		change   func(*rig)
		want     string
		notes    []string
	}{
		{name: "insert", change: insert, want: "not pushed yet, 20 rows, 3 unpushed"},
		{name: "update", change: update, want: "not pushed yet, 20 rows, 1 unpushed"},
		{name: "delete", change: remove, want: "not pushed yet, 20 rows, 1 unpushed"},
		{name: "cdc insert", settings: cdc, change: insert, want: "not pushed yet, 20 rows, 3 unpushed"},
		{name: "cdc update", settings: cdc, change: update, want: "not pushed yet, 20 rows, 1 unpushed"},
		{name: "snapshot", settings: snapshot, change: update, want: "not judged, 20 rows", notes: []string{"the snapshot has changed"}},
		{
			name: "damage beside an update",
			change: func(r *rig) {
				r.update(4)
				r.function.changeRow(5)
			},
			want:  "differs, 20 rows, 1 different, 1 unpushed, not OK",
			notes: []string{"id=5"},
		},
		{
			name: "an updated row is missing",
			change: func(r *rig) {
				r.update(4)
				r.function.deleteRow(4)
			},
			want:  "differs, 19 rows, 1 missing, not OK",
			notes: []string{"id=4"},
		},
		{
			name: "a row is lost on both sides",
			change: func(r *rig) {
				sourcetest.Delete(r.db, table, 4)
				r.function.deleteRow(4)
			},
			want: "differs, 19 rows, 1 missing, not OK",
		},
		{
			name:     "a column is added",
			settings: "exclude: [note]",
			change: func(r *rig) {
				r.configure("")
			},
			want:  "not judged, 20 rows",
			notes: []string{"only the others were compared"},
		},
		{
			name:   "the cursor changes",
			change: func(r *rig) { r.configure("cursor: place") },
			want:   "not judged, 20 rows",
			notes:  []string{"its rows were only counted"},
		},
		{
			name:   "a failover",
			change: func(r *rig) { r.db.SetMoment(func(m *source.Moment) { m.Timeline++ }) },
			want:   "not judged, 20 rows",
			notes:  []string{"its rows were only counted"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newPushedRig(t, test.settings)
			test.change(r)
			wantResult(t, r.audit(Options{}), test.want, test.notes...)
			if len(r.pushes) > 0 {
				t.Errorf("the table was pushed with %+v", r.pushes)
			}
		})
	}
}

func TestQuick(t *testing.T) {
	tests := []struct {
		name     string
		settings string
		change   func(*rig)
		want     string
	}{
		{"misses a changed value", incremental, func(r *rig) { r.function.changeRow(3) }, "equal, 20 rows"},
		{"finds a changed version", incremental, func(r *rig) { r.function.row(3).Version++ }, "differs, 20 rows, 1 different, not OK"},
		{"finds a missing row", incremental, func(r *rig) { r.function.deleteRow(3) }, "differs, 19 rows, 1 missing, not OK"},
		{"notices a change in the source", incremental, func(r *rig) { r.update(3) }, "not pushed yet, 20 rows"},
		{"counts a snapshot", snapshot, func(r *rig) { r.function.insertRow(99) }, "differs, 21 rows, 1 extra, not OK"},
		{"checks a cdc table's total", cdc, func(r *rig) { r.function.deleteRow(3) }, "differs, 19 rows, not OK"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newPushedRig(t, test.settings)
			test.change(r)
			wantResult(t, r.audit(Options{Quick: true}), test.want)
			r.wantRequests(1)
			if parts := r.function.requests[0].Parts; len(parts) > 0 {
				t.Errorf("rows were uploaded in %+v", parts)
			}
		})
	}
}

func TestBefore(t *testing.T) {
	tests := []struct {
		name     string
		settings string
		update   int64
		want     string
		notes    []string
		horizon  uint64
	}{
		{name: "no change", want: "equal, 20 rows", horizon: 2},
		{name: "a change at the bound", update: 10, want: "not pushed yet, 20 rows, 1 unpushed", horizon: 3},
		{name: "a change below it", update: 9, want: "not pushed yet, 20 rows, 1 unpushed, not OK", notes: []string{"not pushed yet: 1"}},
		{name: "a filter", settings: "where: id > 0", want: "not judged, 20 rows, not OK", notes: []string{"`where:` leaves out"}},
		{name: "applied deletes", settings: "deletes: apply", want: "not judged, 20 rows, not OK", notes: []string{"set `deletes: mark`"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newPushedRig(t, test.settings)
			if test.update != 0 {
				r.update(test.update)
			}
			result := r.audit(Options{Before: "10"})
			wantResult(t, result, test.want, test.notes...)
			if result.Horizon != test.horizon {
				t.Errorf("horizon = %d, want %d", result.Horizon, test.horizon)
			}
		})
	}
}

func TestBeforeMustSuitTheCursor(t *testing.T) {
	result := newPushedRig(t, incremental).audit(Options{Before: "yesterday"})
	wantFailure(t, result, "--before")
	if !errors.Is(result.Err, config.ErrUsage) {
		t.Errorf("error = %v, want one of usage", result.Err)
	}
}

func TestBeforeHoldsAfterARepair(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.function.deleteRow(3)
	if result := r.audit(Options{Before: "10"}); result.OK || result.Horizon != 0 {
		t.Errorf("a damaged table has the result %+v", result)
	}
	result := r.audit(Options{Before: "10", Repair: true})
	wantResult(t, result, "repaired, 19 rows, 1 missing")
	if result.Horizon != 2 || result.BytesBilled != 2*bytesPerAnswer {
		t.Errorf("result = %+v, want the second audit's horizon, and both audits' bytes", result)
	}
}

func TestRepairOfADroppedTable(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.function.dropTable()
	wantResult(t, r.audit(Options{}), "differs, not OK", "the final table was dropped")
	wantResult(t, r.audit(Options{Repair: true}), "repaired", "the final table was dropped")
	wantResult(t, r.audit(Options{}), "equal, 20 rows")
}

func TestRepairCannotBringBackMarkedRows(t *testing.T) {
	r := newPushedRig(t, incremental)
	sourcetest.Delete(r.db, table, 4)
	r.push(push.Options{})
	r.function.final.Marked = nil
	const note = "0 marked rows, but the ledger records 1: the source cannot give them back"
	wantResult(t, r.audit(Options{Repair: true}), "differs, 19 rows, not OK", note)
	if len(r.pushes) > 0 {
		t.Errorf("no window is damaged, but the table was pushed with %+v", r.pushes)
	}

	r.function.changeRow(5)
	wantResult(t, r.audit(Options{Repair: true}), "differs, 19 rows, 1 different, not OK", note)
}

func TestRepairWhosePushFails(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.function.deleteRow(3)
	r.db.Fail(table, nil, errors.New("permission denied"))
	result := r.audit(Options{Repair: true})
	wantFailure(t, result, "permission denied")
	wantResult(t, result, "failed, 19 rows, 1 missing, not OK")

	wantResult(t, r.audit(Options{}), "differs, 19 rows, 1 missing, not OK", "the last push failed: permission denied")
}

func TestCDCTellsExtraRowsFromDeletes(t *testing.T) {
	r := newPushedRig(t, cdc)
	r.large = true
	sourcetest.Delete(r.db, table, 4)
	r.function.insertRow(99)
	wantResult(t, r.audit(Options{}), "differs, 21 rows, 1 extra, 1 unpushed, not OK", "such as id=99")
	if len(r.pushes) != 1 {
		t.Errorf("pushes = %+v, want one", r.pushes)
	}
}

func TestCDCThatCannotBePushedIsNotJudged(t *testing.T) {
	r := newPushedRig(t, cdc)
	sourcetest.Delete(r.db, table, 4)
	r.entry.Paused = true
	wantResult(t, r.audit(Options{}), "not judged, 20 rows, 1 unpushed", "extra rows cannot be told from deletes")
}

func TestInsertsOnlyFindsOnlyMissingRows(t *testing.T) {
	r := newPushedRig(t, cdc+", inserts_only: true")
	sourcetest.Delete(r.db, table, 4)
	r.function.changeRow(5)
	wantResult(t, r.audit(Options{}), "equal, 20 rows")
	wantResult(t, r.audit(Options{Before: "10"}), "not judged, 20 rows, not OK", "updates that `inserts_only` does not follow: 1")
	r.function.deleteRow(6)
	wantResult(t, r.audit(Options{}), "differs, 19 rows, 1 missing, not OK", "id=6")
}
