//go:build integration

package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func TestLFSFilesComeWholeOrNotAtAll(t *testing.T) {
	server := gitserver.StartTLS(t, loopback)
	server.RequireBasicAuth("me", oddSecret)
	g := Git{URL: server.URL, LFS: true, Auth: auth(map[string]string{"username": "me", "password": oddSecret, "ca.crt": server.CA})}
	const settings = "[lfs]\nfetchexclude = *\nskipdownloaderrors = true\n"
	holding := func(content string) files {
		return files{".gitattributes": gitserver.LFSAttributes, ".lfsconfig": settings, "a/code.bin": content}
	}
	wantCheckout(t, g, server.Commit("main", holding(server.StoreLarge("large"))), holding("large"))

	fetch := func(size int) error {
		return g.Fetch(t.Context(), server.Commit("main", holding(gitserver.Pointer(strings.Repeat("1", 64), size))), filepath.Join(t.TempDir(), "source"), t.TempDir())
	}
	wantFailure(t, fetch(1), v1alpha1.ReasonSourceUnavailable, "Git LFS")
	wantFailure(t, fetch(MaxCheckoutBytes), v1alpha1.ReasonSourceInvalid, "512 MiB")
}
