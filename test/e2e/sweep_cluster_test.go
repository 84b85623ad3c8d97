//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

const sweptOperatorNamespace = "silken-system"

// witness keeps every revision of every object and every log, since much is deleted before the suite ends
// and a generated value becomes known only after it could have leaked.
var witness struct {
	sync.Mutex
	began    time.Time
	client   dynamic.Interface
	kinds    []schema.GroupVersionResource
	evidence map[exhibit][]byte
	followed sync.Map
}

type exhibit struct{ place, item string }

func startWitness(ctx context.Context) error {
	witness.began, witness.evidence = time.Now(), map[exhibit][]byte{}
	config := rest.CopyConfig(bed.config)
	config.WarningHandler = rest.NoWarnings{}
	witness.client = dynamic.NewForConfigOrDie(config)
	lists, err := bed.clientset.Discovery().ServerPreferredNamespacedResources()
	if err != nil {
		return err
	}
	kinds, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists))
	if err != nil {
		return err
	}
	// The core group serves the same events.
	delete(kinds, schema.GroupVersionResource{Group: "events.k8s.io", Version: "v1", Resource: "events"})
	informers := dynamicinformer.NewDynamicSharedInformerFactory(witness.client, 0)
	see := func(object any) { witnessObject(ctx, object.(*unstructured.Unstructured)) }
	for kind := range kinds {
		witness.kinds = append(witness.kinds, kind)
		handler := cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, object any) { see(object) }}
		if _, err := informers.ForResource(kind).Informer().AddEventHandler(handler); err != nil {
			return err
		}
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	return nil
}

func witnessObject(ctx context.Context, object *unstructured.Unstructured) {
	suite.Lock()
	ours := object.GetNamespace() == sweptOperatorNamespace || slices.Contains(suite.namespaces, object.GetNamespace())
	suite.Unlock()
	if !ours {
		return
	}
	place, decoded := inObjects, []byte(nil)
	switch object.GetKind() {
	case "Event":
		place = inEvents
	case "Pod":
		followLogs(ctx, object)
	case "Secret":
		place = inSecrets
		object, decoded = sweptPartOf(object)
	}
	data, err := object.MarshalJSON()
	if err != nil {
		panic(err) // It was decoded from JSON.
	}
	item := fmt.Sprintf("%s %s/%s at %s", object.GetKind(), object.GetNamespace(), object.GetName(), object.GetResourceVersion())
	witnessText(place, item, string(data)+string(decoded))
}

// witnessText keeps each different text that an item has had.
func witnessText(place, item, text string) {
	witness.Lock()
	defer witness.Unlock()
	if seen := witness.evidence[exhibit{place, item}]; !bytes.HasSuffix(seen, []byte(text)) {
		witness.evidence[exhibit{place, item}] = append(seen, text...)
	}
}

// sweptPartOf returns one of Silken's Secrets with its data decoded. Of an input or a staging Secret,
// where values belong, it returns only the metadata.
func sweptPartOf(secret *unstructured.Unstructured) (_ *unstructured.Unstructured, decoded []byte) {
	_, forWorkspace := secret.GetLabels()[v1alpha1.WorkspaceLabel]
	if forWorkspace || strings.HasPrefix(secret.GetName(), names.RotationKey("")) || secret.GetNamespace() == sweptOperatorNamespace {
		data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
		for _, value := range data {
			decoded, _ = base64.StdEncoding.AppendDecode(decoded, []byte(value))
		}
		return secret, decoded
	}
	secret = secret.DeepCopy()
	unstructured.RemoveNestedField(secret.Object, "data")
	if !strings.HasPrefix(secret.GetName(), "silken-") {
		unstructured.RemoveNestedField(secret.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return secret, nil
}

// followLogs starts to record each container of a pod that has begun to run.
func followLogs(ctx context.Context, object *unstructured.Unstructured) {
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod); err != nil {
		panic(err) // The API server sent it as a pod.
	}
	place := inPodLogs
	if pod.Namespace == sweptOperatorNamespace {
		place = inOperatorLogs
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.ContainerID == "" {
			continue
		}
		if _, followed := witness.followed.LoadOrStore(container.ContainerID, true); followed {
			continue
		}
		request := bed.clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, Follow: true})
		go func() {
			if recordLog(ctx, request, exhibit{place, pod.Namespace + "/" + pod.Name}) != nil {
				// The next sight of the pod tries again.
				witness.followed.Delete(container.ContainerID)
			}
		}()
	}
}

func recordLog(ctx context.Context, request *rest.Request, log exhibit) error {
	stream, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		witness.Lock()
		witness.evidence[log] = append(append(witness.evidence[log], lines.Bytes()...), '\n')
		witness.Unlock()
	}
	return errors.Join(lines.Err(), stream.Close())
}

// sweepCluster searches what the witness has seen, and what exists now in case its watches are behind.
func (l *leakSearch) sweepCluster(ctx context.Context) error {
	for _, kind := range witness.kinds {
		list, err := witness.client.Resource(kind).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range list.Items {
			witnessObject(context.WithoutCancel(ctx), &list.Items[i])
		}
	}
	witness.Lock()
	defer witness.Unlock()
	for exhibit, data := range witness.evidence {
		l.scan(exhibit.place, exhibit.item, data)
	}
	return nil
}
