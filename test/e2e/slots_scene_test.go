//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/logins"
)

// shop is a scene around examples/two-slots.yaml, with a database and roles that are named after its namespace.
type shop struct {
	*scene
	// These are the example's objects, for a test to change before it creates them.
	ws       *v1alpha1.Workspace
	check    *corev1.PodTemplate
	rotation *v1alpha1.SecretRotation

	tally    *logins.Tally
	tallyURL string
	// apps has the time at which each Deployment of the application was ready.
	apps map[string]time.Time
}

// reading is how a pod gets DATABASE_URL from Secret db.
type reading int

const (
	fromEnvironment reading = iota
	// fromSubPath keeps its first value as the environment does, but leaves none in containerd's database.
	fromSubPath
	fromMount
)

func newShop(s *scene) *shop {
	s.Helper()
	manifest, err := os.ReadFile("../../examples/two-slots.yaml")
	s.must(err)
	local := strings.NewReplacer("shop", s.namespace, "postgres.example.com", bed.ip, "registry.example.com/api:1", "localhost/app:1")
	documents := strings.Split(local.Replace(string(manifest)), "\n---\n")
	p := &shop{scene: s, ws: &v1alpha1.Workspace{}, check: &corev1.PodTemplate{}, rotation: &v1alpha1.SecretRotation{}, tally: &logins.Tally{}, apps: map[string]time.Time{}}
	for i, object := range []client.Object{p.ws, p.check, p.rotation} {
		s.must(yaml.UnmarshalStrict([]byte(documents[i]), object))
		object.SetNamespace(s.namespace)
	}
	p.check.Template.Spec = p.pod(fromMount, "check")
	s.putPostgresAdmin()
	s.watchForValues()

	listener, err := net.Listen("tcp", net.JoinHostPort(bed.ip, "0"))
	s.must(err)
	server := &http.Server{Handler: p.tally}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	p.tallyURL = "http://" + listener.Addr().String()
	s.Cleanup(func() {
		if s.Failed() {
			var rotation v1alpha1.SecretRotation
			err := bed.kube.Get(context.Background(), s.key("db"), &rotation)
			status, _ := yaml.Marshal(rotation.Status)
			s.Logf("SecretRotation db (%v):\n%s", err, status)
		}
		s.stopApplications()
		s.must(server.Close())
	})
	return p
}

// stopApplications spares later tests the load.
func (s *scene) stopApplications() {
	s.mustExec("kubectl", "--namespace="+s.namespace, "delete", "deployments,jobs,pods", "--selector=app", "--grace-period=1", "--wait=false")
}

func (s *scene) putPostgresAdmin() {
	credentials := map[string]string{"PGSSLMODE": "disable", "PGPASSWORD": watchFor(os.Getenv("PGPASSWORD"))}
	for _, name := range []string{"PGHOST", "PGPORT", "PGUSER"} {
		credentials[name] = os.Getenv(name)
	}
	s.putSecret("postgres", credentials)
}

// pod runs the application of test/logins.
func (p *shop) pod(how reading, args ...string) corev1.PodSpec {
	pod := *p.check.Template.Spec.DeepCopy()
	app := &pod.Containers[0]
	app.Args, app.Env = slices.Concat(args, []string{"-file=/db/DATABASE_URL"}), nil
	app.VolumeMounts = []corev1.VolumeMount{{Name: "db", MountPath: "/db"}}
	pod.Volumes = []corev1.Volume{secretVolume("db")}
	// With no request, a busy node would starve it.
	app.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}
	switch how {
	case fromEnvironment:
		app.Args, app.VolumeMounts, pod.Volumes = args, nil, nil
		app.Env = []corev1.EnvVar{{Name: "DATABASE_URL", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: "DATABASE_URL"},
		}}}
	case fromSubPath:
		app.VolumeMounts[0].MountPath, app.VolumeMounts[0].SubPath = "/db/DATABASE_URL", "DATABASE_URL"
	case fromMount:
	}
	return pod
}

func secretVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}}
}

// onlyWithPresentURL has a pod fail its check, or never become ready, with any credential but the one that is live now.
func (p *shop) onlyWithPresentURL(pod *corev1.PodSpec) {
	p.putSecret("present", map[string]string{"url": p.secretData("db")["DATABASE_URL"]})
	app := &pod.Containers[0]
	app.Args = append(app.Args, "-only-with=/present/url")
	app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: "present", MountPath: "/present"})
	pod.Volumes = append(pod.Volumes, secretVolume("present"))
}

// loadPod logs in 10 times a second, unless the flags say otherwise, and for a second after it is told to stop.
func (p *shop) loadPod(name string, how reading, flags ...string) corev1.PodTemplateSpec {
	pod := p.pod(how, append([]string{"load", "-name=" + name, "-tally=" + p.tallyURL, "-linger=1s"}, flags...)...)
	pod.Containers[0].ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 10, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(8080)}}}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}, Spec: pod}
}

// lighter spares the machine. Two such pods still log in 10 times a second.
const lighter = "-rate=5"

// deployment builds, and does not create, a Deployment of two pods that are replaced together.
func (p *shop) deployment(name string, how reading, flags ...string) *appsv1.Deployment {
	template := p.loadPod(name, how, flags...)
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name, Labels: map[string]string{"app": name}}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(2)), MaxUnavailable: new(intstr.FromInt32(0))}},
	}}
}

// serve creates Deployments and waits until their pods are ready.
func (p *shop) serve(deployments ...*appsv1.Deployment) {
	p.Helper()
	for _, d := range deployments {
		p.create(d)
	}
	for _, d := range deployments {
		p.until(func() string {
			p.must(bed.kube.Get(p.Context(), client.ObjectKeyFromObject(d), d))
			return unmetUnless(d.Status.AvailableReplicas == 2, "Deployment %s is not ready: %+v", d.Name, d.Status)
		})
		p.apps[d.Name] = time.Now()
	}
}

// open creates the example's objects, and waits for the first password.
func (p *shop) open() {
	p.Helper()
	p.create(p.check, p.rotation, p.ws)
	p.atRest(1)
}

// atRest waits until a version is in effect and nothing is under way.
func (p *shop) atRest(version int64) v1alpha1.SecretRotationStatus {
	p.Helper()
	return p.awaitRotation("db", fmt.Sprint("at rest at version ", version), func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && status.Version == version && status.Step == ""
	})
}

func (p *shop) atStep(step v1alpha1.RotationStep, fragment string) v1alpha1.SecretRotationStatus {
	p.Helper()
	return p.awaitRotation("db", fmt.Sprintf("%s with %q", step, fragment), func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return status.Step == step && strings.Contains(ready.Message, fragment)
	})
}

func (p *shop) role(suffix string) string { return p.namespace + "_" + suffix }

func (p *shop) liveURL() string { return p.secretData("db")["DATABASE_URL"] }

// actsAs logs in, and returns the role that owns what the session makes.
func (s *scene) actsAs(url string) (role string, err error) {
	conn, err := pgx.Connect(s.Context(), url)
	if err != nil {
		return "", err
	}
	err = conn.QueryRow(s.Context(), "select current_user").Scan(&role)
	return role, errors.Join(err, conn.Close(s.Context()))
}

func (s *scene) logsIn(url string) {
	s.Helper()
	if role, err := s.actsAs(url); err != nil || role != s.namespace+"_owner" {
		s.Fatalf("logging in gave role %q and %v, want the owner", role, err)
	}
}

func (s *scene) isRefused(url string) {
	s.Helper()
	const invalidPassword = "28P01"
	_, err := s.actsAs(url)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != invalidPassword {
		s.Fatalf("logging in with a password that is no longer in use gave %v, want a refusal", err)
	}
}

// asAdmin runs statements in a session that lasts as long as the test.
func (p *shop) asAdmin(format string, args ...any) *pgx.Conn {
	p.Helper()
	conn, err := pgx.Connect(p.Context(), "dbname=postgres")
	p.must(err)
	p.Cleanup(func() { p.must(conn.Close(context.Background())) })
	_, err = conn.Exec(p.Context(), fmt.Sprintf(format, args...))
	p.must(err)
	return conn
}

// everyAppLogsIn waits until each application has logged in ten more times as the live Secret's user.
func (p *shop) everyAppLogsIn() {
	p.Helper()
	user, before := p.secretData("db")["username"], map[string]int{}
	for app := range p.apps {
		before[app] = p.tally.Count(app).Users[user]
	}
	for app := range p.apps {
		p.until(func() string {
			count := p.tally.Count(app)
			return unmetUnless(count.Users[user] >= before[app]+10, "%s does not log in as %s: %+v", app, user, count)
		})
	}
}

// noLoginFailed holds for all that was reported since the scene began.
func (p *shop) noLoginFailed() {
	p.Helper()
	p.everyAppLogsIn()
	for app := range p.apps {
		if count := p.tally.Count(app); count.Failed > 0 {
			p.Fatalf("%d of the %d logins of %s failed: %v", count.Failed, count.Tried, app, count.Problems)
		}
	}
}

func (p *shop) logLogins() {
	p.Helper()
	for app, since := range p.apps {
		count := p.tally.Count(app)
		p.Logf("%s: %d logins tried and %d failed, in %s", app, count.Tried, count.Failed, time.Since(since).Round(time.Second))
	}
}

// switched checks how a rotation ended that began with the given URL.
func (p *shop) switched(version int64, slot, old string) v1alpha1.RotationAttempt {
	p.Helper()
	status := p.atRest(version)
	last := status.History[0]
	if status.ActiveSlot != slot || last.Version != version || last.Slot != slot || last.Outcome != v1alpha1.OutcomeSucceeded || !last.Verified {
		p.Fatalf("slot %s is active after %+v, want a verified switch to %s", status.ActiveSlot, last, slot)
	}
	if user := p.secretData("db")["username"]; user != p.role(slot) {
		p.Fatalf("the Secret has user %s, want slot %s's", user, slot)
	}
	p.logsIn(p.liveURL())
	p.isRefused(old)
	p.noLoginFailed()
	return last
}

func (s *scene) podsOf(app string) []corev1.Pod {
	s.Helper()
	var pods corev1.PodList
	s.must(bed.kube.List(s.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels{"app": app}))
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods.Items
}

// neverRestarted checks that an application still has the given pods, with their first containers.
func (s *scene) neverRestarted(app string, first []corev1.Pod) {
	s.Helper()
	same := func(was, is corev1.Pod) bool {
		return was.UID == is.UID && is.Status.ContainerStatuses[0].RestartCount == 0
	}
	if len(first) == 0 || !slices.EqualFunc(first, s.podsOf(app), same) {
		s.Errorf("the pods of %s were restarted", app)
	}
}

// change patches an object that exists.
func change[T client.Object](s *scene, object T, edit func(T)) {
	s.Helper()
	s.must(bed.kube.Get(s.Context(), client.ObjectKeyFromObject(object), object))
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	edit(object)
	s.must(bed.kube.Patch(s.Context(), object, patch))
}
