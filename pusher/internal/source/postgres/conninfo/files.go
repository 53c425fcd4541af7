package conninfo

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
)

// systemRoots is the sslrootcert that stands for the operating system's CAs.
const systemRoots = "system"

func inHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return filepath.Join("~", name)
	}
	return filepath.Join(home, name)
}

// defaultFile returns one of libpq's files in ~/.postgresql, or "" if there is none.
func defaultFile(name string) string {
	path := inHome(filepath.Join(".postgresql", name))
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// useDefaultFile fills in a keyword that is not given at all.
func (s settings) useDefaultFile(name, file string) {
	_, given := s[name]
	if !given {
		s.set(name, setting{value: defaultFile(file)})
	}
}

func withoutPath(err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if ok {
		return failure.Err
	}
	return err
}

// fileError says what is wrong with the file that a keyword names, and how to put it right.
func (s settings) fileError(name, fault, fix string) error {
	return problem.New(fmt.Sprintf("%s: %s %s", s.label(name), s.get(name), fault), fix)
}

func (s settings) readFile(name string) ([]byte, error) {
	content, err := os.ReadFile(s.get(name))
	if err != nil {
		return nil, unreadable(s.label(name), s.get(name), err)
	}
	return content, nil
}

func unreadable(label, path string, err error) error {
	fix := "correct the path"
	if errors.Is(err, fs.ErrPermission) {
		fix = "let the user that runs Waybill read it"
	}
	return problem.New(fmt.Sprintf("%s: %s cannot be read (%v)", label, path, withoutPath(err)), fix)
}

func (s settings) checkCertificates(name string) ([]byte, error) {
	content, err := s.readFile(name)
	if err != nil {
		return nil, err
	}
	if !x509.NewCertPool().AppendCertsFromPEM(content) {
		return nil, s.fileError(name, "holds no certificate in PEM form",
			"name the right file, or convert it with `openssl x509 -inform der`")
	}
	return content, nil
}

func (s settings) checkRootCertificate() error {
	s.useDefaultFile("sslrootcert", "root.crt")
	if s.get("sslrootcert") == "" || s.get("sslrootcert") == systemRoots {
		return nil
	}
	_, err := s.checkCertificates("sslrootcert")
	return err
}

func (s settings) checkClientCertificate() error {
	named := s.get("sslcert") != "" || s.get("sslkey") != ""
	s.useDefaultFile("sslcert", "postgresql.crt")
	s.useDefaultFile("sslkey", "postgresql.key")
	if s.get("sslcert") == "" || s.get("sslkey") == "" {
		if named {
			return problem.New(fmt.Sprintf("a client certificate needs both %s and %s", s.label("sslcert"), s.label("sslkey")),
				"give the other too")
		}
		s.set("sslcert", setting{})
		s.set("sslkey", setting{})
		return nil
	}
	certificate, err := s.checkCertificates("sslcert")
	if err != nil {
		return err
	}
	key, err := s.readKey()
	if err != nil {
		return err
	}
	if _, err := tls.X509KeyPair(certificate, key); err != nil {
		return s.fileError("sslkey", fmt.Sprintf("is not the key of %s (%v)", s.get("sslcert"), err),
			"name a key and a certificate that belong together")
	}
	return nil
}

// readKey returns the client's key in PEM form, decrypted.
func (s settings) readKey() ([]byte, error) {
	content, err := s.readFile("sslkey")
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(content)
	switch {
	case block == nil:
		return nil, s.fileError("sslkey", "holds no key in PEM form",
			"name the right file, or convert it with `openssl pkey -inform der`")
	case bytes.Contains(content, []byte("BEGIN ENCRYPTED PRIVATE KEY")):
		return nil, s.fileError("sslkey", "is encrypted as PKCS #8, which is not supported",
			"convert it with `openssl pkey -traditional -aes256`")
	case block.Headers["DEK-Info"] == "":
		return content, nil
	}
	plain, err := x509.DecryptPEMBlock(block, []byte(s.get("sslpassword"))) //nolint:staticcheck // pgx reads no other encrypted form
	if err != nil {
		return nil, s.fileError("sslkey", "is encrypted, and sslpassword is missing or wrong", "set PGSSLPASSWORD")
	}
	return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: plain}), nil
}

// explainUnreadPassfile adds to the server's refusal of a password that the password file could not be read.
// That is no error in itself, since the server may ask for no password.
func (s settings) explainUnreadPassfile(conn *pgconn.Config) {
	const invalidPassword = "28P01"
	if conn.Password != "" || s.get("passfile") == "" {
		return
	}
	_, unread := s.readFile("passfile")
	if unread == nil {
		return
	}
	keepOpen := conn.OnPgError
	conn.OnPgError = func(session *pgconn.PgConn, refusal *pgconn.PgError) bool {
		if refusal.Code == invalidPassword {
			refusal.Message += "; " + unread.Error()
		}
		return keepOpen(session, refusal)
	}
}
