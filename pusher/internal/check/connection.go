package check

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/api/googleapi"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/source/postgres/conninfo"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// ConnectionFix says what to do about a failure to reach PostgreSQL.
func ConnectionFix(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "28P01":
			return "put the role's password in ~/.pgpass (mode 0600), or in the file that PGPASSFILE names"
		case "28000":
			return "check the role's name, that it has LOGIN, and that pg_hba.conf admits this host"
		case "3D000":
			return "correct the database's name in the source"
		case "42501":
			return "grant the role CONNECT on the database"
		case "42704":
			return "correct that name in the source, or remove it: it is no keyword of libpq's and no setting of the server's"
		case "53300":
			return "lower `connections`, or raise the limit of the role or the server"
		default:
			return "remove the cause; PostgreSQL's log may say more"
		}
	}
	switch {
	case errors.Is(err, pg.ErrWithheld):
		return "give that grant, or read from another server of the database"
	case errors.Is(err, conninfo.ErrRevocation):
		return "give sslcrl a current list from each CA in the chain, and replace a certificate that is revoked"
	case errors.Is(err, conninfo.ErrWrongPeer):
		return "check that the socket is PostgreSQL's, and set requirepeer to the user that the server runs as"
	case strings.Contains(err.Error(), "require_auth check"), strings.Contains(err.Error(), "channel binding"):
		return "make pg_hba.conf ask for what require_auth and channel_binding demand; channel binding needs TLS and scram-sha-256"
	case strings.Contains(err.Error(), "sslcertmode check"):
		return "give sslcert and sslkey, and set ssl_ca_file in the server so that it asks for them"
	case strings.Contains(err.Error(), "GSS auth"), strings.Contains(err.Error(), "does not support SCRAM"):
		return "Kerberos and OAuth are not supported: let pg_hba.conf admit the role by scram-sha-256 or cert"
	case strings.Contains(err.Error(), "server protocol version"):
		return "remove min_protocol_version, or use PostgreSQL 18 or later"
	case strings.Contains(err.Error(), "protocol version"):
		return "set ssl_min_protocol_version and ssl_max_protocol_version to include a version that the server allows"
	case errors.As(err, new(*tls.CertificateVerificationError)) || strings.Contains(err.Error(), "x509:"):
		return "give the server's CA as sslrootcert, and connect by a name that its certificate holds"
	case strings.Contains(err.Error(), "server refused TLS"):
		return "turn `ssl` on in the server; only on a network that you trust, set sslmode=disable"
	case errors.As(err, new(*net.DNSError)):
		return "correct the host's name in the source"
	default:
		return "check the source's host and port, and that PostgreSQL 14 or later runs there and listens to this host"
	}
}

// adviseTLS warns of a connection that leaves the machine and could be read on its way.
func adviseTLS(url string) []Finding {
	const fix = "add sslmode=verify-full to the source, and sslrootcert if the CA is your own"
	c, err := pg.Parse(url)
	if err != nil {
		return nil
	}
	remote := slices.DeleteFunc(conninfo.Routes(&c.ConnConfig.Config), isLocal)
	if slices.ContainsFunc(remote, func(route *pgconn.FallbackConfig) bool { return route.TLSConfig == nil }) {
		return []Finding{newAdvice("source", "the connection may go without TLS", fix)}
	}
	if slices.ContainsFunc(remote, func(route *pgconn.FallbackConfig) bool { return !conninfo.Verifies(route.TLSConfig) }) {
		return []Finding{newAdvice("source", "the server's certificate is not verified", fix)}
	}
	return nil
}

func isLocal(route *pgconn.FallbackConfig) bool {
	address, _ := netip.ParseAddr(route.Host) // a name is no loopback address
	return route.Host == "localhost" || strings.HasPrefix(route.Host, "/") || address.IsLoopback()
}

// BucketFix says what to do about a failure to use the bucket.
func BucketFix(err error) string {
	code := 0
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		code = refusal.Code
	}
	switch {
	case code == http.StatusNotFound || errors.Is(err, storage.ErrBucketNotExist):
		return "correct `bucket`: `terraform output` names it"
	case code == http.StatusForbidden:
		return "the pusher's account needs storage.objectViewer on the bucket and storage.objectUser on tables/, which `terraform apply` grants"
	default:
		return "check GOOGLE_APPLICATION_CREDENTIALS, that its certificate or token has not expired, and HTTPS_PROXY if this host needs one"
	}
}

// WithFix adds the usual fix to a failure to reach the source or the bucket, unless it has one.
func WithFix(err error) error {
	switch {
	case errors.As(err, new(problem.Error)):
		return err
	case errors.As(err, new(push.SourceError)), errors.As(err, new(*pgconn.ConnectError)):
		return problem.Wrap(err, ConnectionFix(err))
	case errors.As(err, new(*googleapi.Error)), errors.As(err, new(*url.Error)), errors.Is(err, storage.ErrBucketNotExist):
		return problem.Wrap(err, BucketFix(err))
	default:
		return err
	}
}
