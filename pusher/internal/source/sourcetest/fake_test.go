package sourcetest

import "testing"

func TestFakePassesTheSuite(t *testing.T) {
	Suite(t, func(*testing.T) Database { return NewFake("fake") })
}
