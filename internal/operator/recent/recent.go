// Package recent remembers, for moments, what the operator has written and which inputs it has read.
// One change wakes a controller several times within moments, and this spares the later passes their requests.
package recent

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/internal/core/names"
)

const (
	// writeSpan is time enough for the cache to show a write.
	writeSpan = time.Second
	// inputSpan outlasts a warm Run. It is short because an input may be a Secret.
	inputSpan = 5 * time.Second
	// keySpan outlasts the default interval. A fingerprint key is no credential, and never changes.
	keySpan = 2 * time.Hour
	// largestInput is in bytes.
	largestInput = 8 << 10
)

// ErrUnknown says that an input was not read a moment ago, or has changed since.
var ErrUnknown = errors.New("it has not been read recently")

// Memory is safe for concurrent use. A nil one remembers nothing.
type Memory struct {
	clock clock.WithDelayedExecution
	// replaced has versions as its keys, and read has a *reading for each input.
	replaced, read sync.Map
}

// New returns an empty Memory.
func New(clock clock.WithDelayedExecution) *Memory { return &Memory{clock: clock} }

type version struct {
	uid             types.UID
	resourceVersion string
}

func versionOf(object client.Object) version {
	return version{object.GetUID(), object.GetResourceVersion()}
}

// Writing returns a client whose patches and deletions are remembered.
func (m *Memory) Writing(to client.Client) client.Client { return writer{to, m} }

// Replaced reports whether the operator has patched or deleted this version of an object, so that the cache is about to have another.
func (m *Memory) Replaced(object client.Object) bool {
	if m == nil {
		return false
	}
	_, found := m.replaced.Load(versionOf(object))
	return found
}

func (m *Memory) noteReplaced(was version) {
	if was.resourceVersion != "" {
		m.replaced.Store(was, true)
		m.clock.AfterFunc(writeSpan, func() { m.replaced.Delete(was) })
	}
}

func (m *Memory) notePatch(object client.Object, patch func() error) error {
	before := versionOf(object)
	err := patch()
	if err == nil && before != versionOf(object) {
		m.noteReplaced(before)
	}
	return err
}

type writer struct {
	client.Client
	memory *Memory
}

func (w writer) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return w.memory.notePatch(object, func() error { return w.Client.Patch(ctx, object, patch, options...) })
}

func (w writer) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	err := w.Client.Delete(ctx, object, options...)
	if err == nil {
		w.memory.noteReplaced(versionOf(object))
	}
	return err
}

func (w writer) Status() client.SubResourceWriter { return statusWriter{w.Client.Status(), w.memory} }

type statusWriter struct {
	client.SubResourceWriter
	memory *Memory
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return w.memory.notePatch(object, func() error { return w.SubResourceWriter.Patch(ctx, object, patch, options...) })
}

// input is a Secret or a ConfigMap.
type input struct {
	kind string
	client.ObjectKey
}

// reading is the API server's answer: the object, or else NotFound.
type reading struct {
	object client.Object
	err    error
}

func inputOf(key client.ObjectKey, object client.Object) (_ input, isInput bool) {
	switch object.(type) {
	case *corev1.Secret:
		return input{"Secret", key}, true
	case *corev1.ConfigMap:
		return input{"ConfigMap", key}, true
	}
	return input{}, false
}

// Reading returns a reader whose Secrets and ConfigMaps are remembered. It makes a request for all
// but a fingerprint key that it has read before, and that the cache of metadata shows to be the same.
func (m *Memory) Reading(live, cache client.Reader) client.Reader {
	if m == nil {
		return live
	}
	return reader{live, recaller{cache, m}}
}

type reader struct {
	client.Reader
	recall recaller
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	which, isInput := inputOf(key, into)
	if known, _ := r.recall.memory.read.Load(which); known != nil && isKey(known.(*reading).object) && r.recall.Get(ctx, key, into) == nil {
		return nil
	}
	err := r.Reader.Get(ctx, key, into, options...)
	if isInput && client.IgnoreNotFound(err) == nil {
		r.recall.memory.noteRead(which, into, err)
	}
	return err
}

func isKey(object client.Object) bool {
	secret, isSecret := object.(*corev1.Secret)
	return isSecret && names.IsKey(secret.Name) && secret.Labels[names.ManagedByLabel] == names.ManagedBy
}

// noteRead keeps nothing large, since there is time enough to read many.
func (m *Memory) noteRead(which input, object client.Object, err error) {
	if object.(interface{ Size() int }).Size() > largestInput {
		m.read.Delete(which)
		return
	}
	answer, span := &reading{object.DeepCopyObject().(client.Object), err}, inputSpan
	answer.object.SetManagedFields(nil)
	if isKey(object) {
		span = keySpan
	}
	m.read.Store(which, answer)
	m.clock.AfterFunc(span, func() { m.read.CompareAndDelete(which, answer) })
}

// Recalling returns a reader that makes no request. It repeats a remembered answer if the cache of metadata agrees with it,
// and otherwise fails with ErrUnknown. The cache may be behind, so no Run may rest on an input that this reads.
func (m *Memory) Recalling(cache client.Reader) client.Reader { return recaller{cache, m} }

type recaller struct {
	client.Reader
	memory *Memory
}

func (r recaller) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	which, _ := inputOf(key, into)
	found, known := r.memory.read.Load(which)
	if !known {
		return ErrUnknown
	}
	answer, cached := found.(*reading), &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: which.kind}}
	switch err := r.Reader.Get(ctx, key, cached); {
	case answer.err != nil && apierrors.IsNotFound(err):
		return answer.err
	case answer.err != nil || err != nil || versionOf(cached) != versionOf(answer.object) || r.memory.Replaced(cached):
		return ErrUnknown
	}
	switch held := answer.object.(type) {
	case *corev1.Secret:
		held.DeepCopyInto(into.(*corev1.Secret))
	case *corev1.ConfigMap:
		held.DeepCopyInto(into.(*corev1.ConfigMap))
	}
	return nil
}
