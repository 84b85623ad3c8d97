package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout = 30 * time.Second
	stallTimeout   = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// NewWebClient trusts the authorities in ca, which may be empty, besides the system's.
func NewWebClient(ca string) (*http.Client, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM([]byte(ca))
	// net/http reads the proxy variables once, before a runner has set those of its Run.
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	dialer := net.Dialer{Timeout: connectTimeout}
	return &http.Client{Transport: &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatient{conn}, nil
		},
		TLSClientConfig: &tls.Config{RootCAs: roots},
		// A digest is of the bytes as stored, even if the server calls their gzip an encoding.
		DisableCompression: true,
		// net/http logs whatever a server sends on an idle connection.
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}}, nil
}

// impatient gives up on a server that has gone silent, however long a download takes.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// transferCause is like cause, for Go's errors, which hold port numbers and signed URLs. It is empty for one that it does not know.
func transferCause(err error) string {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, broken := errors.AsType[*net.OpError](err)
	slow, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return diskFull
	case unresolved:
		return noSuchHost
	case slow != nil && slow.Timeout():
		return timedOut
	case broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection failed or was cut; check the URL, and that the network allows the connection"
	}
	return ""
}
