//go:build integration

package backend_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/internal/runner/backend"
)

const (
	marker = "visible-in-plain-state"
	module = `resource "terraform_data" "a" { input = "` + marker + `" }` + "\n"
)

// run is a working copy, as a runner has it after Prepare.
type run struct {
	t        *testing.T
	settings backend.Settings
	state    *backend.Backend
	// root holds the module and the data directory.
	root string
	env  []string
	// cpu is the processor time of the last command.
	cpu time.Duration
}

func fromBed(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Fatalf("%s is not set: run this test with hack/with", name)
	}
	return os.Getenv(name)
}

func workingCopy(t *testing.T, files map[string]string) *run {
	fromBed(t, "AWS_ENDPOINT_URL")
	r := &run{t: t, root: t.TempDir()}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(r.module(), 0o700), os.WriteFile(filepath.Join(r.module(), name), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func prepare(t *testing.T, settings backend.Settings, files map[string]string) *run {
	r := workingCopy(t, files)
	r.settings, r.state = settings, must(backend.New(t.Context(), settings))
	r.env = must(r.state.Prepare(t.Context(), r.module()))
	return r
}

func start(t *testing.T, settings backend.Settings) *run {
	return prepare(t, settings, map[string]string{"main.tf": module})
}

func (r *run) module() string { return filepath.Join(r.root, "module") }

// try returns the standard output, or else an error with all that the engine printed.
func (r *run) try(args ...string) (string, error) {
	command := exec.CommandContext(r.t.Context(), "tofu", args...)
	command.Dir = r.module()
	command.Env = append(append(os.Environ(), "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_DATA_DIR="+filepath.Join(r.root, "data")), r.env...)
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%w\n%s%s", err, &stdout, &stderr)
	}
	r.cpu = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return stdout.String(), nil
}

func (r *run) tofu(args ...string) string {
	r.t.Helper()
	output, err := r.try(args...)
	if err != nil {
		r.t.Fatalf("tofu %v: %v", args, err)
	}
	return output
}

// converge runs a runner's commands, and returns the state's lineage.
func (r *run) converge() string {
	r.t.Helper()
	r.tofu("init")
	if r.state.Exists() {
		r.lineage()
	}
	if applied := r.tofu("apply", "-auto-approve"); r.state.Exists() != strings.Contains(applied, "Resources: 0 added") {
		r.t.Fatalf("Exists is %t, but:\n%s", r.state.Exists(), applied)
	}
	return r.lineage()
}

func (r *run) lineage() string {
	r.t.Helper()
	var state struct{ Lineage string }
	pulled := r.tofu("state", "pull")
	if err := json.Unmarshal([]byte(pulled), &state); err != nil || !strings.Contains(pulled, marker) {
		r.t.Fatalf("pulled %s: %v", pulled, err)
	}
	return state.Lineage
}

func (r *run) stored() string {
	state := r.settings.State.S3
	object := must(r.state.S3().GetObject(r.t.Context(), &s3.GetObjectInput{Bucket: &state.Bucket, Key: &state.Key}))
	defer object.Body.Close()
	return string(must(io.ReadAll(object.Body)))
}

func (r *run) upload(suffix, text string) {
	state := r.settings.State.S3
	must(r.state.S3().PutObject(r.t.Context(), &s3.PutObjectInput{Bucket: &state.Bucket, Key: new(state.Key + suffix), Body: strings.NewReader(text)}))
}

// holding lists the files of the working copy, and of archives in it, that contain the text.
func (r *run) holding(text string) []string { return search(os.DirFS(r.root), text) }

func search(tree fs.FS, text string) (found []string) {
	must(0, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := must(fs.ReadFile(tree, path))
		if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
			for _, inner := range search(archive, text) {
				found = append(found, path+":"+inner)
			}
		} else if bytes.Contains(content, []byte(text)) {
			found = append(found, path)
		}
		return nil
	}))
	return found
}

// proxy serves on loopback in front of one of the bed's services. See returns false if it has answered.
func proxy(t *testing.T, target string, see func(w http.ResponseWriter, request *http.Request, body []byte) bool) string {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(target)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		request.Body = io.NopCloser(bytes.NewReader(body))
		if see(w, request, body) {
			forward.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// inMoto moves the state to a new bucket of moto's S3, which takes temporary credentials and SSE-KMS.
func inMoto(t *testing.T, settings backend.Settings) backend.Settings {
	state := settings.State.S3
	state.Bucket, state.Endpoint = strings.ToLower(rand.Text()), fromBed(t, "AWS_ENDPOINT_URL")
	must(must(backend.New(t.Context(), settings)).S3().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &state.Bucket}))
	return settings
}

// diagnostics runs a command with -json that must fail, and returns the text of its diagnostics.
func (r *run) diagnostics(args ...string) (text string) {
	r.t.Helper()
	_, err := r.try(args...)
	if err == nil {
		r.t.Fatalf("tofu %v succeeded", args)
	}
	for line := range strings.Lines(err.Error()) {
		var event struct {
			Diagnostic *struct{ Summary, Detail string }
		}
		if json.Unmarshal([]byte(line), &event) == nil && event.Diagnostic != nil {
			text += event.Diagnostic.Summary + ": " + event.Diagnostic.Detail + "\n"
		}
	}
	return text
}
