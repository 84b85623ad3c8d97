package source

import (
	"cmp"
	"context"
	_ "crypto/sha256" // The digest package knows only the hashes that are linked in.
	_ "crypto/sha512"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/go-digest"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// download is an archive on its way from a server.
type download struct {
	// name is how messages refer to it.
	name   string
	format format
	digest digest.Digest
	// size is what the server announced, or negative.
	size int64
	body io.Reader
	// saveAs, if set, is a file in which the archive stays.
	saveAs string
}

// unpack checks the digest, then the names and limits, and only then fills dir.
// An error of the network is returned as it is.
func (d download) unpack(ctx context.Context, dir string) error {
	err := fill(dir, func() error { return d.write(ctx, dir) })
	if problem, ok := errors.AsType[refusal](err); ok {
		return invalid("%s %s", d.name, problem)
	}
	return err
}

func (d download) write(ctx context.Context, dir string) error {
	// The archive goes on disk, since temporary files count against memory.
	file, err := os.Create(cmp.Or(d.saveAs, filepath.Join(dir, "archive")))
	if err != nil {
		return err
	}
	defer file.Close()
	if d.saveAs == "" {
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	size, err := d.receive(file)
	if err != nil {
		return err
	}
	return blameArchive(ctx, extract(ctx, d.format, io.NewSectionReader(file, 0, size), dir))
}

func (d download) receive(file io.Writer) (size int64, err error) {
	tooLarge := overLimit(MaxCheckoutBytes>>20, "MiB to download")
	if d.size > MaxCheckoutBytes {
		return 0, tooLarge
	}
	verifier := d.digest.Verifier()
	size, err = io.Copy(io.MultiWriter(file, verifier), io.LimitReader(d.body, MaxCheckoutBytes+1))
	switch {
	case err != nil:
		return 0, err
	case size > MaxCheckoutBytes:
		return 0, tooLarge
	case !verifier.Verified():
		return 0, wrongDigest(d.name, d.digest)
	}
	return size, nil
}

// wrongDigest is not permanent, since the damage may have been done on the way.
func wrongDigest(name string, want digest.Digest) error {
	return failure.New(v1alpha1.ReasonSourceInvalid,
		"%s does not match its digest %s, so it was not unpacked; check the server and any proxy, or publish it again", name, want)
}

// blameArchive takes any error that is not this machine's for a fault in the archive.
func blameArchive(ctx context.Context, err error) error {
	_, refused := errors.AsType[refusal](err)
	if _, local := errors.AsType[syscall.Errno](err); err == nil || refused || local || ctx.Err() != nil {
		return err
	}
	return refuse("is not a readable archive (%v); build it again", err)
}

func extract(ctx context.Context, each format, archive *io.SectionReader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	seen := inventory{types: map[string]fs.FileMode{".": fs.ModeDir}}
	for _, pass := range []func(entry) error{seen.admit, func(e entry) error { return e.write(root) }} {
		err := each(archive, func(e entry) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return pass(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inventory is what an archive has held so far.
type inventory struct {
	// types has the type of each path, and of the directories that paths imply.
	types   map[string]fs.FileMode
	entries int
	size    uint64
}

func (v *inventory) admit(e entry) error {
	if err := e.check(); err != nil {
		return err
	}
	if e.size > MaxCheckoutBytes-v.size {
		return overLimit(MaxCheckoutBytes>>20, "MiB of files")
	}
	v.size += e.size
	if target, known := v.types[path.Clean(e.link)]; e.mode.IsRegular() && e.link != "" && (!known || !target.IsRegular()) {
		return refuse("has a hard link, %q, to something other than one of its files; remove it", e.name)
	}
	// Every parent must be a directory, so nothing is ever written through a link.
	for name, kind := path.Clean(e.name), e.mode.Type(); ; name, kind = path.Dir(name), fs.ModeDir {
		earlier, known := v.types[name]
		if known && (!earlier.IsDir() || !kind.IsDir()) {
			return refuse("has %q twice, or as both a directory and something else; keep one", name)
		}
		if known {
			break
		}
		v.types[name] = kind
	}
	// The top directory is free.
	if v.entries++; max(v.entries, len(v.types))-1 > MaxCheckoutFiles {
		return overLimit(MaxCheckoutFiles, "files and directories")
	}
	return nil
}

func (e entry) check() error {
	steps := strings.Split(e.name, "/")
	switch kind := e.mode.Type(); {
	case max(len(e.name), len(e.link)) > maxPathBytes || slices.ContainsFunc(steps, func(s string) bool { return len(s) > maxNameBytes }):
		return refuse("has a path or link longer than %d bytes, or a name longer than %d, at %.60q; shorten it", maxPathBytes, maxNameBytes, e.name)
	case !filepath.IsLocal(e.name) || slices.Contains(steps, "..") || strings.Contains(e.name+e.link, "\x00"):
		return refuse(`has the path %q, which may leave the source; build it with relative paths and no ".."`, e.name)
	case kind != 0 && kind != fs.ModeDir && (kind != fs.ModeSymlink || e.link == ""):
		return refuse("has %q, which is not a file, a directory or a link; remove it", e.name)
	}
	return nil
}

func (e entry) write(root *os.Root) error {
	name := path.Clean(e.name)
	if e.mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch {
	case e.mode.Type() == fs.ModeSymlink:
		return root.Symlink(e.link, name)
	case e.link != "":
		return root.Link(path.Clean(e.link), name)
	}
	// As in git, all that is kept of a mode is whether the file can be run.
	mode := fs.FileMode(0o644)
	if e.mode&0o100 != 0 {
		mode = 0o755
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, e.content)
	return errors.Join(err, file.Close())
}
