package emulator

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// An authority signs a certificate for whichever host a client asks for.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(0, 0, 30),
		KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	root := template("idpath local cloud")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &authority{key, certificate}, err
}

func (a *authority) issue(host string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leaf := template("idpath")
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if net.ParseIP(host) != nil {
		leaf.IPAddresses = []net.IP{net.ParseIP(host)}
	} else {
		leaf.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// Certificate is the PEM that clients of the proxy must trust.
func (c *Cloud) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.authority.certificate.Raw})
}

// tunnel answers CONNECT by being the host that is asked for.
func (c *Cloud) tunnel(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // the handshake fails if this does
	host := hostOf(r)
	secure := tls.Server(conn, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.authority.issue(host) }})
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second)) // as above
	if err := secure.Handshake(); err != nil {
		c.refuse(host, "TLS", "the client did not finish the handshake; it may not trust the certificate in SSL_CERT_FILE")
		_ = conn.Close()
		return
	}
	_ = conn.SetDeadline(time.Time{})
	// The outer server's limits ended with the hijack, so this one needs its own to drop a client that stalls.
	server := &http.Server{
		Handler:      c,
		ReadTimeout:  10 * time.Second,
		WriteTimeout: time.Minute,
		IdleTimeout:  time.Minute,
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	_ = server.Serve(&oneConn{conn: secure}) // it returns at the second Accept, and the connection lives on
}

// A oneConn is a listener that has a single connection.
type oneConn struct {
	conn net.Conn
	once sync.Once
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	err = net.ErrClosed
	l.once.Do(func() { conn, err = l.conn, nil })
	return conn, err
}

func (l *oneConn) Close() error { return nil }

func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
