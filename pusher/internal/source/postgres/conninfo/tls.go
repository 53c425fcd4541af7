package conninfo

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
)

// prepareTLS decides which files pgx is to read, and sees that they can be used.
func (s settings) prepareTLS(servers []server) error {
	mode := s.get("sslmode")
	if s.get("sslnegotiation") == "direct" && (mode == "disable" || mode == "allow") {
		return problem.New(s.label("sslnegotiation")+" is direct, which needs TLS", "set sslmode=verify-full")
	}
	if !slices.ContainsFunc(servers, func(one server) bool { return !isSocket(one.name) }) {
		return nil
	}
	if mode == "disable" && s.get("sslrootcert") != systemRoots {
		// pgx would read the CA's file even so.
		s.set("sslrootcert", setting{})
		return nil
	}
	if err := s.checkRootCertificate(); err != nil {
		return err
	}
	if s.get("sslcertmode") == "disable" {
		return nil
	}
	return s.checkClientCertificate()
}

// configureTLS applies the TLS keywords that pgx lacks.
func (s settings) configureTLS(conn *pgconn.Config) error {
	oldest := cmp.Or(tlsVersions[strings.ToLower(s.get("ssl_min_protocol_version"))], tls.VersionTLS12)
	newest := cmp.Or(tlsVersions[strings.ToLower(s.get("ssl_max_protocol_version"))], tls.VersionTLS13)
	if oldest > newest {
		cause := fmt.Sprintf("%s is below %s, which is TLSv1.2 unless set",
			s.label("ssl_max_protocol_version"), s.label("ssl_min_protocol_version"))
		return problem.New(cause, "raise it")
	}
	for _, route := range Routes(conn) {
		if route.TLSConfig == nil {
			continue
		}
		route.TLSConfig.MinVersion = oldest
		route.TLSConfig.MaxVersion = newest
		if err := s.configureVerification(route.TLSConfig); err != nil {
			return err
		}
	}
	return nil
}

// Verifies reports whether a connection checks the server's certificate against a CA.
func Verifies(config *tls.Config) bool {
	return !config.InsecureSkipVerify || config.VerifyPeerCertificate != nil
}

func (s settings) configureVerification(config *tls.Config) error {
	if !Verifies(config) {
		for _, name := range []string{"sslcrl", "sslcrldir"} {
			if s.get(name) != "" {
				return problem.New(s.label(name)+" has no effect unless the server's certificate is verified", "set sslmode=verify-full")
			}
		}
		return nil
	}
	if _, err := s.readRevocations(); err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: config.RootCAs}
	if s.get("sslsni") == "0" && !config.InsecureSkipVerify {
		// crypto/tls announces the name that it verifies, so the name is verified below instead.
		options.DNSName = config.ServerName
		config.ServerName = ""
		config.InsecureSkipVerify = true
	}
	config.VerifyPeerCertificate = func(presented [][]byte, _ [][]*x509.Certificate) error {
		chains, err := verify(presented, options)
		if err != nil {
			return err
		}
		return s.checkRevocations(chains)
	}
	return nil
}

// verify returns the chains from a server's certificate, which is presented first, to a trusted CA.
func verify(presented [][]byte, options x509.VerifyOptions) ([][]*x509.Certificate, error) {
	certificates, err := x509.ParseCertificates(slices.Concat(presented...))
	if err != nil {
		return nil, err
	}
	options.Intermediates = x509.NewCertPool()
	for _, intermediate := range certificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	return certificates[0].Verify(options)
}
