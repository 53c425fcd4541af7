package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"waybill.invalid/shared/sandbox/rig"
)

func TestLibpqKeywordsServeReadingAndReplication(t *testing.T) {
	r := setUp(t, plainTable, "")
	r.Source = fmt.Sprintf("postgres://%s@localhost:%s/%[1]s?hostaddr=127.0.0.1&keepalives=1&keepalives_idle=30&gssencmode=disable"+
		"&ssl_min_protocol_version=TLSv1.2&sslcompression=0&fallback_application_name=copy", r.Database, r.Postgres.Port)
	r.Config(captureT)
	wantExit(t, r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL()+"&keepalives=1"), 0)
	r.Push()
	r.Exec(plainGrowth)
	r.Push()
	wantStreamed(t, r, "t")
	wantSame(t, r, "t", "id, v")
}

// identity is a certificate and its key.
type identity struct {
	t           *testing.T
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// newIdentity returns a certificate that issuer has signed, or a CA's if issuer is nil.
func newIdentity(t *testing.T, name string, issuer *identity) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		DNSNames:  []string{name},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(time.Hour),
	}
	if issuer == nil {
		template.IsCA = true
		template.BasicConstraintsValid = true
		template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
		issuer = &identity{t, template, key}
	}
	der, signErr := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	certificate, err := x509.ParseCertificate(der)
	if err := errors.Join(signErr, err); err != nil {
		t.Fatal(err)
	}
	return &identity{t, certificate, key}
}

func (id *identity) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.certificate.Raw})
}

// keyPEM returns the key, encrypted unless the password is empty.
func (id *identity) keyPEM(password string) []byte {
	der, err := x509.MarshalECPrivateKey(id.key)
	block := &pem.Block{Type: "EC PRIVATE KEY", Bytes: der}
	if err == nil && password != "" {
		block, err = x509.EncryptPEMBlock(rand.Reader, block.Type, der, []byte(password), x509.PEMCipherAES256) //nolint:staticcheck // users have such keys
	}
	if err != nil {
		id.t.Fatal(err)
	}
	return pem.EncodeToMemory(block)
}

func (id *identity) revocationPEM(validFor time.Duration, revoked ...*identity) []byte {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().Add(validFor)}
	for _, other := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: other.certificate.SerialNumber, RevocationTime: list.ThisUpdate}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, id.certificate, id.key)
	if err != nil {
		id.t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der})
}

// writePrivate writes files that only the owner of dir may read.
func writePrivate(t *testing.T, dir string, files map[string][]byte) {
	t.Helper()
	var owner syscall.Stat_t
	if err := syscall.Stat(dir, &owner); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600), os.Chown(path, int(owner.Uid), int(owner.Gid)))
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTLSKeywordsAreHonouredOrExplained(t *testing.T) {
	r := setUp(t, plainTable, "", rig.OwnPostgres("ssl_max_protocol_version=TLSv1.2"))
	ca := newIdentity(t, "ca", nil)
	server := newIdentity(t, "db.localhost", ca)
	client := newIdentity(t, "client", ca)
	writePrivate(t, r.Select(`SHOW data_directory`).String(), map[string][]byte{
		"server.crt":  server.certificatePEM(),
		"server.key":  server.keyPEM(""),
		"ca.crt":      ca.certificatePEM(),
		"pg_hba.conf": []byte("host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"),
	})
	writePrivate(t, r.Dir, map[string][]byte{
		"ca.crt":                    ca.certificatePEM(),
		"stranger.crt":              newIdentity(t, "ca", nil).certificatePEM(),
		"client.crt":                client.certificatePEM(),
		"client.key":                client.keyPEM("hunter2"),
		"server.key":                server.keyPEM(""),
		"pkcs8.key":                 pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY"}),
		"binary.der":                ca.certificate.Raw,
		"clear.crl":                 ca.revocationPEM(time.Hour, client),
		"revoked.crl":               ca.revocationPEM(time.Hour, server),
		"expired.crl":               ca.revocationPEM(-time.Minute),
		"stranger.crl":              newIdentity(t, "ca", nil).revocationPEM(time.Hour),
		"lists/0123abcd.r0":         ca.revocationPEM(time.Hour, server),
		"home/.postgresql/root.crl": ca.revocationPEM(time.Hour, server),
	})
	r.Exec(fmt.Sprintf(`ALTER ROLE %s PASSWORD 'hunter2'`, r.Database))
	r.Exec(`ALTER SYSTEM SET ssl_ca_file = 'ca.crt'`)
	r.Exec(`ALTER SYSTEM SET ssl = on`)
	r.Exec(`SELECT pg_reload_conf()`)
	r.Until("TLS", func() bool { return r.Select(`SHOW ssl`).String() == "on" })

	const byAddress = "hostaddr=127.0.0.1 host=db.localhost "
	const anyName = "host=127.0.0.1 sslmode=verify-ca "
	for _, c := range []struct {
		settings, variable string
		exit               int
		want               string
	}{
		{byAddress + "channel_binding=require require_auth=scram-sha-256", "", 0, "0 pieces of advice"},
		{byAddress + "sslsni=0", "", 0, "1 of 1 tables"},
		{byAddress + "sslcrl=clear.crl", "", 0, "1 of 1 tables"},
		{byAddress + "sslcert=client.crt sslkey=client.key sslpassword=hunter2 sslcertmode=require", "", 0, "1 of 1 tables"},
		{byAddress + "host=other.localhost", "", 1, "not other.localhost"},
		{byAddress + "host=other.localhost sslsni=0", "", 1, "not other.localhost"},
		{byAddress + "sslrootcert=stranger.crt sslsni=0", "", 1, "unknown authority"},
		{byAddress + "sslcrl=revoked.crl", "", 1, "is revoked"},
		{byAddress + "sslcrl=expired.crl", "", 1, "expired on"},
		{byAddress + "sslcrl=stranger.crl", "", 1, "no list is signed by"},
		{anyName + "sslcrldir=lists", "", 1, "is revoked"},
		{anyName + "sslrootcert=stranger.crt", "", 1, "unknown authority"},
		{anyName, "PGSSLCRL=revoked.crl", 1, "is revoked"},
		{anyName, "HOME=" + filepath.Join(r.Dir, "home"), 1, "is revoked"},
		{anyName, "PGSSLMINPROTOCOLVERSION=TLSv1.3", 1, "a version that the server allows"},
		{anyName, "PGGSSENCMODE=require", 2, "gssencmode (from PGGSSENCMODE)"},
		{anyName + "require_auth=md5", "", 1, "make pg_hba.conf ask"},
		{anyName + "sslcertmode=require", "", 1, "give sslcert and sslkey"},
		{anyName + "keepalive=1", "", 1, "no keyword of libpq's"},
		{anyName + "password='' passfile=lists", "", 1, "passfile: lists cannot be read (is a directory)"},
		{anyName + "sslrootcert=absent.crt", "", 2, "sslrootcert: absent.crt cannot be read (no such file or directory)"},
		{anyName + "sslrootcert=binary.der", "", 2, "sslrootcert: binary.der holds no certificate"},
		{anyName + "sslcrl=absent.crl", "", 2, "sslcrl: absent.crl cannot be read"},
		{anyName + "sslcrl=ca.crt", "", 2, "sslcrl: ca.crt holds no revocation list"},
		{anyName + "sslcrldir=home", "", 2, "openssl rehash"},
		{anyName + "sslcert=client.crt", "", 2, "needs both sslcert and sslkey"},
		{anyName + "sslcert=client.crt", "PGSSLKEY=absent.key", 2, "sslkey (from PGSSLKEY): absent.key cannot be read"},
		{anyName + "sslcert=client.crt sslkey=client.key", "", 2, "sslkey: client.key is"},
		{anyName + "sslcert=client.crt sslkey=server.key", "", 2, "server.key is not the key of client.crt"},
		{anyName + "sslcert=client.crt sslkey=pkcs8.key", "", 2, "pkcs8.key is encrypted as PKCS #8"},
		{anyName + "sslcert=client.crt sslkey=binary.der", "", 2, "binary.der holds no key"},
	} {
		r.Source = fmt.Sprintf("port=%s user=%s password=hunter2 sslmode=verify-full sslrootcert=ca.crt %s", r.Postgres.Port, r.Database, c.settings)
		r.Config("tables: [t]")
		r.PusherEnv = []string{"HOME=" + r.Dir}
		if c.variable != "" {
			r.PusherEnv = append(r.PusherEnv, c.variable)
		}
		result := r.Run("check")
		if result.Code != c.exit || !strings.Contains(result.String(), c.want) || strings.Contains(result.String(), "hunter2") {
			t.Errorf("%s %s: want exit status %d, %q and no password: %s", c.variable, c.settings, c.exit, c.want, result)
		}
	}
}
