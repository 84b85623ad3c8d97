package source

import (
	"context"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxSubmodules counts those at every depth, and so ends a repository that includes itself.
const maxSubmodules = 100

// checkOutSubmodules fills the empty directories of a commit's submodules. links has the commit of each, by path.
func (c client) checkOutSubmodules(ctx context.Context, commit, dir string, links map[string]string, taken *tally) error {
	settings := map[string]string{}
	err := c.run(ctx, func(out io.Reader) error {
		return eachRecord(out, func(record string) error {
			key, value, _ := strings.Cut(record, "\n")
			settings[key] = value
			return nil
		})
	}, "config", "--null", "--no-includes", "--blob", commit+":.gitmodules", "--list")
	if err != nil && ctx.Err() == nil {
		return invalid("commit %s of %s has submodules and no readable .gitmodules; add one, or remove them", commit, c.source.URL)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name, isPath := strings.CutSuffix(key, ".path")
		at := settings[key]
		if linked := links[at]; err == nil && isPath && linked != "" && settings[name+".update"] != "none" {
			delete(links, at)
			err = c.checkOutSubmodule(ctx, settings[name+".url"], linked, dir, at, taken)
		}
	}
	return err
}

func (c client) checkOutSubmodule(ctx context.Context, url, commit, dir, at string, taken *tally) error {
	if taken.submodules++; taken.submodules > maxSubmodules {
		return invalid("%s has more than %d submodules, counting those inside others; use fewer", c.source.URL, maxSubmodules)
	}
	parent, inner := c.source.URL, filepath.Join(dir, at)
	c.source.URL, c.source.Ref = submoduleURL(parent, url), commit
	if _, err := parseURL(c.source.URL); err != nil || !staysInside(dir, at) {
		return invalid("submodule %q of %s has a path or a URL that is not supported; give it an https or ssh URL, or a relative one, with no password", at, parent)
	}
	err := c.checkOut(ctx, commit, inner, taken)
	if said(err, noSuchCommit) {
		return unavailable("commit %s of submodule %q does not exist in %s; push it", commit, at, c.source.URL)
	}
	return c.source.Diagnose(err)
}

// submoduleURL resolves a relative URL. One on the parent's host is spelt as the parent's is, since the credentials suit only that.
func submoduleURL(parent, given string) string {
	origin, repository := splitURL(parent)
	if strings.HasPrefix(given, "./") || strings.HasPrefix(given, "../") {
		return origin + path.Join(repository, given)
	}
	from, _ := parseURL(parent) // It has been fetched from.
	if to, err := parseURL(given); err == nil && to.scheme != from.scheme && strings.EqualFold(to.host, from.host) {
		_, repository = splitURL(given)
		return origin + strings.TrimPrefix(repository, "/")
	}
	return given
}

// splitURL cuts a valid URL where its path begins.
func splitURL(url string) (origin, repository string) {
	if scheme, rest, found := strings.Cut(url, "://"); found {
		host, repository, _ := strings.Cut(rest, "/")
		return scheme + "://" + host + "/", repository
	}
	host, repository, _ := strings.Cut(url, ":")
	return host + ":", repository
}
