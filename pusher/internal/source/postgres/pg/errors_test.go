package pg

import (
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestExplainKeepsNoTextThatCouldHoldAValue(t *testing.T) {
	const inFunction = "PL/pgSQL function f() line 1 at RAISE"
	for _, refusal := range []pgconn.PgError{
		{Code: pgerrcode.RaiseException, Where: inFunction},
		{Code: pgerrcode.InsufficientPrivilege, Where: inFunction},
		{Code: pgerrcode.SerializationFailure, Where: inFunction},
		{Code: pgerrcode.QueryCanceled, Where: inFunction},
		{Code: "ZZ123", Where: inFunction},
		{Code: pgerrcode.InvalidTextRepresentation},
		{Code: pgerrcode.UndefinedTable},
		{Code: pgerrcode.InternalError},
	} {
		refusal.Message = "bad number 4111"
		got := Explain(&refusal).Error()
		if strings.Contains(got, "4111") || !strings.Contains(got, refusal.Code) {
			t.Errorf("%s is explained as %q", refusal.Code, got)
		}
	}
}

func TestUnreadableVersionsNameTheCauseAndTheFix(t *testing.T) {
	got := explainVersions(&pgconn.PgError{Code: pgerrcode.FeatureNotSupported, Message: "no system columns here"}).Error()
	for _, want := range []string{"xmin", "columnar", "no system columns here", "mode: snapshot"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q does not say %q", got, want)
		}
	}
}

func TestOldServerIsToldByItsVersion(t *testing.T) {
	for version, refused := range map[string]bool{"13.9 (Debian 13.9-1)": true, "9.6.24": true, "14.0": false, "18beta1": false} {
		err := checkVersion(version)
		if (err != nil) != refused {
			t.Errorf("%s: %v", version, err)
		}
	}
}
