//go:build integration

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// original is a converged Workspace with all that belongs to it. Copies go straight into etcd, since taking thousands
// through the API server costs half an hour of CPU. The operator would start a Run for a copy that was not converged.
type original struct {
	subject
	run      *v1alpha1.Run
	key      secret.Key
	snapshot *inputs.Snapshot
	objects  []client.Object
	entries  []entry
}

// entry is an object as etcd stores it.
type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// stored reads an object into an entry.
func (c *cluster) stored(ctx context.Context, object client.Object) (entry, error) {
	kind, err := apiutil.GVKForObject(object, c.api.Scheme())
	if err := errors.Join(err, c.api.Get(ctx, client.ObjectKeyFromObject(object), object)); err != nil {
		return entry{}, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetResourceVersion("")
	value, err := json.Marshal(object)
	resource := strings.TrimPrefix(kind.Group+"/"+strings.ToLower(kind.Kind)+"s", "/")
	return entry{fmt.Appendf(nil, "/registry/%s/%s", resource, client.ObjectKeyFromObject(object)), value}, err
}

func (e entry) with(changes *strings.Replacer) entry {
	return entry{[]byte(changes.Replace(string(e.Key))), []byte(changes.Replace(string(e.Value)))}
}

func (c *cluster) put(ctx context.Context, entries ...entry) error {
	var puts []map[string]entry
	for _, e := range entries {
		puts = append(puts, map[string]entry{"requestPut": e})
	}
	body, err := json.Marshal(map[string][]map[string]entry{"success": puts})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.env.ControlPlane.Etcd.URL.JoinPath("v3/kv/txn").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd says %s: %s", response.Status, reply)
	}
	return err
}

func (c *cluster) readOriginal(ctx context.Context, of subject) (_ *original, err error) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: of.Namespace, Name: name} }
	o := &original{subject: of, run: &v1alpha1.Run{ObjectMeta: named(names.Run(of.Name, 1))}}
	o.objects = []client.Object{
		&corev1.Secret{ObjectMeta: of.meta()}, &corev1.Secret{ObjectMeta: named(names.FingerprintKey(of.Name))},
		&corev1.ServiceAccount{ObjectMeta: named(names.ServiceAccount(of.Name, ""))}, &corev1.ConfigMap{ObjectMeta: named(names.Runner(o.run.Name))},
		o.run, &v1alpha1.Workspace{ObjectMeta: of.meta()},
	}
	for _, object := range o.objects {
		e, err := c.stored(ctx, object)
		if err != nil {
			return nil, err
		}
		o.entries = append(o.entries, e)
	}
	if o.key, err = inputs.ReadKey(ctx, c.api, of.Namespace, of.Name); err != nil {
		return nil, err
	}
	o.snapshot, err = inputs.Read(ctx, c.api, of.Namespace, o.run.Spec.Target)
	return o, err
}

// copyAs gives the original's objects other names and UIDs, and the digests that follow from the names.
func (o *original) copyAs(other subject) ([]entry, error) {
	changes := []string{o.Namespace, other.Namespace, o.Name, other.Name}
	var target v1alpha1.Target
	encoded, err := json.Marshal(o.run.Spec.Target)
	if err := errors.Join(err, json.Unmarshal([]byte(strings.NewReplacer(changes...).Replace(string(encoded))), &target)); err != nil {
		return nil, err
	}
	targetDigest, digestErr := inputs.TargetDigest(o.key, target)
	basis, basisErr := o.snapshot.Basis(o.key, target)
	changes = append(changes, o.run.Spec.TargetDigest, targetDigest, o.run.Spec.Digest, o.snapshot.Digest(o.key, targetDigest), o.run.Spec.Basis, basis)
	for _, object := range o.objects {
		changes = append(changes, string(object.GetUID()), string(uuid.NewUUID()))
	}
	replacer := strings.NewReplacer(changes...)
	var copies []entry
	for _, e := range o.entries {
		copies = append(copies, e.with(replacer))
	}
	return copies, errors.Join(digestErr, basisErr)
}

// copyMembers makes the members after the first few, as copies of the first.
func (f *fleet) copyMembers(ctx context.Context, from int) error {
	o, err := f.readOriginal(ctx, f.members[0])
	if err != nil {
		return err
	}
	return inParallel(len(f.members)-from, func(i int) error {
		copies, err := o.copyAs(f.members[from+i])
		if err != nil {
			return err
		}
		return f.put(ctx, copies...)
	})
}

// addUnrelated makes a 10 KiB Secret as `kubectl apply` does, with its data once more in an annotation, and copies it.
func (f *fleet) addUnrelated(ctx context.Context, count int) error {
	data := make([]byte, 10<<10)
	_, _ = rand.Read(data)
	first := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: f.members[0].Namespace, Name: "unrelated-0"},
		Data:       map[string][]byte{"data": data},
	}
	applied, err := json.Marshal(first)
	first.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
	if err := errors.Join(err, f.api.Create(ctx, first)); err != nil {
		return err
	}
	e, err := f.stored(ctx, first)
	if err != nil {
		return err
	}
	return inParallel(count-1, func(i int) error {
		return f.put(ctx, e.with(strings.NewReplacer(
			first.Namespace, f.members[i%len(f.members)].Namespace, first.Name, fmt.Sprint("unrelated-", i+1), string(first.UID), string(uuid.NewUUID()))))
	})
}
