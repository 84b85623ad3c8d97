package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// systemAuthorities are where Go looks on Linux unless SSL_CERT_DIR is set.
const systemAuthorities = "/etc/ssl/certs:/etc/pki/tls/certs"

// EngineEnv returns the variables to add to the engine's environment so that the source's
// credentials also serve what the module needs from the source's host: git and oci://
// modules, and a module or provider registry. It always has the limits of Git.Env. Files go
// under scratch, which should be backed by memory, and replace those of an earlier call.
//
// A token for that host and an SSL_CERT_DIR in this process's environment stay in force.
func EngineEnv(spec v1alpha1.Source, auth map[string]secret.Value, scratch string) ([]string, error) {
	git, registries, err := sameHost(spec, auth)
	if err != nil {
		return nil, err
	}
	env, err := git.Env(scratch)
	if err != nil {
		return nil, err
	}
	dir, err := freshDir(scratch, "registry-credentials")
	if err != nil {
		return nil, err
	}
	// The engine reaches registries by HTTPS only. And with an SSH URL, the password is a key's passphrase.
	if host, secure := httpsHost(git.URL); secure {
		if token := cmp.Or(git.auth(keyBearer), git.auth(keyPassword)); token != "" && !hasToken(host) {
			env = append(env, tokenVariable(host)+"="+token)
		}
		if ca := git.auth(keyCA); ca != "" {
			authorities := filepath.Join(dir, "authorities")
			env = append(env, "SSL_CERT_DIR="+authorities+":"+cmp.Or(os.Getenv("SSL_CERT_DIR"), systemAuthorities))
			err = writePrivate(filepath.Join(authorities, keyCA), []byte(ca+"\n"))
		}
	}
	if err != nil || len(registries) == 0 {
		return env, err
	}
	config, err := registries.dockerConfig()
	if err != nil {
		return nil, err
	}
	// OpenTofu ignores DOCKER_CONFIG. It looks here, and then under XDG_CONFIG_HOME and HOME, which stay the user's.
	return append(env, "XDG_RUNTIME_DIR="+dir), writePrivate(filepath.Join(dir, "containers", "auth.json"), config)
}

// sameHost spells a source's credentials both ways: for git, and for OCI registries.
func sameHost(spec v1alpha1.Source, auth map[string]secret.Value) (Git, accounts, error) {
	switch {
	case spec.Git != nil:
		git, registries := Git{URL: spec.Git.URL, Auth: auth}, accounts{}
		if host, secure := httpsHost(git.URL); secure && git.auth(keyPassword) != "" {
			registries[host] = account{git.auth(keyUsername), secret.New(git.auth(keyPassword))}
		}
		return git, registries, nil
	case spec.OCI != nil:
		ref, registries, err := OCI{URL: spec.OCI.URL, Auth: auth}.parse()
		git := Git{URL: "https://" + ref.Registry, Auth: map[string]secret.Value{}}
		if spec.OCI.Insecure {
			git.URL = "http://" + ref.Registry
		}
		if own := registries.find(ref.Registry + "/" + ref.Repository); own.username != "" {
			git.Auth[keyUsername], git.Auth[keyPassword] = secret.New(own.username), own.password
		}
		if reveal(auth[keyCA]) != "" {
			git.Auth[keyCA] = auth[keyCA]
		}
		return git, registries, err
	}
	return Git{}, nil, nil
}

// httpsHost returns the host of an https:// URL, with any port but the default.
func httpsHost(url string) (host string, secure bool) {
	rest, secure := strings.CutPrefix(url, "https://")
	host, _, _ = strings.Cut(strings.ToLower(rest), "/")
	return strings.TrimSuffix(host, ":443"), secure
}

const tokenPrefix = "TF_TOKEN_"

func tokenVariable(host string) string {
	return tokenPrefix + strings.NewReplacer(".", "_", "-", "__").Replace(strings.ToLower(host))
}

// hasToken reports whether the user has set a token for host, in any spelling that the engine takes.
func hasToken(host string) bool {
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		spelled, isToken := strings.CutPrefix(name, tokenPrefix)
		return isToken && tokenVariable(spelled) == tokenVariable(host)
	})
}

// ProviderConfig writes a CLI configuration under scratch that installs providers as spec
// says, and returns the variable that makes the engine use it. A nil spec changes nothing.
func ProviderConfig(spec *v1alpha1.Providers, scratch string) (env []string, err error) {
	if spec == nil {
		return nil, nil
	}
	var methods []byte
	for _, mirror := range spec.Mirrors {
		if mirror.URL == "" {
			methods = fmt.Appendf(methods, "  filesystem_mirror {\n    path = %s\n  }\n", hcl1Quote(mirror.Path))
			continue
		}
		// Without a final slash, the engine would drop the last part of the path.
		methods = fmt.Appendf(methods, "  network_mirror {\n    url = %s\n  }\n", hcl1Quote(strings.TrimSuffix(mirror.URL, "/")+"/"))
	}
	if spec.Direct {
		methods = append(methods, "  direct {}\n"...)
	}
	file, err := filepath.Abs(filepath.Join(scratch, "providers.tfrc"))
	if err != nil {
		return nil, err
	}
	return []string{"TF_CLI_CONFIG_FILE=" + file}, writePrivate(file, fmt.Appendf(nil, "provider_installation {\n%s}\n", methods))
}

// hcl1Quote quotes as Go does, but HCL 1 reads neither escapes nor the closing quote after "${".
func hcl1Quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "$", `\x24`) }

func writePrivate(file string, content []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600))
}
