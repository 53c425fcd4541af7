package postgres

import "testing"

// SkipIfShort skips a test that needs a server, since `go test -short` must pass on a machine that has none.
func SkipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("needs PostgreSQL")
	}
}

// StartForTest starts a server that is closed with the test. Under -short it skips the test.
func StartForTest(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	SkipIfShort(tb)
	server, err := Start(tb.Context(), settings...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
	})
	return server
}
