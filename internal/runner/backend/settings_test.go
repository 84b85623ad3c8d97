package backend_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/backend"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantFailure(t *testing.T, err error, reason v1alpha1.Reason, permanent bool, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("succeeded, want %s", reason)
	}
	if got, _ := failure.As(err); got.Reason != reason || got.Permanent != permanent || !strings.Contains(got.Message, text) {
		t.Fatalf("got %+v, want %s with %q", *got, reason, text)
	}
}

func newSettings(t *testing.T) backend.Settings {
	return backend.Settings{
		Namespace: "team", Workspace: "db", Scratch: t.TempDir(),
		State: v1alpha1.State{S3: &v1alpha1.S3State{Bucket: "tofu-state", Key: "backend-test/" + rand.Text()}},
	}
}

func auth(id, key string) map[string]secret.Value {
	return map[string]secret.Value{"AWS_ACCESS_KEY_ID": secret.New(id), "AWS_SECRET_ACCESS_KEY": secret.New(key)}
}

func inSecret() v1alpha1.EncryptionKey {
	return v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "state-key", Key: "key"}}
}

// isolate leaves the process with no AWS setting but a region, keys and an endpoint that serves an empty bucket.
func isolate(t *testing.T) *httptest.Server {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_ENDPOINT_URL": server.URL,
	} {
		t.Setenv(name, value)
	}
	return server
}

func TestSettingsThatCannotWorkAreRefusedWithTheirCause(t *testing.T) {
	isolate(t)
	withKey := func(text string) func(*backend.Settings) {
		return func(s *backend.Settings) {
			s.State.Encryption, s.Key = &v1alpha1.Encryption{EncryptionKey: inSecret()}, secret.New(text)
		}
	}
	for _, test := range []struct {
		edit   func(*backend.Settings)
		reason v1alpha1.Reason
		text   string
	}{
		{withKey(""), v1alpha1.ReasonStateInvalid, `key "key" of Secret "state-key", named in state.encryption, has fewer than 16`},
		{withKey("fifteen-letters\n"), v1alpha1.ReasonStateInvalid, "fewer than 16"},
		{withKey(strings.Repeat("é", 15)), v1alpha1.ReasonStateInvalid, "fewer than 16"},
		{withKey(strings.Repeat("\xff", 32)), v1alpha1.ReasonStateInvalid, "not UTF-8"},
		{func(s *backend.Settings) { s.State.Encryption = &v1alpha1.Encryption{Previous: new(inSecret())} }, v1alpha1.ReasonStateInvalid, "state.encryption.previous"},
		{func(s *backend.Settings) { s.Auth = auth("id", "") }, v1alpha1.ReasonKeyNotFound, "AWS_SECRET_ACCESS_KEY"},
		{func(s *backend.Settings) { s.State.S3.SecretRef = &v1alpha1.LocalReference{Name: "empty"} }, v1alpha1.ReasonKeyNotFound, "AWS_ACCESS_KEY_ID"},
		{func(s *backend.Settings) { s.Auth = auth("id", "key\nregion = x") }, v1alpha1.ReasonStateInvalid, "line break"},
	} {
		settings := newSettings(t)
		test.edit(&settings)
		_, err := backend.New(t.Context(), settings)
		wantFailure(t, err, test.reason, true, test.text)
	}

	t.Setenv("AWS_REGION", "")
	_, err := backend.New(t.Context(), newSettings(t))
	wantFailure(t, err, v1alpha1.ReasonStateInvalid, true, "set state.s3.region")
}

func TestTheStatesCredentialsAndRegionWinAndItsEndpointIsForS3Alone(t *testing.T) {
	server := isolate(t)
	t.Setenv("AWS_PROFILE", "for-providers")
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	settings := newSettings(t)
	settings.Auth = auth("\uFEFFstate-id\r\n", "a/b+c=#;\n")
	settings.Auth["AWS_SESSION_TOKEN"] = secret.New("token==")
	settings.State.S3.Region, settings.State.S3.Endpoint = "garage", server.URL+"/state"

	state := must(backend.New(t.Context(), settings))
	got := must(state.AWS().Credentials.Retrieve(t.Context()))
	if got.AccessKeyID != "state-id" || got.SecretAccessKey != "a/b+c=#;" || got.SessionToken != "token==" || state.AWS().Region != "garage" {
		t.Errorf("got %+v in %s", got, state.AWS().Region)
	}
	if all, s3 := aws.ToString(state.AWS().BaseEndpoint), aws.ToString(state.S3().Options().BaseEndpoint); all != server.URL || s3 != server.URL+"/state" {
		t.Errorf("the endpoint is %s for S3 and %s for the rest", s3, all)
	}
}

func TestContainerCredentialsAreUsed(t *testing.T) {
	isolate(t)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, `{"AccessKeyId": "for-%s", "SecretAccessKey": "key"}`, request.Header.Get("Authorization"))
	}))
	defer agent.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod")

	if got := must(must(backend.New(t.Context(), newSettings(t))).AWS().Credentials.Retrieve(t.Context())); got.AccessKeyID != "for-pod" {
		t.Errorf("got the key %s", got.AccessKeyID)
	}
}

func TestEachRunReadsTheProxyVariablesAnew(t *testing.T) {
	isolate(t)
	for _, proxy := range []string{"http://127.0.0.1:1", "http://127.0.0.1:2"} {
		t.Setenv("HTTPS_PROXY", proxy)
		client := must(backend.New(t.Context(), newSettings(t))).AWS().HTTPClient.(interface{ GetTransport() *http.Transport })
		if got := must(client.GetTransport().Proxy(httptest.NewRequest(http.MethodGet, "https://store.invalid", nil))); got.String() != proxy {
			t.Errorf("the proxy is %s, want %s", got, proxy)
		}
	}
}

func TestAStoreThatIsDownIsNamed(t *testing.T) {
	server := isolate(t)
	server.Close()
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	_, err := must(backend.New(t.Context(), newSettings(t))).Prepare(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonStateUnavailable, false, server.Listener.Addr().String())
}

func TestAnyKeyAndTagStayTextInTheOneOverrideFile(t *testing.T) {
	isolate(t)
	directory, settings := t.TempDir(), newSettings(t)
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"$", "%", "{", "}", "${x}", "%{if}", `"`, `\`, "\n", "~", "for", "é", "🔑", " "}), 1, 8)
	rapid.Check(t, func(rt *rapid.T) {
		text := norm.NFC.String(strings.Join(pieces.Draw(rt, "pieces"), ""))
		settings.State.S3.Key, settings.State.S3.StateTags = text, v1alpha1.ObjectTags{text: v1alpha1.TagValue(text)}
		must(must(backend.New(t.Context(), settings)).Prepare(t.Context(), directory))

		files := must(filepath.Glob(filepath.Join(directory, "*")))
		file, problems := hclsyntax.ParseConfig(must(os.ReadFile(files[0])), "", hcl.InitialPos)
		if len(files) != 1 || problems.HasErrors() {
			rt.Fatalf("%v: %v", files, problems)
		}
		attributes := file.Body.(*hclsyntax.Body).Blocks[0].Body.Blocks[0].Body.Attributes
		key, keyProblems := attributes["key"].Expr.Value(nil)
		tags, tagProblems := attributes["state_tags"].Expr.Value(nil)
		if keyProblems.HasErrors() || tagProblems.HasErrors() || key.AsString() != text || tags.GetAttr(text).AsString() != text {
			rt.Fatalf("%q became %#v and %#v: %v", text, key, tags, append(keyProblems, tagProblems...))
		}
	})
}
