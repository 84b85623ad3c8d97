//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/logins"
)

func TestEveryExampleWorks(t *testing.T) {
	t.Parallel()
	checks := map[string]func(s *scene, manifest string){
		"two-slots.yaml":          checkDemo,
		"rotate-password.yaml":    checkPasswordExample,
		"runner-settings.yaml":    checkRunnerSettingsExample,
		"production.yaml":         checkProductionExample,
		"git-source.yaml":         checkGitExample,
		"oci-source.yaml":         checkOCIExample,
		"ephemeral-resource.yaml": checkEphemeralExample,
		"module-backend.yaml":     checkModuleBackendExample,
		"policies.yaml":           checkPoliciesExample,
		"notifier.yaml":           checkTeamExample,
		"encrypted-state.yaml":    checkEncryptedExample,
	}
	paths, err := filepath.Glob("../../examples/*")
	if err != nil || len(paths) != len(checks) {
		t.Fatalf("examples/ has %q (%v), and there are checks for %q", paths, err, slices.Sorted(maps.Keys(checks)))
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			manifest, err := os.ReadFile(filepath.Join("../../examples", name))
			s.must(err)
			check(s, string(manifest))
		})
	}
}

// checkDemo lets hack/demo apply the main example and rotate it, then checks the outcome without trusting the script.
func checkDemo(s *scene, _ string) {
	s.Cleanup(s.stopApplications)
	s.watchForValues()
	s.exemptEnvironment()
	changes, err := bed.clientset.CoreV1().Secrets(s.namespace).Watch(s.Context(), metav1.ListOptions{FieldSelector: "metadata.name=db", ResourceVersion: "0"})
	s.must(err)
	defer changes.Stop()
	out, err := exec.CommandContext(s.Context(), "../../hack/demo", s.namespace).CombinedOutput()
	s.Logf("%s", out)
	s.must(err)

	var first map[string][]byte
	select {
	case created := <-changes.ResultChan():
		secret, ok := created.Object.(*corev1.Secret)
		if !ok {
			s.Fatalf("the watch of Secret db gave %v", created)
		}
		first = secret.Data
	case <-time.After(patience):
		s.Fatal("Secret db was never made")
	}
	live := s.secretData("db")
	old, current := string(first["password"]), live["password"]
	if len(old) != 32 || len(current) != 32 {
		s.Fatalf("the passwords have %d and %d characters, want 32", len(old), len(current))
	}
	s.logsIn(live["DATABASE_URL"])
	s.isRefused(string(first["DATABASE_URL"]))

	response, err := http.Get("http://" + s.podsOf("tally")[0].Status.PodIP + ":8080/api")
	s.must(err)
	var count logins.Count
	s.must(errors.Join(json.NewDecoder(response.Body).Decode(&count), response.Body.Close()))
	if count.Failed > 0 || count.Users[s.namespace+"_a"] == 0 || count.Users[s.namespace+"_b"] == 0 ||
		!strings.Contains(string(out), fmt.Sprintf(" %d logins tried, 0 failed", count.Tried)) {
		s.Errorf("the logins were %+v, want some as each user, none failed, and the demo to say so", count)
	}
	state := s.object(defaultBucket, s.stateKey("db"))
	if len(regexp.MustCompile(`"password_wo_version":\s*"2"`).FindAllString(state, -1)) != 2 || !strings.Contains(string(out), "went from 1 to 2") {
		s.Errorf("each password_wo_version did not go from 1 to 2; the state is %s", state)
	}
	for _, value := range []string{old, current, os.Getenv("PGPASSWORD"), os.Getenv("AWS_SECRET_ACCESS_KEY")} {
		if strings.Contains(state+string(out), value) {
			s.Error("a password is in the state or in the demo's output")
		}
	}
	s.hasTags(s.stateKey("db"), "db", v1alpha1.ObjectTags{"team": "platform"})
	s.hasHistory("Apply Change Succeeded", "Apply Rotation Succeeded", "Apply Rotation Succeeded")
}

func checkPasswordExample(s *scene, manifest string) {
	role := s.namespace + "-app"
	s.putPostgresAdmin()
	s.create(&corev1.ConfigMap{ObjectMeta: s.meta("db"), Data: map[string]string{"name": role}})
	s.kubectl(manifest, "apply", "--filename=-")
	s.inEffect("db", 1)
	s.delivered("db", "var.password", 1)
	old := watchFor(s.secretData("db")["password"])
	s.must(s.logInToPostgres(role, old))
	s.requestRotation("db")
	s.inEffect("db", 2)
	s.delivered("db", "var.password", 2)
	current := watchFor(s.secretData("db")["password"])
	if len(old) != 32 || len(current) != 32 {
		s.Fatalf("the passwords have %d and %d characters, want 32", len(old), len(current))
	}

	s.must(s.logInToPostgres(role, current))
	const invalidPassword = "28P01"
	err := s.logInToPostgres(role, old)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != invalidPassword {
		s.Errorf("logging in with the old password gave %v, want a refusal", err)
	}
	stored, err := secretsmanager.NewFromConfig(bed.aws).GetSecretValue(s.Context(), &secretsmanager.GetSecretValueInput{SecretId: &role})
	s.must(err)
	if *stored.SecretString != current {
		s.Error("Secrets Manager does not hold the new password")
	}
	state := s.object(defaultBucket, s.stateKey("db"))
	if !regexp.MustCompile(`"secret_string_wo_version":\s*2\b`).MatchString(state) {
		s.Errorf("secret_string_wo_version did not go from 1 to 2; the state is %s", state)
	}
	for _, value := range []string{old, current, os.Getenv("PGPASSWORD"), os.Getenv("AWS_SECRET_ACCESS_KEY")} {
		if strings.Contains(state, value) {
			s.Error("a password is in the state")
		}
	}
	s.hasTags(s.stateKey("db"), "db", v1alpha1.ObjectTags{"team": "platform", "object:type": "state"})
	s.hasData("db-outputs", map[string]string{"username": role, "secret_arn": *stored.ARN})
	s.hasHistory("Apply Change Succeeded", "Apply Rotation Succeeded")
}

func (s *scene) logInToPostgres(role, password string) error {
	s.Helper()
	config, err := pgx.ParseConfig("dbname=postgres")
	s.must(err)
	config.User, config.Password = role, password
	conn, err := pgx.ConnectConfig(s.Context(), config)
	if err != nil {
		return err
	}
	return conn.Close(s.Context())
}

func checkGitExample(s *scene, manifest string) {
	repo, token := gitserver.Start(s.T, bed.ip), canary()
	repo.RequireBasicAuth("deploy", token)
	repo.Commit("main", map[string]string{
		"envs/prod/prod.tfvars": `region = "north"`,
		"envs/prod/main.tf": `
variable "region" { type = string }
variable "zones" { type = list(string) }
module "network" {
  source = "../../modules/network"
  zones  = formatlist("${var.region}-%s", var.zones)
}
output "subnets" { value = module.network.subnets }`,
		"modules/network/main.tf": `
variable "zones" { type = list(string) }
output "subnets" { value = join(" ", var.zones) }`,
	})
	s.putSecret("git", map[string]string{"username": "deploy", "password": token})
	s.kubectl(strings.Replace(manifest, "https://git.example.com/acme/infrastructure.git", repo.URL, 1), "apply", "--filename=-")
	s.ready("network")
	s.hasData("network-outputs", map[string]string{"subnets": "north-a north-b north-c"})
}

func checkEphemeralExample(s *scene, manifest string) {
	admin, err := pgx.Connect(s.Context(), "dbname=postgres")
	s.must(err)
	defer func() { s.must(admin.Close(s.Context())) }()
	// The role's name is fixed, and a failed test leaves it behind.
	_, err = admin.Exec(s.Context(), "drop role if exists reporting")
	s.must(err)
	verifier := func() (stored string) {
		s.must(admin.QueryRow(s.Context(), "select coalesce(max(rolpassword), '') from pg_authid where rolname = 'reporting'").Scan(&stored))
		return stored
	}
	s.putPostgresAdmin()

	s.kubectl(manifest, "apply", "--filename=-")
	s.delivered("reporting", "ephemeral.random_password.reporting", 1)
	s.rotated("reporting", 1)
	first := verifier()
	s.kubectl("", "annotate", "secretrotation", "reporting", v1alpha1.RequestAnnotation+"=now")
	s.rotated("reporting", 2)
	if second := verifier(); first == "" || second == "" || second == first {
		s.Errorf("the role's password verifier went from %q to %q", first, second)
	}

	s.kubectl(manifest, "delete", "--filename=-", fmt.Sprint("--timeout=", patience))
	if verifier() != "" {
		s.Error("the role outlived its Workspace")
	}
	s.onlyLeft("secret/postgres")
}

func checkEncryptedExample(s *scene, manifest string) {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	s.putSecret("state-key", map[string]string{"key": watchFor(hex.EncodeToString(key))})
	s.kubectl(manifest, "apply", "--filename=-")
	s.ready("sessions")

	cookie, state := s.secretData("sessions")["cookie_key"], s.object(defaultBucket, s.stateKey("sessions"))
	if len(cookie) != 32 {
		s.Fatalf("the output has %d characters, want 32", len(cookie))
	}
	if !strings.Contains(state, `"encrypted_data"`) || strings.Contains(state, s.watchForOutput(cookie, "sessions", "sessions")) {
		s.Errorf("the state is not encrypted: %s", state)
	}
	record, err := ssm.NewFromConfig(bed.aws).GetParametersByPath(s.Context(), &ssm.GetParametersByPathInput{
		Path: new("/platform/silken/" + s.namespace), Recursive: new(true),
	})
	s.must(err)
	if len(record.Parameters) == 0 || s.inBucket(s.stateKey("sessions")+".silken.json") {
		s.Errorf("Parameter Store has %d parameters, want the record there and not in S3", len(record.Parameters))
	}
}
