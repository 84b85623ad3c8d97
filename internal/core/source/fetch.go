package source

import (
	"bufio"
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
)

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
