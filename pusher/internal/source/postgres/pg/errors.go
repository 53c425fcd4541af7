package pg

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
)

// ErrWithheld is a function that the role may not call.
var ErrWithheld = errors.New("the role may not call it")

// parseError is the server's refusal of a statement that it has not run, so its text holds no value.
type parseError struct{ error }

func (p parseError) Unwrap() error { return p.error }

// Explain adds the fix to PostgreSQL's errors. It keeps the server's own text only where that cannot hold a value.
func Explain(err error) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return err
	}
	safe := holdsNoValue(refusal) || errors.As(err, new(parseError)) || errors.As(err, new(*pgconn.ConnectError))
	message := refusal.Message
	if !safe {
		message = fmt.Sprintf("%s (SQLSTATE %s; PostgreSQL's log has the details)", conditionName(refusal.Code), refusal.Code)
	}
	code := refusal.Code
	switch {
	case refusal.Routine == "check_enable_rls":
		return problem.New(message+": row-level security would hide rows from the copy", "give the role BYPASSRLS")
	case code == pgerrcode.InsufficientPrivilege && strings.Contains(message, " function "):
		return problem.Wrap(fmt.Errorf("%s: %w", message, ErrWithheld), "run GRANT EXECUTE ON FUNCTION "+lastWord(message)+" TO the role")
	case code == pgerrcode.InsufficientPrivilege:
		return problem.New(message, "grant the role USAGE on the schema and SELECT on the whole table")
	case code == pgerrcode.CharacterNotInRepertoire || code == pgerrcode.UntranslatableCharacter:
		return problem.New("a value holds bytes that are not valid in the database's encoding, or have no UTF-8 form",
			"correct it, or ship the column as bytes with `computed:` and `exclude:`")
	case code == pgerrcode.OutOfMemory && strings.Contains(refusal.Hint, "max_locks_per_transaction"):
		return problem.New("the server has no room for the locks of all that is read", "raise max_locks_per_transaction")
	case code == pgerrcode.LockNotAvailable:
		return source.ErrLocked
	case code == pgerrcode.SerializationFailure || code == pgerrcode.DeadlockDetected || strings.HasPrefix(code, "57P"):
		return fmt.Errorf("%w: %s", source.ErrInterrupted, message)
	case safe:
		return err
	case pgerrcode.IsDataException(code) || refusal.Where != "":
		return fmt.Errorf("an expression failed on a row: %s", message)
	default:
		return fmt.Errorf("PostgreSQL refused the read: %s", message)
	}
}

// holdsNoValue reports whether an error speaks only of the statement, the catalog or the server.
// A function can raise any code with any text, and a cast can quote its input under many codes.
func holdsNoValue(refusal *pgconn.PgError) bool {
	if slices.Contains([]string{"aclcheck_error", "check_enable_rls"}, refusal.Routine) {
		return true
	}
	if refusal.Where != "" {
		return false
	}
	code := refusal.Code
	return refusal.Position > 0 ||
		pgerrcode.IsConnectionException(code) ||
		pgerrcode.IsInvalidTransactionState(code) ||
		pgerrcode.IsTransactionRollback(code) ||
		pgerrcode.IsInsufficientResources(code) ||
		pgerrcode.IsObjectNotInPrerequisiteState(code) ||
		pgerrcode.IsOperatorIntervention(code)
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// conditionName returns an SQLSTATE's standard name, such as "division by zero".
func conditionName(code string) string {
	name := pgerrcode.Name(code)
	if name == "" {
		return "an error of the database's own"
	}
	return strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2"))
}

func lastWord(text string) string { return text[strings.LastIndex(text, " ")+1:] }

// isRefusal reports whether the server has refused a statement for a reason that another try would meet again.
func isRefusal(err error) bool {
	explained := Explain(err)
	return errors.As(err, new(*pgconn.PgError)) && !errors.Is(explained, source.ErrInterrupted) && !errors.Is(explained, source.ErrLocked)
}

// explainVersions explains the failure of a query for nothing but xmin and ctid.
func explainVersions(err error) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer || (refusal.Code != pgerrcode.FeatureNotSupported && refusal.Code != pgerrcode.InternalError) {
		return err
	}
	return problem.New(
		fmt.Sprintf("the xmin of its rows cannot be read, as in a columnar or compressed table, "+
			"so changes cannot be told (%s)", refusal.Message),
		"use `mode: snapshot`")
}
