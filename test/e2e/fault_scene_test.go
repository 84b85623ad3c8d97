//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

// The helpers here are for scenes whose Workspace is "app", with its state and record in the default place.

// killer is a way to end a runner's work with no warning.
type killer func(context.Context, *corev1.Pod) error

// unmetUnless is an answer for until.
func unmetUnless(met bool, format string, args ...any) string {
	if met {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// plainObject is a probe_secret with no secret, whose object has the resource's name.
func plainObject(name, after string) string {
	return fmt.Sprintf("resource \"probe_secret\" %[1]q {\n  name       = %[1]q\n  depends_on = [%[2]s]\n}\n", name, after)
}

// mustExec works in a clean-up too, when the test's own context has ended.
func (s *scene) mustExec(program string, args ...string) {
	s.Helper()
	if out, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		s.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

func (s *scene) runNamed(name string) *v1alpha1.Run {
	s.Helper()
	run := &v1alpha1.Run{}
	s.must(bed.kube.Get(s.Context(), s.key(name), run))
	return run
}

// atWork returns a Workspace's active Run and its pod, once the kubelet shows that running.
func (s *scene) atWork(workspace string) (run string, pod *corev1.Pod) {
	s.Helper()
	s.until(func() string {
		if run = s.get(workspace).Status.ActiveRun; run == "" {
			return "no Run is active"
		}
		status := s.runNamed(run).Status
		if status.Phase != v1alpha1.RunRunning {
			return fmt.Sprintf("Run %s is %s", run, status.Phase)
		}
		pod = &corev1.Pod{}
		s.must(bed.kube.Get(s.Context(), s.key(status.Pod), pod))
		return unmetUnless(faults.Running(pod), "pod %s is not running", pod.Name)
	})
	return run, pod
}

// throughS3Proxy sends the state, lock and record of a Workspace that is yet to be created through a proxy.
func (s *scene) throughS3Proxy(ws *v1alpha1.Workspace) *faults.S3 {
	s.Helper()
	proxy := faults.StartS3(s.T)
	ws.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{Bucket: defaultBucket, Endpoint: proxy.URL, UsePathStyle: new(true)}}
	return proxy
}

func (s *scene) lockKey() string   { return s.stateKey("app") + ".tflock" }
func (s *scene) recordKey() string { return s.stateKey("app") + ".silken.json" }

func (s *scene) upload(key, body string) {
	s.Helper()
	_, err := bed.s3.PutObject(s.Context(), &s3.PutObjectInput{Bucket: new(defaultBucket), Key: &key, Body: strings.NewReader(body)})
	s.must(err)
}

func (s *scene) removeObject(key string) {
	s.Helper()
	_, err := bed.s3.DeleteObject(s.Context(), &s3.DeleteObjectInput{Bucket: new(defaultBucket), Key: &key})
	s.must(err)
}

// lockID returns the ID of the lock that is on the state now.
func (s *scene) lockID() string {
	s.Helper()
	var lock struct{ ID string }
	s.must(json.Unmarshal([]byte(s.object(defaultBucket, s.lockKey())), &lock))
	return lock.ID
}

func (s *scene) isUnlocked() {
	s.Helper()
	if s.inBucket(s.lockKey()) {
		s.Errorf("the state is still locked: %s", s.object(defaultBucket, s.lockKey()))
	}
}

// releasedLock waits for the event that names a lock as released.
func (s *scene) releasedLock(id string) {
	s.Helper()
	s.until(func() string {
		var list eventsv1.EventList
		s.must(bed.kube.List(s.Context(), &list, client.InNamespace(s.namespace)))
		return unmetUnless(slices.ContainsFunc(list.Items, func(e eventsv1.Event) bool {
			return e.Regarding.Name == "app" && e.Reason == "LockReleased" && strings.Contains(e.Note, id)
		}), "no event says that lock %s was released", id)
	})
}

func (s *scene) storedRecord() (stored record.Record) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.object(defaultBucket, s.recordKey())), &stored))
	return stored
}

// stateHead is what orders one state against another.
type stateHead struct {
	Lineage string
	Serial  uint64
}

func (s *scene) headOf(state string) (head stateHead) {
	s.Helper()
	s.must(json.Unmarshal([]byte(state), &head))
	return head
}

// withHead returns a plain state as the engine would have written it in another lineage, or at another serial.
func (s *scene) withHead(state string, head stateHead) string {
	s.Helper()
	var fields map[string]any
	s.must(json.Unmarshal([]byte(state), &fields))
	fields["lineage"], fields["serial"] = head.Lineage, head.Serial
	changed, err := json.Marshal(fields)
	s.must(err)
	return string(changed)
}

// isManaged checks that the state has the very objects that the probe server has, and that the record follows it.
func (s *scene) isManaged(objects ...string) {
	s.Helper()
	state := s.object(defaultBucket, s.stateKey("app"))
	for _, name := range objects {
		if id := s.probe.Value(name, "id"); id == "" || !strings.Contains(state, id) {
			s.Errorf("the state lacks %s, whose id is %q: %s", name, id, state)
		}
	}
	if head, stored := s.headOf(state), s.storedRecord(); head != (stateHead{stored.Lineage, stored.Serial}) {
		s.Errorf("the state is at %+v and the record at %s, %d", head, stored.Lineage, stored.Serial)
	}
}

func (s *scene) wasCreated(times int, objects ...string) {
	s.Helper()
	creates := map[string]int{}
	for _, event := range s.probe.Events() {
		if event.Op == probe.Create {
			creates[event.Name]++
		}
	}
	for _, name := range objects {
		if creates[name] != times {
			s.Errorf("%s was created %d times, want %d", name, creates[name], times)
		}
	}
}

// remake deletes the Workspace, does something while it is gone, and creates it again from its spec alone.
func (s *scene) remake(meanwhile func()) {
	s.Helper()
	ws := s.get("app")
	again := &v1alpha1.Workspace{ObjectMeta: s.meta("app"), Spec: *ws.Spec.DeepCopy()}
	s.must(bed.kube.Delete(s.Context(), ws))
	s.gone(ws)
	meanwhile()
	s.create(again)
}
