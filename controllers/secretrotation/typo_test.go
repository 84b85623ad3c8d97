package secretrotation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestASlipIsToldFromAnotherKey(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"pasword", "password"}: true, {"passwrod", "password"}: true, {"Password", "password"}: true, {"api_key", "api-key"}: true,
		{"password2", "password"}: false, {"token-a", "token-b"}: false, {"a", "b"}: false, {"session", "password"}: false,
		{"ro-password", "db-password"}: false,
	} {
		if got := resembles(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %t", pair, got)
		}
	}
}

func TestACheckEndsWithItsOwnContainersWhateverASidecarDoes(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	exit := func(code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}
	for _, c := range []struct {
		login, sidecar corev1.ContainerState
		want           corev1.PodPhase
	}{{exit(0), running, corev1.PodSucceeded}, {exit(1), running, corev1.PodFailed}, {running, exit(0), corev1.PodRunning}} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{containersAnnotation: "login"}}}
		pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{{Name: "mesh", State: c.sidecar}, {Name: "login", State: c.login}}
		if got := phaseOf(pod); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
