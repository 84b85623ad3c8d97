package checkout

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// git returns what a command prints, or "" if it fails, as it does outside a repository.
func git(ctx context.Context, dir string, args ...string) string {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "--literal-pathspecs"}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(string(out), "\n")
}

var scpLike = regexp.MustCompile(`^[\w.-]+@[\w.-]+:`)

// fetchable returns a remote's URL without credentials, or "" if a runner could not fetch from it.
func fetchable(remote string) string {
	if scpLike.MatchString(remote) {
		return remote
	}
	parsed, err := url.Parse(remote)
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"https", "http", "ssh", "git"}, parsed.Scheme) {
		return ""
	}
	user := parsed.User.Username()
	if parsed.User, parsed.RawQuery = nil, ""; parsed.Scheme == "ssh" && user != "" {
		parsed.User = url.User(user)
	}
	return parsed.String()
}

// useGit points the source at the remote called origin, if the module is tracked in a repository that has one.
func (d *Draft) useGit(ctx context.Context, dir string) bool {
	origin := fetchable(git(ctx, dir, "config", "--get", "remote.origin.url"))
	if origin == "" || git(ctx, dir, "ls-files", "--", ".") == "" {
		return false
	}
	ref := git(ctx, dir, "branch", "--show-current")
	if ref == "" {
		ref = git(ctx, dir, "rev-parse", "HEAD")
	}
	d.Config.Source = v1alpha1.Source{
		Git: &v1alpha1.GitSource{URL: origin, Ref: ref}, Path: strings.TrimSuffix(git(ctx, dir, "rev-parse", "--show-prefix"), "/"),
	}
	d.note("the Workspace runs what is pushed to %s: add source.git.secretRef if that needs credentials", origin)
	return true
}

// inOrigin reports whether a runner would have a variable file.
func (d *Draft) inOrigin(ctx context.Context, dir, file string) bool {
	return d.Config.Source.Git != nil && !filepath.IsAbs(file) && git(ctx, dir, "ls-files", "--", file) != ""
}

const (
	// These are the API's limit on inline files, and most of etcd's on an object.
	maxInlineFiles = 200
	maxInlineBytes = 1 << 20
)

// embed makes the source inline. It takes code and templates alone, since other files may hold secrets.
func (d *Draft) embed(dir string) error {
	installed := func(path string) bool { return strings.HasPrefix(path, dataDirectory(dir)+string(filepath.Separator)) }
	paths, top := slices.DeleteFunc(d.module.Files(), installed), dir
	for _, local := range slices.DeleteFunc(d.module.Directories(), installed) {
		for !within(top, local) {
			top = filepath.Dir(top)
		}
		entries, err := os.ReadDir(local)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if name := entry.Name(); strings.HasSuffix(name, ".tftpl") || local == dir && name == ".terraform.lock.hcl" {
				paths = append(paths, filepath.Join(local, name))
			}
		}
	}
	inline, size := map[string]string{}, 0
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !utf8.Valid(content) {
			return fmt.Errorf("%s is not UTF-8 text: save it as that", path)
		}
		inline[relative(top, path)], size = string(content), size+len(content)
	}
	if len(inline) > maxInlineFiles || size > maxInlineBytes {
		return fmt.Errorf("the module has %d files and %d bytes, too much for a manifest: push it to a git remote called origin", len(inline), size)
	}
	d.Config.Source = v1alpha1.Source{Inline: inline}
	if top != dir {
		d.Config.Source.Path = relative(top, dir)
	}
	d.note("source.inline has the module's code, *.tftpl files and lock file: add any other file that it reads")
	return nil
}

func dataDirectory(dir string) string {
	given := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	if filepath.IsAbs(given) {
		return filepath.Clean(given)
	}
	return filepath.Join(dir, given)
}

// relative takes two absolute paths, for which filepath.Rel cannot fail.
func relative(base, path string) string {
	rel, _ := filepath.Rel(base, path)
	return filepath.ToSlash(rel)
}

func within(base, path string) bool { return filepath.IsLocal(relative(base, path)) }
