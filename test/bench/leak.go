//go:build integration

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const (
	leakSlots = 8
	// leakTarget is for the time until the last rotation is done, over their number.
	leakTarget = time.Second
	// stuckAfter is how long no rotation may end before those that are left count as stuck.
	stuckAfter = 2 * time.Minute
)

// estate is a namespace in which each PostgreSQL role has a Workspace, a Secret and a SecretRotation of one name.
type estate struct {
	api       client.WithWatch
	namespace string
	names     []string
}

// leak asks for every rotation at once, as on the day that something has leaked.
func leak(ctx context.Context, size sizes, results *table) (err error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	e := &estate{namespace: "silken-leak-" + strings.ToLower(rand.Text()[:6])}
	if e.api, err = connect(config); err != nil {
		return err
	}
	if err := helm(ctx, "upgrade", "silken", "charts/silken", "--reuse-values", fmt.Sprint("--set=maxConcurrentRuns=", leakSlots)); err != nil {
		return err
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, e.remove(ctx), helm(ctx, "rollback", "silken"))
	}()
	log.Printf("leak: making %d roles", size.rotations)
	if err := e.build(ctx, size.rotations); err != nil {
		return err
	}
	old, err := e.passwords(ctx)
	if err != nil {
		return err
	}
	before, err := rotateRolesByHand(ctx, e.role("by-hand"))
	if err != nil {
		return err
	}
	log.Print("leak: rotating them")
	took, left, err := e.follow(ctx, 2, e.request)
	if err != nil {
		return err
	}
	log.Print("leak: done; logging in")
	replaced, err := e.countReplaced(ctx, old)
	if err != nil {
		return err
	}
	after, err := rotateRolesByHand(ctx, e.role("by-hand"))
	if err != nil {
		return err
	}
	results.heading("%d SecretRotations at once; PostgreSQL, %d slots", size.rotations, leakSlots)
	if len(left) == 0 {
		last := slices.Max(took)
		share := last / time.Duration(size.rotations)
		results.note("Until the last is done", last.Round(time.Millisecond))
		results.judge("  for each", share.Round(time.Millisecond), fmt.Sprint("<= ", leakTarget), share <= leakTarget)
		byHand := samples{before, after}
		results.note("  by hand, with no pod, before and after", byHand)
		results.note("  against that", fmt.Sprintf("%.2f x", float64(share)/float64(byHand.median())))
		results.note("From the first request until a rotation is done", took)
	}
	results.judge("Stuck, at Delivering or any other step", fmt.Sprint(len(left), " ", strings.Join(left, ", ")), "0", len(left) == 0)
	results.judge("The new password logs in, and the old is refused", replaced, fmt.Sprint(size.rotations), replaced == size.rotations)
	return nil
}

func helm(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, "helm", append(args, "--namespace=silken-system", "--force-conflicts", "--wait")...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("helm %s: %w\n%s", args[0], err, output)
	}
	return nil
}

func (e *estate) subject(name string) subject {
	return subject{e.api, client.ObjectKey{Namespace: e.namespace, Name: name}}
}

func (e *estate) role(name string) string { return strings.ReplaceAll(e.namespace+"_"+name, "-", "_") }

// build makes everything, and waits until each role has its first password and nothing is running.
func (e *estate) build(ctx context.Context, count int) error {
	admin := &corev1.Secret{ObjectMeta: e.subject("postgres").meta(), StringData: postgresEnvironment()}
	if err := ensure(ctx, e.api, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.namespace}}, credentialsIn(e.namespace), admin); err != nil {
		return err
	}
	for i := range count {
		e.names = append(e.names, fmt.Sprint("app-", i))
	}
	_, left, err := e.follow(ctx, 1, e.create)
	if err != nil || len(left) > 0 {
		return cmp.Or(err, fmt.Errorf("these got no first password: %s", strings.Join(left, ", ")))
	}
	return inParallel(count, func(i int) error {
		_, err := e.subject(e.names[i]).settled(ctx)
		return err
	})
}

func (e *estate) create(ctx context.Context, name string) error {
	password := &v1alpha1.KeyReference{Name: name, Key: "password"}
	ws := &v1alpha1.Workspace{ObjectMeta: e.subject(name).meta(), Spec: v1alpha1.WorkspaceSpec{
		// No drift check may fall into the measurement.
		Interval: &metav1.Duration{Duration: 30 * 24 * time.Hour},
		Configuration: v1alpha1.Configuration{
			Source:        v1alpha1.Source{Inline: map[string]string{"main.tf": fmt.Sprintf(oneRole, e.role(name), 1)}},
			EphemeralVars: []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: password}},
		},
	}}
	for _, secret := range []string{"aws", "postgres"} {
		ws.Spec.EnvFrom = append(ws.Spec.EnvFrom, v1alpha1.EnvFromSource{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: secret}}})
	}
	return ensure(ctx, e.api, ws, &v1alpha1.SecretRotation{
		ObjectMeta: e.subject(name).meta(), Spec: v1alpha1.SecretRotationSpec{SecretKeyRef: password, Generate: &v1alpha1.Generate{}, Workspaces: []string{name}},
	})
}

func (e *estate) request(ctx context.Context, name string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"leak"}}}`, v1alpha1.RequestAnnotation)
	return e.api.Patch(ctx, &v1alpha1.SecretRotation{ObjectMeta: e.subject(name).meta()}, client.RawPatch(types.MergePatchType, patch))
}

// follow begins every rotation, and times each until it is at rest at a version. left names those that are stuck, with their steps.
func (e *estate) follow(ctx context.Context, version int64, begin func(context.Context, string) error) (took samples, left []string, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	changes, err := e.api.Watch(ctx, &v1alpha1.SecretRotationList{}, client.InNamespace(e.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return nil, nil, err
	}
	defer changes.Stop()
	steps := map[string]v1alpha1.RotationStep{}
	for _, name := range e.names {
		steps[name] = ""
	}
	began, stuck := time.Now(), time.NewTimer(stuckAfter)
	go func() {
		if err := inParallel(len(e.names), func(i int) error { return begin(ctx, e.names[i]) }); err != nil {
			cancel(err)
		}
	}()
	for len(steps) > 0 {
		select {
		case <-stuck.C:
			for name, step := range steps {
				left = append(left, fmt.Sprintf("%s at %q", name, step))
			}
			slices.Sort(left)
			return took, left, nil
		case event := <-changes.ResultChan():
			rotation, ok := event.Object.(*v1alpha1.SecretRotation)
			if !ok {
				return nil, nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the watch of the SecretRotations ended early: %v", event.Object))
			}
			if _, awaited := steps[rotation.Name]; !awaited {
				continue
			}
			status := rotation.Status
			if steps[rotation.Name] = status.Step; status.Version == version && status.Step == "" && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition) {
				delete(steps, rotation.Name)
				took = append(took, time.Since(began))
				stuck.Reset(stuckAfter)
			}
		}
	}
	return took, nil, nil
}

// passwords returns the live ones, by name.
func (e *estate) passwords(ctx context.Context) (map[string]string, error) {
	var secrets corev1.SecretList
	err := e.api.List(ctx, &secrets, client.InNamespace(e.namespace))
	byName := map[string]string{}
	for _, secret := range secrets.Items {
		byName[secret.Name] = string(secret.Data["password"])
	}
	return byName, err
}

// countReplaced counts the roles that take their live password and refuse their old one.
func (e *estate) countReplaced(ctx context.Context, old map[string]string) (count int, _ error) {
	const invalidPassword = "28P01"
	live, err := e.passwords(ctx)
	if err != nil {
		return 0, err
	}
	for _, name := range e.names {
		withNew, withOld := logIn(ctx, e.role(name), live[name]), logIn(ctx, e.role(name), old[name])
		if refusal, refused := errors.AsType[*pgconn.PgError](withOld); withNew == nil && refused && refusal.Code == invalidPassword {
			count++
		} else {
			log.Printf("leak: %s: the new password gives %v, and the old one %v", name, withNew, withOld)
		}
	}
	return count, nil
}

// remove deletes the namespace and the roles, whose warm pods and drift checks would be in the way of the next case.
func (e *estate) remove(ctx context.Context) error {
	if err := e.api.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.namespace}}); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := until(ctx, "the Workspaces to go", time.Second, func(ctx context.Context) (bool, error) {
		var list v1alpha1.WorkspaceList
		err := e.api.List(ctx, &list, client.InNamespace(e.namespace), client.Limit(1))
		return len(list.Items) == 0, err
	})
	if err != nil {
		return err
	}
	var roles []string
	for _, name := range e.names {
		roles = append(roles, e.role(name))
	}
	return dropRoles(ctx, roles)
}
