package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Git is a ref in a remote repository.
type Git struct {
	// URL is an https, http, ssh or git URL, or user@host:path.
	URL string
	// Ref is a branch, a tag, a full commit ID or a name that begins with refs/.
	// Empty means the default branch.
	Ref string
	// Auth is the data of a Secret with Flux's keys: username and password,
	// bearerToken and ca.crt for HTTP; identity, known_hosts and password (the
	// identity's passphrase) for SSH; or those of a GitHub App.
	Auth map[string]secret.Value
	// Submodules and LFS have Fetch bring those too.
	Submodules, LFS bool
}

const (
	// maxListingBytes bounds what the operator reads of one repository's refs.
	maxListingBytes = 8 << 20
	// maxListingMemory bounds each of git's processes, since git holds all that the server sends before it prints any.
	maxListingMemory = 48 << 20
)

var (
	fullCommit  = regexp.MustCompile(`^(?i:[0-9a-f]{40}|[0-9a-f]{64})$`)
	shortCommit = regexp.MustCompile(`^(?i:[0-9a-f]{7,39})$`)
	outOfMemory = regexp.MustCompile(`(?i)out of memory|cannot allocate memory`)
)

// Refs maps the full name of each ref, and HEAD, to its commit, or a tag to its digest.
type Refs map[string]string

// ResolveOffline answers where the server has no say: for a bad URL or a full commit ID.
func (g Git) ResolveOffline() (commit string, settled bool, err error) {
	if _, err := parseURL(g.URL); err != nil {
		return "", true, err
	}
	if fullCommit.MatchString(g.Ref) {
		return strings.ToLower(g.Ref), true, nil
	}
	return "", false, nil
}

// Request is what List asks for, and with which credentials. Equal requests have the same answer.
func (g Git) Request() (address string, auth map[string]secret.Value) { return g.URL, g.Auth }

// List asks for every ref, so that one answer serves any Ref and no Ref is ever an argument.
// Only Diagnose may show its error.
func (g Git) List(ctx context.Context, scratch string) (Refs, error) {
	c, err := g.newClient(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.memoryLimit = maxListingMemory
	tooLarge := failure.New(v1alpha1.ReasonSourceInvalid,
		"the list of refs in %s is too large; delete old refs, or set source.git.ref to a full commit ID", g.URL)
	listing := Refs{}
	err = c.run(ctx, func(out io.Reader) error {
		limited := &io.LimitedReader{R: out, N: maxListingBytes}
		lines := bufio.NewScanner(limited)
		for lines.Scan() {
			// Git prints a name as the server sent it, line breaks included, so a line may begin with anything.
			if id, name, ok := strings.Cut(lines.Text(), "\t"); ok && fullCommit.MatchString(id) {
				// The commit of an annotated tag follows the tag's own line, and replaces it.
				listing[strings.TrimSuffix(name, "^{}")] = id
			}
		}
		if limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong) {
			return tooLarge
		}
		return lines.Err()
	}, "ls-remote", "--", g.URL)
	if said(err, outOfMemory) {
		return nil, tooLarge
	}
	return listing, err
}

// Pick returns the commit that the ref names in what List returned.
func (g Git) Pick(listing Refs) (string, error) {
	branch, tag := listing["refs/heads/"+g.Ref], listing["refs/tags/"+g.Ref]
	commit, fix := cmp.Or(branch, tag), "push it, or set source.git.ref to a branch, tag or full commit ID that exists"
	switch {
	case g.Ref == "" || g.Ref == "HEAD":
		commit = listing["HEAD"]
	case strings.HasPrefix(g.Ref, "refs/"):
		commit = listing[g.Ref]
	case branch != "" && tag != "" && branch != tag:
		return "", failure.New(v1alpha1.ReasonSourceInvalid,
			"%[1]q is both a branch and a tag in %[2]s, at different commits; set source.git.ref to refs/heads/%[1]s or refs/tags/%[1]s", g.Ref, g.URL)
	case shortCommit.MatchString(g.Ref):
		fix = "if it is a commit, give its full ID in source.git.ref"
	}
	if commit == "" {
		return "", failure.New(v1alpha1.ReasonRefNotFound, "%s does not exist in %s; %s", g.RefName(), g.URL, fix)
	}
	return commit, nil
}

// RefName is how messages refer to the ref.
func (g Git) RefName() string {
	if g.Ref == "" {
		return "the default branch"
	}
	return fmt.Sprintf("ref %q", g.Ref)
}
