//go:build integration

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

// never is an interval that outlasts any benchmark.
const never = 30 * 24 * time.Hour

// subject is a Workspace, whose password is in the Secret of the same name.
type subject struct {
	api client.WithWatch
	client.ObjectKey
}

func (s subject) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}
}

func credentialsIn(namespace string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "aws"}, StringData: awsEnvironment()}
}

// create makes the Secret and the Workspace, unless an earlier benchmark has.
func (s subject) create(ctx context.Context, d deployment) error {
	text := func(name, value string) v1alpha1.Var {
		return v1alpha1.Var{Name: name, Value: &apiextensionsv1.JSON{Raw: []byte(strconv.Quote(value))}}
	}
	ws := &v1alpha1.Workspace{ObjectMeta: s.meta(), Spec: v1alpha1.WorkspaceSpec{
		// No drift check may fall into a measurement, and the pod must outlast the person's turn.
		Interval: &metav1.Duration{Duration: never},
		Configuration: v1alpha1.Configuration{
			Runner:        &v1alpha1.Runner{KeepWarm: &metav1.Duration{Duration: 30 * time.Minute}},
			Source:        v1alpha1.Source{Inline: map[string]string{"main.tf": d.mainTF}},
			Vars:          []v1alpha1.Var{text("name", d.name), text("region", d.region)},
			EphemeralVars: []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &v1alpha1.KeyReference{Name: s.Name, Key: "password"}}},
			EnvFrom:       []v1alpha1.EnvFromSource{{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: "aws"}}}},
		},
	}}
	ws.Labels = map[string]string{"case": s.Name}
	return ensure(ctx, s.api, &corev1.Secret{ObjectMeta: s.meta(), StringData: map[string]string{"password": rand.Text()}}, ws)
}

func (s subject) patch(ctx context.Context, change func(*v1alpha1.WorkspaceSpec)) error {
	ws := &v1alpha1.Workspace{}
	if err := s.api.Get(ctx, s.ObjectKey, ws); err != nil {
		return err
	}
	before := client.MergeFrom(ws.DeepCopy())
	change(&ws.Spec)
	return s.api.Patch(ctx, ws, before)
}

func ensure(ctx context.Context, api client.Client, objects ...client.Object) error {
	for _, object := range objects {
		if err := api.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func (s subject) children() []client.ListOption {
	return []client.ListOption{client.InNamespace(s.Namespace), client.MatchingLabels{v1alpha1.WorkspaceLabel: names.Label(s.Name)}}
}

func converged(ws *v1alpha1.Workspace) bool {
	return ws.Status.ObservedGeneration == ws.Generation && ws.Status.ActiveRun == "" && meta.IsStatusConditionTrue(ws.Status.Conditions, v1alpha1.ReadyCondition)
}

// failed keeps a retry from being timed as if it were a first try.
func failed(ws *v1alpha1.Workspace) error {
	if last := ws.Status.LastRun; last != nil && last.Phase != v1alpha1.RunSucceeded && ws.Status.ActiveRun == "" {
		reason, message, _ := condition.Explanation(ws.Status.Conditions)
		return fmt.Errorf("%s/%s: Run %s ended as %s: %s: %s", ws.Namespace, ws.Name, last.Name, last.Phase, reason, message)
	}
	return nil
}

func (s subject) settled(ctx context.Context) (*v1alpha1.Workspace, error) {
	ws := &v1alpha1.Workspace{}
	return ws, until(ctx, "Workspace "+s.String(), 250*time.Millisecond, func(ctx context.Context) (bool, error) {
		if err := s.api.Get(ctx, s.ObjectKey, ws); err != nil {
			return false, err
		}
		return converged(ws), failed(ws)
	})
}

func version(found v1alpha1.Findings) int64 {
	if len(found.Rotations) == 0 {
		return 0
	}
	return found.Rotations[0].Version
}

// timeline is one rotation as a client sees it. Each moment counts from just before the Secret's update.
type timeline struct {
	// created is when the Run was made, admitted when it had its pod, and claimed when the runner had taken it.
	created, admitted, claimed time.Duration
	// reported is when the Run showed the delivery, and delivered when the Workspace did.
	reported, delivered time.Duration
	// ready is when the Run had ended and the Workspace was Ready.
	ready time.Duration
	// timings are the runner's own, up to the delivery.
	timings v1alpha1.Timings
	pod     string
}

func (t timeline) engine() time.Duration {
	return time.Duration(t.timings.Init+t.timings.Plan+t.timings.Apply+t.timings.Inspect) * time.Millisecond
}

func (t *timeline) sawRun(run *v1alpha1.Run, before int64, now time.Duration) {
	if t.created == 0 {
		t.created = now
	}
	if t.admitted == 0 && run.Status.Pod != "" {
		t.admitted, t.pod = now, run.Status.Pod
	}
	if t.claimed == 0 && run.Status.StartedAt != nil {
		t.claimed = now
	}
	if t.reported == 0 && version(run.Status.Findings) > before && run.Status.Timings != nil {
		t.reported, t.timings = now, *run.Status.Timings
	}
}

// rotate changes the Secret and follows the rotation to its end. It calls check as soon as the Workspace shows the delivery.
func (s subject) rotate(ctx context.Context, check func(ctx context.Context, password string) error) (t timeline, _ error) {
	before, err := s.settled(ctx)
	if err != nil {
		return t, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	runName, was := names.Run(s.Name, before.Status.LastRun.Number+1), version(before.Status.Findings)
	runs, err := s.watch(ctx, &v1alpha1.RunList{}, runName)
	if err != nil {
		return t, err
	}
	defer runs.Stop()
	workspaces, err := s.watch(ctx, &v1alpha1.WorkspaceList{}, s.Name)
	if err != nil {
		return t, err
	}
	defer workspaces.Stop()

	password, began := rand.Text(), time.Now()
	err = s.api.Update(ctx, &corev1.Secret{ObjectMeta: s.meta(), StringData: map[string]string{"password": password}})
	for err == nil && (t.ready == 0 || t.reported == 0) {
		var event watch.Event
		select {
		case event = <-runs.ResultChan():
		case event = <-workspaces.ResultChan():
		}
		switch object := event.Object.(type) {
		case *v1alpha1.Run:
			t.sawRun(object, was, time.Since(began))
		case *v1alpha1.Workspace:
			if err = failed(object); err == nil && t.delivered == 0 && version(object.Status.Findings) > was {
				t.delivered = time.Since(began)
				err = check(ctx, password)
			}
			if t.delivered > 0 && converged(object) {
				t.ready = time.Since(began)
			}
		default:
			err = fmt.Errorf("the watch of %s ended early: %v", s, event.Object)
		}
	}
	return t, err
}

// watch starts from the API server's cache as it is, so that setting it up has ended before the clock starts.
func (s subject) watch(ctx context.Context, kind client.ObjectList, name string) (watch.Interface, error) {
	return s.api.Watch(ctx, kind, client.InNamespace(s.Namespace), client.MatchingFields{"metadata.name": name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
}
