//go:build integration

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// contest sets a person against the bed's operator. The resources stay in the bed, so that the next benchmark need not make them.
type contest struct {
	person    *terminal
	workspace subject
	silken    deployment

	baselines   [][]step
	cold, warm  []timeline
	gated       map[string][]timeline
	driftChecks samples
}

type turn func(context.Context) error

// hold takes the turns in rounds, so that a slow minute of the machine falls on all of them.
func (c *contest) hold(ctx context.Context, d deployment, rounds int, turns ...turn) error {
	c.person, c.silken, c.gated = &terminal{deployment: d.in("eu-west-1")}, d.in("eu-west-2"), map[string][]timeline{}
	if err := c.setUp(ctx); err != nil {
		return err
	}
	for range rounds {
		for _, turn := range turns {
			if err := turn(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contest) setUp(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	api, err := connect(config)
	if err != nil {
		return err
	}
	c.workspace = subject{api, client.ObjectKey{Namespace: "silken-bench", Name: c.silken.name}}
	made := api.Get(ctx, c.workspace.ObjectKey, &corev1.Secret{})
	if client.IgnoreNotFound(made) != nil {
		return made
	}
	if made != nil {
		log.Printf("%s: making the resources", c.silken.name)
		if _, err := c.person.baseline(ctx); err != nil {
			return err
		}
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.workspace.Namespace}}
	if err := ensure(ctx, api, namespace, credentialsIn(namespace.Name)); err != nil {
		return err
	}
	if err := c.workspace.create(ctx, c.silken); err != nil {
		return err
	}
	return c.setGate(ctx, func(*v1alpha1.Configuration) {})
}

// setGate leaves the Workspace with only the given gate, and at rest.
func (c *contest) setGate(ctx context.Context, set func(*v1alpha1.Configuration)) error {
	err := c.workspace.patch(ctx, func(spec *v1alpha1.WorkspaceSpec) {
		spec.Gates, spec.Strict, spec.Interval = v1alpha1.Gates{}, nil, &metav1.Duration{Duration: never}
		set(&spec.Configuration)
	})
	if err == nil {
		_, err = c.workspace.settled(ctx)
	}
	return err
}

func (c *contest) byHand(ctx context.Context) error {
	baseline, err := c.person.baseline(ctx)
	log.Printf("%s: baseline %v", c.silken.name, sum(baseline))
	c.baselines = append(c.baselines, baseline)
	return err
}

func (c *contest) pods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.workspace.api.List(ctx, &list, c.workspace.children()...)
	return list.Items, err
}

func (c *contest) dismissPod(ctx context.Context) error {
	return until(ctx, "the warm pod to go", 250*time.Millisecond, func(ctx context.Context) (bool, error) {
		pods, err := c.pods(ctx)
		if err != nil || len(pods) == 0 {
			return true, err
		}
		return false, client.IgnoreNotFound(c.workspace.api.Delete(ctx, &pods[0]))
	})
}

func (c *contest) withNoPod(ctx context.Context) error {
	if err := c.dismissPod(ctx); err != nil {
		return err
	}
	t, err := c.workspace.rotate(ctx, c.silken.holds)
	log.Printf("%s: no pod %v, of which the engine %v", c.silken.name, t.delivered, t.engine())
	c.cold = append(c.cold, t)
	return err
}

func (c *contest) withWarmPod(ctx context.Context) error {
	t, err := c.rotateWarm(ctx, "no gate")
	c.warm = append(c.warm, t)
	return err
}

func (c *contest) under(gate string) turn {
	return func(ctx context.Context) error {
		if err := errors.Join(c.setPolicy(ctx, gate == underPolicy), c.setGate(ctx, gates[gate])); err != nil {
			return err
		}
		t, err := c.rotateWarm(ctx, gate)
		if err != nil {
			return err
		}
		c.gated[gate] = append(c.gated[gate], t)
		return errors.Join(c.setPolicy(ctx, false), c.setGate(ctx, func(*v1alpha1.Configuration) {}))
	}
}

// setPolicy returns once the Workspace is under a policy that lets a rotation pass, or under none.
func (c *contest) setPolicy(ctx context.Context, wanted bool) error {
	api, policy := c.workspace.api, &v1alpha1.PlanPolicy{ObjectMeta: c.workspace.meta(), Spec: v1alpha1.PlanPolicySpec{
		// Another case's Workspace would run each time that the policy came or went.
		WorkspaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"case": c.workspace.Name}},
		Rules:             []v1alpha1.PolicyRule{{Name: "keep", Expression: "changes.exists(c, c.type == 'aws_db_instance' && 'delete' in c.actions)"}},
	}}
	err := client.IgnoreNotFound(api.Delete(ctx, policy))
	if err == nil && wanted {
		err = api.Create(ctx, policy)
	}
	if err != nil {
		return err
	}
	return until(ctx, "the policy to come or go", 100*time.Millisecond, func(ctx context.Context) (bool, error) {
		ws, err := c.workspace.settled(ctx)
		return (len(ws.Status.Policies) > 0) == wanted, err
	})
}

func (c *contest) rotateWarm(ctx context.Context, gate string) (timeline, error) {
	pods, err := c.pods(ctx)
	if err != nil {
		return timeline{}, err
	}
	t, err := c.rotateAtRest(ctx)
	if made := t.pod; err == nil && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Name == made }) {
		log.Printf("%s: there was no pod that fitted, so that rotation only made one", c.silken.name)
		if t, err = c.rotateAtRest(ctx); err == nil && t.pod != made {
			return t, fmt.Errorf("pod %s was there, but %s did the Run", made, t.pod)
		}
	}
	log.Printf("%s: warm under %s %v, of which the engine %+v", c.silken.name, gate, t.delivered, t.timings)
	return t, err
}

// rotateAtRest first lets the pod clear up after the Run before, which it is still doing when that Run shows as ended.
func (c *contest) rotateAtRest(ctx context.Context) (timeline, error) {
	time.Sleep(time.Second)
	return c.workspace.rotate(ctx, c.silken.holds)
}

// checkDrift lets the interval run out once, with no pod, as it usually does.
func (c *contest) checkDrift(ctx context.Context) error {
	before, err := c.workspace.settled(ctx)
	if err != nil {
		return err
	}
	if err := c.dismissPod(ctx); err != nil {
		return err
	}
	if err := c.workspace.patch(ctx, func(spec *v1alpha1.WorkspaceSpec) { spec.Interval.Duration = time.Second }); err != nil {
		return err
	}
	run := &v1alpha1.Run{}
	err = until(ctx, "a drift check", 50*time.Millisecond, func(ctx context.Context) (bool, error) {
		err := c.workspace.api.Get(ctx, client.ObjectKey{Namespace: before.Namespace, Name: names.Run(before.Name, before.Status.LastRun.Number+1)}, run)
		return run.Status.Pod != "", client.IgnoreNotFound(err)
	})
	if err != nil {
		return err
	}
	if run.Spec.Cause != v1alpha1.CauseInterval {
		return fmt.Errorf("the cause of %s is %s, and not the interval", run.Name, run.Spec.Cause)
	}
	if err := c.setGate(ctx, func(*v1alpha1.Configuration) {}); err != nil {
		return err
	}
	runner, err := runnerOf(run.Status.Pod)
	if err != nil {
		return err
	}
	used, err := runner.cpu()
	log.Printf("%s: a drift check used %v of CPU", c.silken.name, used)
	c.driftChecks = append(c.driftChecks, used)
	return err
}

// peakMemory watches two rotations: one with the page cache as it is, and one that reads the provider from the disk.
func (c *contest) peakMemory(ctx context.Context) (cached, read peaks, _ error) {
	last, err := c.rotateWarm(ctx, "no gate")
	if err != nil {
		return cached, read, err
	}
	runner, err := runnerOf(last.pod)
	if err == nil {
		cached, err = c.watchRotation(ctx, runner)
	}
	if err == nil {
		err = runner.evict(cached.program)
	}
	if err == nil {
		read, err = c.watchRotation(ctx, runner)
	}
	return cached, read, err
}

func (c *contest) watchRotation(ctx context.Context, runner *process) (peaks, error) {
	watching, stop := context.WithCancel(ctx)
	found := make(chan peaks)
	go func() { found <- watchPeaks(watching, runner) }()
	_, err := c.workspace.rotate(ctx, c.silken.holds)
	stop()
	most := <-found
	if err == nil && min(most.engine, most.provider) == 0 {
		err = fmt.Errorf("the engine or its provider was never seen: %+v", most)
	}
	return most, err
}
