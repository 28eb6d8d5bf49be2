package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"
	"time"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// identity is a self-signed certificate for loopback, so it is its own authority.
type identity struct {
	certFile, keyFile string
	pair              tls.Certificate
}

func newIdentity(t *testing.T) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: rand.Text()},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"server.test"},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	noError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	noError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	noError(t, err)
	s := site{t: t}
	return identity{s.file("cert.pem", string(certPEM)), s.file("key.pem", string(keyPEM)), pair}
}

// server returns a listener's configuration, which demands a certificate if any clients are given.
func (id identity) server(clients ...identity) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{id.pair}, ClientCAs: x509.NewCertPool()}
	for _, client := range clients {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs.AddCert(client.pair.Leaf)
	}
	return config
}

// terminateTLS stands in front of the embedded engine, which cannot listen with TLS.
func terminateTLS(t *testing.T, config *tls.Config, backend string) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	noError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(client net.Conn) {
		defer client.Close()
		if client.(*tls.Conn).Handshake() != nil {
			// Closing with unread bytes would send a reset, which can overtake the alert.
			raw := client.(*tls.Conn).NetConn().(*net.TCPConn)
			_ = raw.CloseWrite()
			_, _ = io.Copy(io.Discard, raw)
			return
		}
		server, err := net.Dial("tcp", backend)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(client)
		}
	}()
	return listener.Addr().String()
}

// closedPort is bound and never listens, so no other server can take it.
func closedPort(t *testing.T) int {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	noError(t, err)
	syscall.CloseOnExec(fd)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	noError(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	addr, err := syscall.Getsockname(fd)
	noError(t, err)
	return addr.(*syscall.SockaddrInet4).Port
}

func closedAddr(t *testing.T) string { return fmt.Sprint("127.0.0.1:", closedPort(t)) }
