package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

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
	// identity's passphrase) for SSH.
	Auth map[string]secret.Value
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
	c, err := g.newClient(scratch)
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

const (
	// MaxCheckoutBytes limits the total size of a commit's or an archive's files, and of its download.
	MaxCheckoutBytes = 512 << 20
	// MaxCheckoutFiles limits the number of a commit's or an archive's files and directories.
	MaxCheckoutFiles = 100_000
)

var (
	needsHistory = regexp.MustCompile(`unadvertised object|does not support shallow`)
	noSuchCommit = regexp.MustCompile(`not our ref|couldn't find remote ref|Needed a single revision`)
)

// Fetch writes the files of a commit, and nothing of Git's, into dir, which must
// be empty or absent. Submodules become empty directories. The result has passed
// Confine. After a failure, dir is gone.
func (g Git) Fetch(ctx context.Context, commit, dir, scratch string) error {
	if !fullCommit.MatchString(commit) {
		return invalid("%q is not a full commit ID; give all of its digits", commit)
	}
	c, err := g.newClient(scratch)
	if err != nil {
		return err
	}
	defer c.close()
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	err = fill(dir, func() error { return c.checkOut(ctx, commit, dir) })
	if said(err, noSuchCommit) {
		return failure.New(v1alpha1.ReasonRefNotFound,
			"commit %s does not exist in %s; push it, or set source.git.ref to a branch, tag or commit that exists", commit, g.URL)
	}
	return g.Diagnose(err)
}

func said(err error, pattern *regexp.Regexp) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && pattern.MatchString(exit.stderr)
}

func (c *client) checkOut(ctx context.Context, commit, dir string) error {
	// The objects go beside the files, on disk, since scratch counts against memory.
	gitDir := filepath.Join(dir, ".git")
	c.env = append(c.env, "GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	// With no template there are no hooks.
	if err := c.run(ctx, nil, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	if err := c.download(ctx, commit, gitDir, MaxCheckoutBytes); err != nil {
		return err
	}
	if err := c.run(ctx, nil, "rev-parse", "--verify", commit+"^{commit}"); err != nil {
		return err
	}
	measure := func(tree io.Reader) error { return c.measure(commit, tree) }
	if err := c.run(ctx, measure, "ls-tree", "-r", "-t", "--long", commit); err != nil {
		return err
	}
	if err := c.run(ctx, nil, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit); err != nil {
		return err
	}
	return os.RemoveAll(gitDir)
}

func (c *client) download(ctx context.Context, commit, gitDir string, limit int64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Git has no limit of its own on what it fetches.
	go func() {
		for diskUse(gitDir) <= limit {
			select {
			case <-ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
		stop(c.tooLarge(commit, fmt.Sprintf("%d MiB to download", limit>>20)))
	}()
	fetch := func(args ...string) error {
		options := []string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"}
		return c.run(ctx, nil, append(options, args...)...)
	}
	err := fetch("--depth=1", "--", c.source.URL, commit)
	if said(err, needsHistory) {
		// Older servers give out only the tips of refs, so the commit has to be found behind one.
		return fetch("--", c.source.URL, "+refs/*:refs/fetched/*")
	}
	return err
}

// diskUse is approximate: git adds and renames files while it counts.
func diskUse(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// measure reads the listing of a tree, since a small download can unpack to any size.
func (c *client) measure(commit string, tree io.Reader) error {
	var files, size int64
	lines := bufio.NewScanner(tree)
	for lines.Scan() {
		// A line is: mode, type, ID, size, path. The size of a directory is "-".
		if fields := strings.Fields(lines.Text()); len(fields) > 3 {
			n, _ := strconv.ParseInt(fields[3], 10, 64)
			size += n
		}
		if files++; files > MaxCheckoutFiles {
			return c.tooLarge(commit, fmt.Sprintf("%d files and directories", MaxCheckoutFiles))
		}
		if size > MaxCheckoutBytes {
			return c.tooLarge(commit, fmt.Sprintf("%d MiB of files", MaxCheckoutBytes>>20))
		}
	}
	return lines.Err()
}

func (c *client) tooLarge(commit, limit string) error {
	return invalid("commit %s of %s has more than %s; move the module to a smaller repository", commit, c.source.URL, limit)
}
