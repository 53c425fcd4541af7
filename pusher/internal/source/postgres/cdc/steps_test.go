package cdc

import (
	"testing"
	"time"

	"waybill.invalid/shared/batch"
)

func TestStepsFor(t *testing.T) {
	fields := [][]byte{[]byte("1")}
	var (
		none     = row{}
		whole    = row{fields: fields, whole: true}
		part     = row{fields: fields}
		filtered = row{fields: fields, whole: true, hidden: true}
		untried  = row{fields: fields, hidden: true}

		plain     = rules{sendsKey: true}
		where     = rules{sendsKey: true, filtered: true}
		repairing = rules{sendsKey: true, keysMayBeTaken: true}
		unproven  = rules{sendsKey: true, keysMayBeTaken: true, keysMayRepeat: true}
	)
	for name, c := range map[string]struct {
		rules         rules
		operation     Operation
		before, after row
		sameKey       bool
		want          steps
	}{
		"insert":                       {plain, Insert, none, whole, false, steps{writeNew: true}},
		"update":                       {plain, Update, none, whole, false, steps{writeNew: true}},
		"delete":                       {plain, Delete, part, none, false, steps{deleteOld: true}},
		"unsent value":                 {plain, Update, none, part, false, steps{lookUpNew: true}},
		"unsent value and a new key":   {plain, Update, part, part, false, steps{deleteOld: true, lookUpNew: true}},
		"leaves the filter":            {where, Update, whole, filtered, true, steps{deleteOld: true}},
		"passes, old row unknown":      {where, Update, none, whole, false, steps{writeNew: true}},
		"fails, old row unknown":       {where, Update, none, filtered, false, steps{recopy: true}},
		"delete of a key alone":        {where, Delete, untried, none, false, steps{recopy: true}},
		"new key, old row unknown":     {where, Update, untried, whole, false, steps{recopy: true, writeNew: true}},
		"old key unknown":              {rules{}, Update, none, whole, false, steps{recopy: true, writeNew: true}},
		"insert after a purge":         {repairing, Insert, none, whole, false, steps{deleteNew: true, writeNew: true}},
		"update after a purge":         {repairing, Update, whole, whole, true, steps{writeNew: true}},
		"new key after a purge":        {repairing, Update, part, whole, false, steps{deleteOld: true, deleteNew: true, writeNew: true}},
		"delete of a possible twin":    {unproven, Delete, whole, none, false, steps{deleteOld: true, lookUpOld: true}},
		"possible twin enters a where": {unproven, Update, filtered, whole, true, steps{deleteNew: true, writeNew: true}},
	} {
		got := c.rules.stepsFor(&event{operation: c.operation, before: c.before, after: c.after}, c.sameKey)
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestCommitsConfirmOnlyTheVeryCommit(t *testing.T) {
	at := time.UnixMicro(1_700_000_000_000_000)
	recorded := batch.Offset{LSN: 100, Committed: at.UnixMicro()}
	for name, c := range map[string]struct {
		offset batch.Offset
		shown  transaction
		want   bool
	}{
		"the same":       {recorded, transaction{lsn: 100, committed: at}, true},
		"another time":   {recorded, transaction{lsn: 100, committed: at.Add(time.Microsecond)}, false},
		"another place":  {recorded, transaction{lsn: 108, committed: at}, false},
		"none on record": {batch.Offset{LSN: 100}, transaction{lsn: 108, committed: at}, true},
	} {
		seen := commits{}
		seen.expect(c.offset)
		seen.note(c.shown)
		got := seen.confirm(c.offset)
		if got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestWholeOldRow(t *testing.T) {
	key := []byte("1")
	value := []byte("")
	for name, c := range map[string]struct {
		values  [][]byte
		outside []int
		want    bool
	}{
		"a bare key":                {[][]byte{key, nil, nil}, []int{1, 2}, false},
		"one more value":            {[][]byte{key, nil, value}, []int{1, 2}, true},
		"every partition sends all": {[][]byte{key, nil, nil}, nil, true},
	} {
		got := wholeOldRow(c.values, c.outside)
		if got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
