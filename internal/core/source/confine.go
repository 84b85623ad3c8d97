package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// maxLinkHops is as many links as Linux follows in one path.
const maxLinkHops = 40

// Confine turns each symbolic link under dir that leads outside it, or has an absolute target, into a link to itself.
// That troubles no module that leaves it alone, and fails every use of it: a missing file could go unnoticed. A dir that does not exist holds no links.
func Confine(dir string) error {
	root, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var outward []string
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		name, err := filepath.Rel(root, file)
		if err == nil && !staysInside(root, name) {
			outward = append(outward, file)
		}
		return err
	})
	for _, file := range outward {
		err = cmp.Or(err, os.Remove(file), os.Symlink(filepath.Base(file), file))
	}
	return err
}

var loop = regexp.MustCompile(`too\s+many\s+(levels\s+of\s+symbolic\s+)?links`)

// ExplainLink names the cause of an error that came from a link which Confine has cut. Any other stays as it is.
func ExplainLink(err error) error {
	if err == nil || !loop.MatchString(err.Error()) {
		return err
	}
	return invalid("the module uses a symbolic link that leads outside the source, or in a loop; give it a relative target inside the source: %v", err)
}

// fill has write put a source into dir, which must be empty or absent. The result is
// confined. After a failure, dir is gone.
func fill(dir string, write func() error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return cmp.Or(err, fmt.Errorf("cannot check out into %s: it is not empty", dir))
	}
	err := write()
	if err == nil {
		err = Confine(dir)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return err
}

// ModuleDir returns the directory that a spec's source.path names inside dir.
func ModuleDir(dir, path string) (string, error) {
	name := filepath.Clean(path)
	if !filepath.IsLocal(name) || !staysInside(dir, name) {
		return "", invalid("source.path %q leads outside the source; use a relative path inside it, such as envs/prod", path)
	}
	module := filepath.Join(dir, name)
	info, err := os.Stat(module)
	if err != nil {
		return "", invalid("source.path %q does not exist in the source; correct the path or add the directory", path)
	}
	if !info.IsDir() {
		return "", invalid("source.path %q is a file; name the directory that holds the module", path)
	}
	return module, nil
}

// staysInside follows name from root one step at a time, as the kernel would.
// os.Root does the same, but stops at a missing step, and the engine creates
// directories later: ".terraform/../../x" dangles only until init has run.
func staysInside(root, name string) bool {
	at, rest := ".", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		if !filepath.IsLocal(next) {
			return false
		}
		info, err := os.Lstat(filepath.Join(root, next))
		if err != nil {
			// A path too long to look at may still be short enough to reach through links.
			missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
			return missing && !slices.Contains(rest, "..")
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := os.Readlink(filepath.Join(root, next))
		if hops++; err != nil || hops > maxLinkHops || filepath.IsAbs(target) {
			return false
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return true
}
