package source

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
// be empty or absent. Submodules that are not asked for become empty directories.
// The result is confined. After a failure, dir is gone.
func (g Git) Fetch(ctx context.Context, commit, dir, scratch string) error {
	if !fullCommit.MatchString(commit) {
		return invalid("%q is not a full commit ID; give all of its digits", commit)
	}
	c, err := g.newClient(ctx, scratch)
	if err != nil {
		return err
	}
	defer c.close()
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	err = fill(dir, func() error { return c.checkOut(ctx, commit, dir, &tally{}) })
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

// tally is what a checkout has taken so far, with its submodules.
type tally struct {
	files, size int64
	submodules  int
}

// checkOut works on a copy of the client, whose source is the repository at hand.
func (c client) checkOut(ctx context.Context, commit, dir string, taken *tally) error {
	// The objects go beside the files, on disk, since scratch counts against memory.
	gitDir := filepath.Join(dir, ".git")
	c.env, c.dir = slices.Concat(c.env, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}), dir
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
	links := map[string]string{}
	measure := func(tree io.Reader) error { return c.measure(commit, tree, taken, links) }
	if err := c.run(ctx, measure, "ls-tree", "-r", "-t", "-z", "--long", commit); err != nil {
		return err
	}
	err := c.run(ctx, nil, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
	if err == nil && c.source.LFS {
		err = c.pullLFS(ctx, commit, gitDir, taken)
	}
	if err == nil && c.source.Submodules && len(links) > 0 {
		err = c.checkOutSubmodules(ctx, commit, dir, links, taken)
	}
	return errors.Join(err, os.RemoveAll(gitDir))
}

// bounded stops a download once gitDir outgrows the limit. Git has none of its own.
func (c *client) bounded(ctx context.Context, commit, gitDir string, limit int64) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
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
	return ctx, stop
}

func (c *client) download(ctx context.Context, commit, gitDir string, limit int64) error {
	ctx, stop := c.bounded(ctx, commit, gitDir, limit)
	defer stop(nil)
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

// pullLFS puts the files of Git LFS in place of their pointers, which say beforehand how large they are.
func (c *client) pullLFS(ctx context.Context, commit, gitDir string, taken *tally) error {
	for _, args := range [][]string{
		{"update-ref", "--no-deref", "HEAD", commit}, {"config", "remote.origin.url", c.source.URL}, {"lfs", "install", "--local", "--skip-repo"},
	} {
		if err := c.run(ctx, nil, args...); err != nil {
			return err
		}
	}
	var listing struct{ Files []struct{ Size int64 } }
	if err := c.run(ctx, func(out io.Reader) error { return json.NewDecoder(out).Decode(&listing) }, "lfs", "ls-files", "--json"); err != nil {
		return err
	}
	for _, file := range listing.Files {
		if err := c.count(commit, taken, 0, file.Size); err != nil {
			return err
		}
	}
	ctx, stop := c.bounded(ctx, commit, gitDir, MaxCheckoutBytes)
	defer stop(nil)
	// The repository's .lfsconfig may not leave any out, or let one that is missing pass.
	return c.run(ctx, nil, "-c", "lfs.skipdownloaderrors=false", "-c", "lfs.transfer.maxretries=2", "lfs", "pull", "--include=", "--exclude=", "origin")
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

// measure reads the listing of a tree, since a small download can unpack to any size. It puts the commit of each submodule in links, by path.
func (c *client) measure(commit string, tree io.Reader, taken *tally, links map[string]string) error {
	return eachRecord(tree, func(record string) error {
		// A record is: mode, type, ID, size, and after a tab the path. The size of a directory is "-".
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		if len(fields) != 4 {
			return nil
		}
		if fields[1] == "commit" {
			links[path] = fields[2]
		}
		size, _ := strconv.ParseInt(fields[3], 10, 64)
		return c.count(commit, taken, 1, size)
	})
}

// eachRecord reads what git prints under -z.
func eachRecord(out io.Reader, visit func(string) error) error {
	records := bufio.NewScanner(out)
	records.Split(func(data []byte, _ bool) (int, []byte, error) {
		if record, _, whole := bytes.Cut(data, []byte{0}); whole {
			return len(record) + 1, record, nil
		}
		return 0, nil, nil
	})
	for records.Scan() {
		if err := visit(records.Text()); err != nil {
			return err
		}
	}
	return records.Err()
}

func (c *client) count(commit string, taken *tally, files, size int64) error {
	if taken.files += files; taken.files > MaxCheckoutFiles {
		return c.tooLarge(commit, fmt.Sprintf("%d files and directories", MaxCheckoutFiles))
	}
	if taken.size += min(size, MaxCheckoutBytes+1); taken.size > MaxCheckoutBytes {
		return c.tooLarge(commit, fmt.Sprintf("%d MiB of files", MaxCheckoutBytes>>20))
	}
	return nil
}

func (c *client) tooLarge(commit, limit string) error {
	return invalid("commit %s of %s has more than %s; move the module to a smaller repository", commit, c.source.URL, limit)
}
