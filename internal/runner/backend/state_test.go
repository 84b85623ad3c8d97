//go:build integration

package backend_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
)

// printsEnvironment leaves what a child of the engine inherits in the file that $SEEN names.
const printsEnvironment = `resource "terraform_data" "env" {
  provisioner "local-exec" { command = "env > $SEEN" }
}
`

func (r *run) inherited(args ...string) []string {
	seen := filepath.Join(r.t.TempDir(), "seen")
	r.env = append(r.env, "SEEN="+seen)
	r.tofu(args...)
	return strings.Split(string(must(os.ReadFile(seen))), "\n")
}

func TestTheModulesOwnBackendIsReplacedWhereverItIsDeclared(t *testing.T) {
	const local = "terraform {\n  backend \"local\" {}\n}\n"
	for name, text := range map[string]string{
		"backend.tf":                    "\uFEFF" + strings.ReplaceAll(local, "\n", "\r\n"),
		"cloud.tf":                      "terraform {\n  cloud {\n    hostname = \"127.0.0.1:1\"\n  }\n}\n",
		"zzzz_override.tf.json":         `{"terraform": {"backend": {"local": {}}}}`,
		"~é_override.tofu":              local,
		"zz_silken_backend_override.tf": local,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := prepare(t, newSettings(t), map[string]string{"main.tf": module, name: text})
			if lineage := r.converge(); !strings.Contains(r.stored(), lineage) {
				t.Errorf("the bucket holds %s", r.stored())
			}
		})
	}
}

func TestStateAndLockAreTaggedAtTheSpecsEndpointAndNothingElseIsCalled(t *testing.T) {
	settings := newSettings(t)
	state := settings.State.S3
	state.Key += ` ${x} $${y} %{z} "é".tfstate`
	state.StateTags, state.LockTags = v1alpha1.ObjectTags{"team": "a b+c=d/é"}, v1alpha1.ObjectTags{"object:type": "lock"}
	bed := must(backend.New(t.Context(), settings)).S3()
	tagsOf := func(key string) map[string]string {
		tags := map[string]string{}
		for _, tag := range must(bed.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &state.Bucket, Key: &key})).TagSet {
			tags[*tag.Key] = *tag.Value
		}
		return tags
	}
	lockTags := make(chan map[string]string, 1)
	store := proxy(t, fromBed(t, "AWS_ENDPOINT_URL_S3"), func(_ http.ResponseWriter, request *http.Request, _ []byte) bool {
		if request.Method == http.MethodDelete {
			lockTags <- tagsOf(state.Key + ".tflock")
		}
		return true
	})
	// A host name, unlike an address, works only in path style.
	state.Endpoint, state.UsePathStyle, state.Region = strings.Replace(store, "127.0.0.1", "localhost", 1), new(true), "garage"
	trap := proxy(t, store, func(w http.ResponseWriter, request *http.Request, body []byte) bool {
		t.Errorf("needless request: %s %s", request.URL, body)
		w.WriteHeader(http.StatusForbidden)
		return false
	})
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_EC2_METADATA_SERVICE_ENDPOINT"} {
		t.Setenv(name, trap)
	}

	start(t, settings).converge()
	if got := tagsOf(state.Key); !maps.Equal(got, map[string]string{"team": "a b+c=d/é", "silken.dev/namespace": "team", "silken.dev/workspace": "db"}) {
		t.Errorf("the state's tags are %v", got)
	}
	if len(lockTags) == 0 {
		t.Fatal("no lock was released")
	}
	if got := <-lockTags; !maps.Equal(got, map[string]string{"object:type": "lock", "silken.dev/namespace": "team", "silken.dev/workspace": "db"}) {
		t.Errorf("the lock's tags are %v", got)
	}
}

func TestAMissingBucketAndRefusedCredentialsAreNamed(t *testing.T) {
	t.Parallel()
	fromBed(t, "AWS_ENDPOINT_URL_S3")
	missing, refused := newSettings(t), newSettings(t)
	missing.State.S3.Bucket, refused.Auth = "no-such-bucket", auth("wrong", "wrong")

	_, err := must(backend.New(t.Context(), missing)).Prepare(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonBucketNotFound, false, `"no-such-bucket"`)
	_, err = must(backend.New(t.Context(), refused)).Prepare(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonStateUnavailable, false, "InvalidAccessKeyId")
}

func TestAHeldLockIsExplainedWithItsIDAndHolder(t *testing.T) {
	t.Parallel()
	r := start(t, newSettings(t))
	r.upload(".tflock", `{"ID": "0b1c-77", "Operation": "OperationTypeApply", "Who": "Jo Doe@laptop", "Version": "1.11.5", "Created": "2026-01-02T03:04:05.0000006Z"}`)
	r.tofu("init")
	_, err := r.try("apply", "-auto-approve")
	want := backend.Lock{ID: "0b1c-77", Who: "Jo Doe@laptop", Created: time.Date(2026, 1, 2, 3, 4, 5, 600, time.UTC)}
	for _, got := range []*backend.Lock{
		backend.HeldLock(err.Error()), backend.HeldLock(r.diagnostics("apply", "-auto-approve", "-json")), must(r.state.Lock(t.Context())),
	} {
		if got == nil || got.ID != want.ID || got.Who != want.Who || got.Host() != "laptop" || !got.Created.Equal(want.Created) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	if _, err = r.try("apply", "no-such-plan"); backend.HeldLock(err.Error()) != nil || backend.Explain(err.Error()) != nil {
		t.Errorf("another error was explained: %v", err)
	}
}

func TestTheStatesCredentialsServeTheBackendAloneAndAreCopiedNowhere(t *testing.T) {
	settings := newSettings(t)
	id, key := fromBed(t, "SILKEN_BED_STATE_ACCESS_KEY_ID"), fromBed(t, "SILKEN_BED_STATE_SECRET_ACCESS_KEY")
	settings.Auth = auth(id+"\n", key+"\r\n")
	t.Setenv("AWS_ACCESS_KEY_ID", "for-providers")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "unknown-to-the-store")
	t.Setenv("AWS_SESSION_TOKEN", "also-for-providers")

	r := prepare(t, settings, map[string]string{"main.tf": module + printsEnvironment})
	r.tofu("init")
	r.tofu("plan", "-out=saved")
	ofAWS := func(env []string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(env, func(entry string) bool { return !strings.HasPrefix(entry, "AWS_") })))
	}
	if got, want := ofAWS(r.inherited("apply", "saved")), ofAWS(os.Environ()); !slices.Equal(got, want) {
		t.Errorf("children of the engine see %v, want %v", got, want)
	}
	if !strings.Contains(r.stored(), marker) {
		t.Errorf("the bucket holds %s", r.stored())
	}
	if found := append(r.holding(id), r.holding(key)...); len(found) > 0 {
		t.Errorf("credentials are in %v", found)
	}
	if found := r.holding("silken-state"); !slices.Contains(found, "module/saved:tfplan") || !slices.Contains(found, "data/terraform.tfstate") {
		t.Errorf("the search misses copies of the backend's settings: it found %v", found)
	}
}

// calls watches moto from now on. It returns a list of the STS forms, and one of the other requests' services and key IDs.
func calls(t *testing.T, settings backend.Settings) func() (forms, signers []string) {
	var mutex sync.Mutex
	var forms, signers []string
	scope := regexp.MustCompile(`Credential=(\w+)/\d+/[\w-]+/(\w+)/`)
	settings.State.S3.Endpoint = proxy(t, fromBed(t, "AWS_ENDPOINT_URL"), func(_ http.ResponseWriter, request *http.Request, body []byte) bool {
		mutex.Lock()
		defer mutex.Unlock()
		if signed := scope.FindStringSubmatch(request.Header.Get("Authorization")); signed == nil {
			forms = append(forms, string(body))
		} else if signed[2] == "sts" {
			forms = append(forms, string(body)+" by "+signed[1])
		} else {
			signers = append(signers, signed[2]+" "+signed[1][:4])
		}
		return true
	})
	t.Setenv("AWS_ENDPOINT_URL", settings.State.S3.Endpoint)
	// For a web identity the SDK ignores AWS_ENDPOINT_URL. The proxy keeps any other such request on loopback.
	t.Setenv("AWS_ENDPOINT_URL_STS", settings.State.S3.Endpoint)
	t.Setenv("HTTPS_PROXY", proxy(t, settings.State.S3.Endpoint, func(w http.ResponseWriter, request *http.Request, _ []byte) bool {
		t.Errorf("a request was meant for %s", request.Host)
		w.WriteHeader(http.StatusForbidden)
		return false
	}))
	return func() ([]string, []string) {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Compact(slices.Sorted(slices.Values(forms))), slices.Compact(slices.Sorted(slices.Values(signers)))
	}
}

func TestAnAssumedRoleServesS3AndKMSAndTheObjectHasSSEKMS(t *testing.T) {
	settings := inMoto(t, newSettings(t))
	state := settings.State.S3
	state.KMSKeyID = newKMSKey(t).spec.AWSKMS.KeyID
	settings = encrypted(settings, newKMSKey(t), nil)
	state.AssumeRole = &v1alpha1.AssumeRole{RoleARN: "arn:aws:iam::123456789012:role/state", ExternalID: "outside"}
	settings.Auth, settings.Workspace = auth("STATEKEYID", "the-states-own-key"), strings.Repeat("w", 200)
	seen := calls(t, settings)

	r := start(t, settings)
	r.converge()
	r.tofu("plan", "-out=saved")
	forms, signers := seen()
	if !slices.Equal(signers, []string{"kms ASIA", "s3 ASIA"}) {
		t.Errorf("requests were signed by %v, want temporary keys alone", signers)
	}
	want := regexp.MustCompile(`^Action=AssumeRole&.*ExternalId=outside&RoleArn=\S+role%2Fstate&RoleSessionName=silken%40team\.w{52}&.* by STATEKEYID$`)
	if len(forms) == 0 || slices.ContainsFunc(forms, func(form string) bool { return !want.MatchString(form) }) {
		t.Errorf("STS was asked %v", forms)
	}
	if found := append(r.holding("STATEKEYID"), r.holding("the-states-own-key")...); len(found) > 0 {
		t.Errorf("credentials are in %v", found)
	}
	object := must(r.state.S3().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &state.Bucket, Key: &state.Key}))
	if object.ServerSideEncryption != "aws:kms" || aws.ToString(object.SSEKMSKeyId) != state.KMSKeyID {
		t.Errorf("encrypted with %q and key %q", object.ServerSideEncryption, aws.ToString(object.SSEKMSKeyId))
	}
}

func TestAWebIdentityServesSilkenAndTheEngine(t *testing.T) {
	settings := inMoto(t, newSettings(t))
	token := filepath.Join(t.TempDir(), "token")
	must(0, os.WriteFile(token, []byte("the-pods-token"), 0o600))
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "",
		"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/pod",
	} {
		t.Setenv(name, value)
	}
	seen := calls(t, settings)

	start(t, settings).converge()
	forms, signers := seen()
	if !slices.Equal(signers, []string{"s3 ASIA"}) || len(forms) == 0 || !strings.Contains(forms[0], "WebIdentityToken=the-pods-token") {
		t.Errorf("STS was asked %v, and requests were signed by %v", forms, signers)
	}
}
