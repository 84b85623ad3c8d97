package secretrotation

import (
	"maps"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// login is a user and a password.
type login struct{ user, password string }

func loginIn(holder *corev1.Secret) login {
	return login{string(holder.Data["username"]), string(holder.Data["password"])}
}

func (w *world) logsIn(with login) bool {
	for _, ws := range w.writers() {
		if ws.sinks[with.user] != with.password {
			return false
		}
	}
	return true
}

var readsTheSecret = corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{
	EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}},
}}}}

// runPods is one step of the kubelet and of the controller of the Deployment "api", which starts a pod before it stops one.
// A pod goes on logging in for a step after its Deployment has stopped counting it.
func (w *world) runPods() {
	var pods corev1.PodList
	w.must(w.api.List(w.t.Context(), &pods))
	deployment := fetch(w, "api", &appsv1.Deployment{})
	status := appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation}
	var old []*corev1.Pod
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case pod.Labels[componentLabel] == checkComponent:
			w.runCheck(pod)
		case pod.Labels["stopping"] != "":
			delete(w.pods, pod.Name)
			w.must(w.api.Delete(w.t.Context(), pod))
		case maps.Equal(pod.Annotations, deployment.Spec.Template.Annotations):
			status.Replicas, status.UpdatedReplicas = status.Replicas+1, 1
		default:
			old = append(old, pod)
		}
	}
	if status.UpdatedReplicas == 0 {
		pod := &corev1.Pod{ObjectMeta: inModel(w.unique("api")), Spec: deployment.Spec.Template.Spec}
		pod.Annotations, w.pods[pod.Name] = deployment.Spec.Template.Annotations, w.live()
		w.must(w.api.Create(w.t.Context(), pod))
	} else if !w.podsFail || len(old) == 0 {
		status.AvailableReplicas = 1
		for _, pod := range old {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, "stopping", "true")
			w.must(w.api.Update(w.t.Context(), pod))
		}
	}
	if deployment.Status = status; !reflect.DeepEqual(status, fetch(w, "api", &appsv1.Deployment{}).Status) {
		w.must(w.api.Status().Update(w.t.Context(), deployment))
	}
}

func (w *world) runCheck(pod *corev1.Pod) {
	if pod.Status.Phase != "" {
		return
	}
	with := loginIn(w.secret(pod.Spec.Containers[0].EnvFrom[0].SecretRef.Name))
	if pod.Status.Phase = corev1.PodFailed; w.logsIn(with) && !w.checksFail {
		pod.Status.Phase, w.passed[with] = corev1.PodSucceeded, true
	}
	w.must(client.IgnoreNotFound(w.api.Status().Update(w.t.Context(), pod)))
}
