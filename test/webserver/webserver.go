// Package webserver serves HTTP from inside a test, on an address that the test bed's pods can reach too.
package webserver

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/util/cert"
)

// Start serves handler on a free port of listenIP until the test ends, and returns its scheme://host:port.
// If secure, it serves HTTPS, and ca is the certificate to trust, in PEM form.
func Start(t testing.TB, listenIP string, secure bool, handler http.Handler) (origin, ca string) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("web server: %v", err)
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(listenIP, "0"))
	check(err)
	// Tests provoke failures on purpose, and read them from the client's side.
	web := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	t.Cleanup(web.Close)
	if !secure {
		web.Start()
		return web.URL, ""
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(listenIP, nil, nil)
	check(err)
	own, err := tls.X509KeyPair(chain, key)
	check(err)
	web.TLS = &tls.Config{Certificates: []tls.Certificate{own}}
	web.StartTLS()
	return web.URL, string(chain)
}
