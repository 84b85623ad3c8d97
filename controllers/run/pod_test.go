package run

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// is compares a value with one written as YAML.
func is[T any](t *testing.T, got T, want string) {
	t.Helper()
	if diff := cmp.Diff(parse[T](t, want), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// runWith sends the configuration through JSON once more, as copying it to a Run does.
func runWith(t *testing.T, configuration string) *v1alpha1.Run {
	t.Helper()
	stored, err := yaml.Marshal(parse[v1alpha1.Configuration](t, configuration))
	if err != nil {
		t.Fatal(err)
	}
	run := &v1alpha1.Run{}
	run.Spec.Configuration = parse[v1alpha1.Configuration](t, string(stored))
	run.Name, run.Spec.Workspace.Name = "app-1", "app"
	return run
}

const everyDefault = `
image: theirs
resources: {requests: {cpu: 1}}
nodeSelector: {pool: theirs, disk: ssd}
tolerations: [{key: theirs}]
affinity: {nodeAffinity: {}}
priorityClassName: theirs
imagePullSecrets: [{name: theirs}]
labels: {team: theirs, cost: theirs}
annotations: {a: theirs}
volumes: [{name: theirs, persistentVolumeClaim: {claimName: theirs}}]
volumeMounts: [{name: theirs, mountPath: /theirs}]
`

func TestAPodHasTheDefaultsThatItsWorkspaceLeavesAlone(t *testing.T) {
	defaults := parse[PodDefaults](t, everyDefault)
	for _, configuration := range []string{`{}`, `runner: {resources: {}}`} {
		pod := usualPod(runWith(t, configuration), defaults)
		container := pod.Spec.Containers[0]
		is(t, []string{container.Image, pod.Spec.PriorityClassName, pod.Labels["team"], pod.Annotations["a"]}, `[theirs, theirs, theirs, theirs]`)
		is(t, container.Resources, `requests: {cpu: 1}`)
		is(t, pod.Spec.NodeSelector, `{pool: theirs, disk: ssd}`)
		is(t, pod.Spec.Tolerations, `[{key: theirs}]`)
		is(t, pod.Spec.Affinity, `nodeAffinity: {}`)
		is(t, pod.Spec.ImagePullSecrets, `[{name: theirs}]`)
		is(t, container.VolumeMounts[2:], `[{name: theirs, mountPath: /theirs, readOnly: true}]`)
	}
	is(t, defaults, everyDefault)
}

func TestAWorkspacesMapsAreMergedAndItsOtherSettingsReplace(t *testing.T) {
	pod := usualPod(runWith(t, `
runner:
  image: mine
  resources: {limits: {memory: 1Gi}}
  nodeSelector: {pool: mine}
  tolerations: []
  affinity: {}
  priorityClassName: mine
  imagePullSecrets: [{name: mine}]
  labels: {team: mine, silken.dev/workspace: other, app.kubernetes.io/managed-by: other}
  annotations: {karpenter.sh/do-not-disrupt: "false"}
  volumes: []
`), parse[PodDefaults](t, everyDefault))
	container := pod.Spec.Containers[0]
	is(t, []string{container.Image, pod.Spec.PriorityClassName}, `[mine, mine]`)
	is(t, container.Resources, `limits: {memory: 1Gi}`)
	is(t, pod.Spec.NodeSelector, `{pool: mine, disk: ssd}`)
	is(t, pod.Spec.Tolerations, `[]`)
	is(t, pod.Spec.Affinity, `{}`)
	is(t, pod.Spec.ImagePullSecrets, `[{name: mine}]`)
	is(t, pod.Labels, `{team: mine, cost: theirs, silken.dev/workspace: app, app.kubernetes.io/managed-by: silken,
		silken.dev/runner: busy, silken.dev/host: `+pod.Spec.Hostname+`}`)
	is(t, pod.Annotations, `{a: theirs, silken.dev/spec: "`+pod.Annotations[specAnnotation]+`", karpenter.sh/do-not-disrupt: "false", cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}`)
	is(t, []int{len(pod.Spec.Volumes), len(container.VolumeMounts)}, `[2, 2]`)
}

func TestOnlyAnEmptyDirCanBeWrittenTo(t *testing.T) {
	pod := usualPod(runWith(t, `
runner:
  volumes:
    - {name: a, emptyDir: {}}
    - {name: b, persistentVolumeClaim: {claimName: b, readOnly: false}}
    - {name: c, csi: {driver: c, readOnly: false}}
    - {name: d, projected: {sources: [{serviceAccountToken: {path: one}}, {serviceAccountToken: {path: two}}]}}
  volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b, subPath: part}, {name: c, mountPath: /c}]
`), PodDefaults{})
	is(t, pod.Spec.Volumes[2:], `
- {name: a, emptyDir: {}}
- {name: b, persistentVolumeClaim: {claimName: b, readOnly: true}}
- {name: c, csi: {driver: c, readOnly: true}}
- {name: d, projected: {sources: [{serviceAccountToken: {path: one}}, {serviceAccountToken: {path: two}}]}}`)
	is(t, pod.Spec.Containers[0].VolumeMounts[2:],
		`[{name: a, mountPath: /a}, {name: b, mountPath: /b, subPath: part, readOnly: true}, {name: c, mountPath: /c, readOnly: true}]`)
}

func TestAVolumeReachesThePodAsItWasWritten(t *testing.T) {
	const volumes = `[
  {name: a, emptyDir: {medium: Memory, sizeLimit: 1Gi}}, {name: b, image: {reference: b, pullPolicy: Never}},
  {name: c, configMap: {name: c, defaultMode: 0555, optional: true, items: [{key: k, path: p, mode: 0400}]}},
  {name: d, secret: {secretName: d, defaultMode: 0440, optional: true, items: [{key: k, path: p}]}}]`
	is(t, usualPod(runWith(t, `runner: {volumes: `+volumes+`}`), PodDefaults{}).Spec.Volumes[2:], volumes)
}

func TestAPodAndItsTokensLastThroughTheWaitForApproval(t *testing.T) {
	for runner, minutes := range map[string]int64{`{}`: 51, `{keepWarm: 0s}`: 49, `{keepWarm: 2h}`: 169} {
		pod := usualPod(runWith(t, `{timeout: 30m, ephemeralVars: [{name: a, serviceAccountToken: {}}], runner: `+runner+`}`), PodDefaults{})
		deadline, expiry := *pod.Spec.ActiveDeadlineSeconds, *pod.Spec.Volumes[2].Projected.Sources[0].ServiceAccountToken.ExpirationSeconds
		if deadline != minutes*60 || expiry != deadline {
			t.Errorf("%s: the pod has %d s and its token %d s, want %d minutes", runner, deadline, expiry, minutes)
		}
	}
}

func TestDefaultsThatClashWithTheRunnersOwnAreRefused(t *testing.T) {
	mount := func(path string) string {
		return `{volumes: [{name: a, emptyDir: {}}], volumeMounts: [{name: a, mountPath: ` + path + `}]}`
	}
	for defaults, want := range map[string]string{
		everyDefault:                            "",
		mount("/tmp2"):                          "",
		mount("/"):                              "own /tmp",
		mount("/mnt/../tmp/a"):                  "own /tmp",
		mount("/var/lib"):                       "own /var/lib/silken",
		`labels: {silken.dev/workspace: a}`:     "Silken's own",
		`volumes: [{name: disk, emptyDir: {}}]`: `"disk" is taken`,
		`volumeMounts: [{name: memory, mountPath: /mnt}]`: "not one of volumes",
	} {
		if err := parse[PodDefaults](t, defaults).Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", defaults, err, want)
		}
	}
}

func TestWhatAnEndedRunKeepsAndForHowLong(t *testing.T) {
	const tokens = `runner: {volumes: [{name: a, projected: {sources: []}}]}`
	now := metav1.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		configuration string
		phase         v1alpha1.RunPhase
		started       *metav1.Time
		pod           corev1.PodPhase
		grace         time.Duration
		reason        v1alpha1.Reason
		podRetained   bool
	}{
		{`{}`, v1alpha1.RunHeld, &now, corev1.PodRunning, 0, v1alpha1.ReasonAwaitingApproval, false},
		{`{}`, v1alpha1.RunFailed, &now, corev1.PodFailed, 0, v1alpha1.ReasonRunnerLost, true},
		{`{}`, v1alpha1.RunFailed, &now, corev1.PodRunning, 0, v1alpha1.ReasonRunnerLost, false},
		{tokens, v1alpha1.RunFailed, &now, corev1.PodFailed, 0, v1alpha1.ReasonRunnerLost, false},
		{`{}`, v1alpha1.RunCancelled, nil, corev1.PodPending, 0, v1alpha1.ReasonSuperseded, false},
		{`{}`, v1alpha1.RunCancelled, &now, corev1.PodRunning, 20 * time.Second, v1alpha1.ReasonSuperseded, false},
		{`{}`, v1alpha1.RunCancelled, &now, corev1.PodSucceeded, 0, v1alpha1.ReasonSuperseded, false},
	} {
		run, pod := runWith(t, c.configuration), &corev1.Pod{Status: corev1.PodStatus{Phase: c.pod}}
		run.Status.StartedAt = c.started
		condition.Verdict{Reason: c.reason}.End(run, c.phase, now.Time)
		if grace, retained := graceLeft(run, pod, now.Time), keepUntil(run, pod, PodDefaults{}).After(now.Time); grace != c.grace || retained != c.podRetained {
			t.Errorf("%+v: got %s, %t", c, grace, retained)
		}
	}
}

func TestOnlyAPodThatWouldBeTheSameServesAnotherRun(t *testing.T) {
	spec := func(configuration, name string) string {
		run := runWith(t, configuration)
		run.Name, run.UID = name, types.UID(name)
		return usualPod(run, PodDefaults{}).Annotations[specAnnotation]
	}
	first := spec(`{}`, "app-1")
	for configuration, same := range map[string]bool{
		`{}`: true, `vars: [{name: a, value: 1}]`: true, `env: [{name: A, value: b}]`: true,
		`runner: {image: other}`: false, `runner: {labels: {a: b}}`: false, `runner: {annotations: {a: b}}`: false,
		`serviceAccountName: other`: false, `timeout: 2h`: false, `runner: {keepWarm: 5m}`: false,
	} {
		if got := spec(configuration, "app-2") == first; got != same {
			t.Errorf("%s: the same is %t", configuration, got)
		}
	}
}

func TestAPodThatCouldHoldASecretOrStaleFilesDoesNotStay(t *testing.T) {
	for configuration, want := range map[string]time.Duration{
		`{}`: 2 * time.Minute, `runner: {keepWarm: 0s}`: 0, `ephemeralVars: [{name: a, serviceAccountToken: {}}]`: 0,
		`runner: {volumes: [{name: a, secret: {secretName: a}}]}`:             0,
		`runner: {volumes: [{name: a, emptyDir: {}}]}`:                        0,
		`runner: {keepWarm: 1h, volumes: [{name: a, image: {reference: a}}]}`: time.Hour,
	} {
		if got := (PodDefaults{}).stay(runWith(t, configuration).Spec.Configuration); got != want {
			t.Errorf("%s: got %s, want %s", configuration, got, want)
		}
	}
	if got := parse[PodDefaults](t, `volumes: [{name: a, secret: {secretName: a}}]`).stay(v1alpha1.Configuration{}); got != 0 {
		t.Errorf("with the operator's own Secret volume: got %s", got)
	}
}

func usualPod(run *v1alpha1.Run, defaults PodDefaults) *corev1.Pod {
	return podFor(run, defaults, defaults.stay(run.Spec.Configuration))
}
