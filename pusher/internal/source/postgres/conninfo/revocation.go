package conninfo

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"waybill.invalid/pusher/internal/problem"
)

// ErrRevocation says that the revocation lists do not clear the server's certificate.
var ErrRevocation = errors.New("the revocation lists do not clear the server")

// hashedName matches the names that `openssl rehash` gives to revocation lists.
var hashedName = regexp.MustCompile(`^[0-9a-f]{8}\.r\d+$`)

// checkRevocations reads the lists anew, since they are replaced while `push --follow` runs.
func (s settings) checkRevocations(chains [][]*x509.Certificate) error {
	lists, err := s.readRevocations()
	if err != nil || len(lists) == 0 {
		return err
	}
	for _, chain := range chains {
		err = checkChain(chain, lists, time.Now())
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("%w: %w", ErrRevocation, err)
}

// checkChain requires, as libpq does, a current list from each CA in the chain.
func checkChain(chain []*x509.Certificate, lists []*x509.RevocationList, now time.Time) error {
	if len(chain) == 1 {
		return checkCertificate(chain[0], chain[0], lists, now)
	}
	for i, issuer := range chain[1:] {
		if err := checkCertificate(chain[i], issuer, lists, now); err != nil {
			return err
		}
	}
	return nil
}

func checkCertificate(certificate, issuer *x509.Certificate, lists []*x509.RevocationList, now time.Time) error {
	var newest *x509.RevocationList
	for _, list := range lists {
		issued := bytes.Equal(list.RawIssuer, issuer.RawSubject) && list.CheckSignatureFrom(issuer) == nil
		if issued && (newest == nil || list.ThisUpdate.After(newest.ThisUpdate)) {
			newest = list
		}
	}
	if newest == nil {
		return fmt.Errorf("no list is signed by %q", issuer.Subject)
	}
	for _, revoked := range newest.RevokedCertificateEntries {
		if revoked.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
			return fmt.Errorf("the certificate of %q is revoked", certificate.Subject)
		}
	}
	if !newest.NextUpdate.IsZero() && now.After(newest.NextUpdate) {
		return fmt.Errorf("the list of %q expired on %s", issuer.Subject, newest.NextUpdate.Format(time.DateOnly))
	}
	return nil
}

// readRevocations returns the lists in sslcrl and sslcrldir, or else in ~/.postgresql/root.crl.
// Unlike libpq, it does not pass over a file that is missing.
func (s settings) readRevocations() ([]*x509.RevocationList, error) {
	if s.get("sslcrldir") == "" {
		return readLists(s.label("sslcrl"), cmp.Or(s.get("sslcrl"), defaultFile("root.crl")))
	}
	lists, err := readLists(s.label("sslcrl"), s.get("sslcrl"))
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.get("sslcrldir"))
	if err != nil {
		return nil, unreadable(s.label("sslcrldir"), s.get("sslcrldir"), err)
	}
	for _, entry := range entries {
		if !hashedName.MatchString(entry.Name()) {
			continue
		}
		more, err := readLists(s.label("sslcrldir"), filepath.Join(s.get("sslcrldir"), entry.Name()))
		if err != nil {
			return nil, err
		}
		lists = append(lists, more...)
	}
	if len(lists) == 0 {
		return nil, s.fileError("sslcrldir", "holds no revocation list under a hashed name", "run `openssl rehash` on it")
	}
	return lists, nil
}

// readLists returns the lists in a file, or none if the path is empty.
func readLists(label, path string) ([]*x509.RevocationList, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(label, path, err)
	}
	var lists []*x509.RevocationList
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "X509 CRL" {
			continue
		}
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, problem.Wrap(fmt.Errorf("%s: %s cannot be used (%w)", label, path, err), "get a version 2 list from the CA")
		}
		lists = append(lists, list)
	}
	if len(lists) == 0 {
		return nil, problem.New(fmt.Sprintf("%s: %s holds no revocation list in PEM form", label, path),
			"name the right file, or convert it with `openssl crl -inform der`")
	}
	return lists, nil
}
