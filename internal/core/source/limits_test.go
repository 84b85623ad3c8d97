package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

const (
	smartHTTP = "HTTP/1.1 200 OK\r\nContent-Type: application/x-git-upload-pack-advertisement\r\n\r\n001e# service=git-upload-pack\n0000"
	someID    = "1111111111111111111111111111111111111111"
)

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// serveRaw answers any request with first, and then repeats again until the client hangs up.
// It stops at a size that only a client with no limit would read.
func serveRaw(t *testing.T, first, again string) (address string, sent *atomic.Int64) {
	t.Helper()
	listener, err := net.Listen("tcp", loopback+":0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	sent = new(atomic.Int64)
	answer := func(conn net.Conn) {
		defer conn.Close()
		_, _ = conn.Read(make([]byte, 4096))
		_, err := io.WriteString(conn, first)
		for batch := strings.Repeat(again, 1000); batch != "" && err == nil && sent.Add(int64(len(batch))) < 4*maxListingMemory; {
			_, err = io.WriteString(conn, batch)
		}
		_, _ = io.Copy(io.Discard, conn)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn)
		}
	}()
	return listener.Addr().String(), sent
}

// addRefs gives the repository so many more refs, with names as long as a forge's.
func addRefs(t *testing.T, server *gitserver.Server, commit string, count int) {
	t.Helper()
	var packed []byte
	for i := range count {
		packed = fmt.Appendf(packed, "%s refs/merge-requests/%06d/head\n", commit, i)
	}
	must(t, os.WriteFile(filepath.Join(server.Dir, "packed-refs"), packed, 0o600))
}

func TestAnEndlessListOfRefsIsCutOffInsideGit(t *testing.T) {
	ref := packet(someID + " refs/heads/canary\n")
	for name, c := range map[string]struct{ scheme, first, again string }{
		"smart HTTP":     {"http", smartHTTP, ref},
		"dumb HTTP":      {"http", "HTTP/1.1 200 OK\r\n\r\n", someID + "\trefs/heads/canary\n"},
		"git, version 0": {"git", "", ref},
		"git, version 2": {"git", packet("version 2\n") + packet("ls-refs\n") + "0000", ref},
		"capabilities":   {"git", packet("version 2\n"), ref},
	} {
		t.Run(name, func(t *testing.T) {
			address, sent := serveRaw(t, c.first, c.again)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := Git{URL: c.scheme + "://" + address + "/repo"}.resolve(ctx, t.TempDir())
			wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "too large", "full commit ID")
			// The kernel's buffers take some too.
			gomega.NewWithT(t).Expect(sent.Load()).To(gomega.BeNumerically("<", 2*maxListingMemory))
		})
	}
}

func TestAHundredThousandRefsAreWithinTheLimits(t *testing.T) {
	server := gitserver.StartTLS(t, loopback)
	commit := server.Commit("main", files{"f": "1"})
	addRefs(t, server, commit, 100_000)
	// Git holds the authorities in memory too, and a system has about this many.
	g := Git{URL: server.URL, Auth: auth(files{"ca.crt": strings.Repeat(server.CA, 100)})}
	gomega.NewWithT(t).Expect(g.resolve(t.Context(), t.TempDir())).To(gomega.Equal(commit))
}

func TestAListThatGitCanHoldMayStillBeTooLargeToRead(t *testing.T) {
	long := someID + " refs/heads/" + strings.Repeat("x", 1000) + "\n"
	for scheme, answer := range map[string]string{
		"git":  strings.Repeat(packet(long), maxListingBytes/1000) + "0000",
		"http": "HTTP/1.1 200 OK\r\nContent-Length: 100042\r\nConnection: close\r\n\r\n" + someID + "\t" + strings.Repeat("x", 100_000) + "\n",
	} {
		address, _ := serveRaw(t, answer, "")
		_, err := Git{URL: scheme + "://" + address + "/repo"}.resolve(t.Context(), t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "too large")
	}
}

func TestAServerCannotPassItsOwnTextOffAsACommit(t *testing.T) {
	address, _ := serveRaw(t, packet(someID+" refs/heads/x\ncanary\trefs/heads/main\n")+"0000", "")
	_, err := Git{URL: "git://" + address + "/repo", Ref: "main"}.resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonRefNotFound)
}

// lookUps are a look-up over each transport that needs no ssh.
func lookUps(t *testing.T, ctx func() context.Context, address string) (errs []error) {
	t.Helper()
	for _, scheme := range []string{"http", "git"} {
		_, err := Git{URL: scheme + "://" + address + "/repo"}.resolve(ctx(), t.TempDir())
		errs = append(errs, err)
	}
	o := OCI{URL: "oci://" + address + "/repo", Insecure: true}
	_, err := o.List(ctx(), "")
	return append(errs, o.Diagnose(err))
}

func TestNothingThatAServerSaysIsShownOrLogged(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	const rest = " canary\r\nWarning: 299 - \"canary\"\r\nContent-Type: text/plain\r\nContent-Length: 6\r\n\r\ncanary"
	for _, answer := range []string{
		"HTTP/1.1 418" + rest,
		"HTTP/1.1 507" + rest,
		"HTTP/1.1 302 Found\r\nLocation: /canary\r\nConnection: close\r\nX:" + rest,
		"HTTP/1.1 401 No\r\nWWW-Authenticate: Bearer realm=\"canary\"\r\nConnection: close\r\nX:" + rest,
		"HTTP/1.1 200 OK\r\nDocker-Content-Digest: canary\r\nConnection: close\r\nX: \r\nContent-Type: text/plain\r\nContent-Length: 7\r\n\r\ncanary\n",
	} {
		address, _ := serveRaw(t, answer, "")
		for _, err := range lookUps(t, t.Context, address) {
			wantFailure(t, err, v1alpha1.ReasonSourceUnavailable)
			gomega.NewWithT(t).Expect(strings.ReplaceAll(err.Error(), address, "")).NotTo(gomega.MatchRegexp(`\d`))
		}
	}
	log.SetOutput(io.Discard)
	gomega.NewWithT(t).Expect(logged.String()).To(gomega.BeEmpty())
}

func TestARegistrysEndlessHeadersOrTokenAreCutOff(t *testing.T) {
	token, sentToken := serveRaw(t, "HTTP/1.1 200 OK\r\n\r\n{\"token\": \"", "canary")
	challenger, _ := serveRaw(t, fmt.Sprintf("HTTP/1.1 %d No\r\nWWW-Authenticate: Bearer realm=\"http://%s\"\r\n\r\n", http.StatusUnauthorized, token), "")
	oversized, _ := serveRaw(t, "HTTP/1.1 200 OK\r\nContent-Type: a/b\r\nContent-Length: 1\r\nDocker-Content-Digest: sha256:"+strings.Repeat("1", 64)+
		"\r\nX: "+strings.Repeat("x", maxHeaderBytes)+"\r\n\r\n", "")
	for _, address := range []string{challenger, oversized} {
		o := OCI{URL: "oci://" + address + "/repo", Insecure: true}
		_, err := o.List(t.Context(), "")
		wantFailure(t, o.Diagnose(err), v1alpha1.ReasonSourceUnavailable)
	}
	gomega.NewWithT(t).Expect(sentToken.Load()).To(gomega.And(gomega.BeNumerically(">", 0), gomega.BeNumerically("<", maxListingMemory)))
}

func TestAStalledServerIsGivenUpOnOverEveryTransport(t *testing.T) {
	address, _ := serveRaw(t, "", "")
	deadline := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	for _, err := range lookUps(t, deadline, address) {
		wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, "in time")
	}
}
