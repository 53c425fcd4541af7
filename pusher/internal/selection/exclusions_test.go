package selection

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/shared/batch"
)

func TestExclusionsAccumulateUntilTheirTablesAreDropped(t *testing.T) {
	exclusion := func(place string, holders map[uint32]string) batch.Exclusion {
		return batch.Exclusion{Names: []string{"card"}, Place: place, Holders: holders}
	}
	before := []batch.Exclusion{
		exclusion("a.2", map[uint32]string{1: "a.2", 2: "detached.2", 3: "dropped.2"}),
		exclusion("renamed.2", map[uint32]string{4: "renamed.2"}),
		exclusion("gone.2", map[uint32]string{5: "gone.2"}),
		exclusion("older.2", nil),
	}
	now := []batch.Exclusion{exclusion("a.2", map[uint32]string{1: "a.2", 6: "attached.1"})}
	if diff := cmp.Diff([]uint32{2, 3, 4, 5}, DepartedHolders(before, now)); diff != "" {
		t.Errorf("departed (-want +got):\n%s", diff)
	}
	want := []batch.Exclusion{
		exclusion("a.2", map[uint32]string{1: "a.2", 2: "detached.2", 6: "attached.1"}),
		before[1],
		before[3],
	}
	if diff := cmp.Diff(want, Accumulate(before, now, []uint32{3, 5})); diff != "" {
		t.Errorf("exclusions (-want +got):\n%s", diff)
	}
}

func TestOnlyAPlainCopyIsATwin(t *testing.T) {
	users := original{name: "users", columns: strings.Fields("id name email plan")}
	absent := original{name: "users"}
	for _, c := range []struct {
		of            original
		name, columns string
		twin          bool
	}{
		{users, "backup", "id name email plan", true},
		{users, "archive", "id name email plan archived_at", true},
		{users, "users_2024", "id email", true},
		{users, "oldUsers2", "id email", true},
		{users, "newsletter", "id email", false},
		{users, "abusers", "id email", false},
		{users, "users_invites", "id email token sent_at", false},
		{absent, "users_old", "id email", true},
		{absent, "orders", "id email", false},
	} {
		if got := c.of.resembles(c.name, strings.Fields(c.columns), "email"); got != c.twin {
			t.Errorf("%s (%s) is a twin: %t", c.name, c.columns, got)
		}
	}
}

func TestSomeColumnsOfATableAreACopyUnlessTheNameIsGeneric(t *testing.T) {
	wide := original{name: "wide", columns: strings.Fields("id name card city country born")}
	for columns, twin := range map[string]bool{"card id": true, "card": true, "card player": false, "name id": false} {
		names := strings.Fields(columns)
		got := wide.resembles("fix_1234", names, names[0])
		if got != twin {
			t.Errorf("(%s) is a twin: %t", columns, got)
		}
	}
}
