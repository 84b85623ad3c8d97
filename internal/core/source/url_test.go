package source

import (
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestURLsOfTheNetworkProtocolsAreUnderstood(t *testing.T) {
	for raw, want := range map[string]endpoint{
		"https://git.test/org/repo.git":    {"https", "git.test", "https://git.test"},
		"http://[2001:db8::1]:8080/a@b":    {"http", "2001:db8::1", "http://[2001:db8::1]:8080"},
		"ssh://git@git.test:2222/org/repo": {"ssh", "git.test", "ssh://git.test:2222"},
		"git://git.test/repo":              {"git", "git.test", "git://git.test"},
		"git@git.test:org/repo.git":        {"ssh", "git.test", ""},
		"git.test:/srv/repo":               {"ssh", "git.test", ""},
	} {
		if got, err := parseURL(raw); err != nil || got != want {
			t.Errorf("parseURL(%q) = %+v, %v", raw, got, err)
		}
	}
}

func TestOtherURLsAreRefusedWithoutShowingCredentials(t *testing.T) {
	for mention, urls := range map[string][]string{
		"not supported": {
			"", "/srv/repo", "../repo", "./a:b", "file:///srv/repo", "file:/srv/repo", "ext::true", "fd::3",
			"git::https://git.test/repo", "HTTPS://git.test/repo", "https:/git.test/repo", "ftp://git.test/repo", "https:///repo",
			"--help", "-v:repo", "git.test:-v", "ssh://-v/repo", "ssh://-v@git.test/repo", "ssh://%2dv@git.test/repo",
			"me:canary@git.test:repo", "https://me:canary/x@git.test/repo", "https://me:canary%zz@git.test/repo",
		},
		"secretRef": {"https://me:canary@git.test/repo", "https://canary@git.test/repo", "ssh://me:canary@git.test/repo"},
		"query":     {"https://git.test/repo?token=canary", "https://me:canary#x@git.test/repo", "https://git.test/repo?a=@canary"},
		"space":     {"https://git.test/repo\n", " https://me:canary@git.test/repo"},
	} {
		for _, raw := range urls {
			_, err := parseURL(raw)
			wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "source.git.url", mention)
		}
	}
}
