//go:build integration

package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/internal/core/names"
)

const (
	memoryTarget mebibytes = 250
	// smallFleet is what the large one is compared with, and also how many Workspaces share a namespace.
	smallFleet = 50
	// starts is how many rotations are timed in each fleet.
	starts = 25
	// overtakes is how many are timed during a re-check, and overtakeTarget how soon each should have its Run.
	overtakes, overtakeTarget = 5, time.Second
)

// fleet is a cluster with many Workspaces.
type fleet struct {
	cluster
	members []subject
}

func largeFleet(ctx context.Context, size sizes, results *table) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() { err = cmp.Or(context.Cause(ctx), err); cancel(nil) }()
	large, small := &fleet{}, &fleet{}
	defer large.stop()
	defer small.stop()

	if err := small.build(ctx, cancel, smallFleet, 1, size.secrets*smallFleet/size.workspaces); err != nil {
		return err
	}
	if err := large.build(ctx, cancel, size.workspaces, min(size.applied, size.workspaces), size.secrets); err != nil {
		return err
	}
	results.heading("%d Workspaces, %d unrelated Secrets; stand-in runners", size.workspaces, size.secrets)
	if err := large.judgeRestart(ctx, cancel, size.idle, results); err != nil {
		return err
	}
	if _, err := small.restart(ctx, cancel); err != nil {
		return err
	}
	if err := compareStarts(ctx, large, small, results); err != nil {
		return err
	}
	if err := large.judgeMemory("Resident memory after those rotations", results); err != nil {
		return err
	}
	return large.judgeOvertaking(ctx, cancel, results)
}

// build has the operator take some Workspaces through their first Run, stops it, and adds the rest as copies.
func (f *fleet) build(ctx context.Context, cancel context.CancelCauseFunc, workspaces, applied, secrets int) error {
	log.Printf("fleet: making %d Workspaces and %d other Secrets", workspaces, secrets)
	if err := f.converge(ctx, cancel, workspaces, applied); err != nil {
		return err
	}
	f.operator.stop()
	if err := f.copyMembers(ctx, applied); err != nil {
		return err
	}
	return f.addUnrelated(ctx, secrets)
}

// converge starts the cluster, names its members, and makes the first few.
func (f *fleet) converge(ctx context.Context, cancel context.CancelCauseFunc, workspaces, applied int) error {
	if err := f.start(ctx, cancel); err != nil {
		return err
	}
	for i := range workspaces {
		namespace := fmt.Sprint("team-", i/smallFleet)
		f.members = append(f.members, subject{f.api, client.ObjectKey{Namespace: namespace, Name: fmt.Sprint("app-", i)}})
		if i%smallFleet > 0 {
			continue
		}
		if err := ensure(ctx, f.api, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, credentialsIn(namespace)); err != nil {
			return err
		}
	}
	if err := inParallel(applied, func(i int) error { return f.members[i].create(ctx, threeResources().in("eu-west-1")) }); err != nil {
		return err
	}
	for _, member := range f.members[:applied] {
		if _, err := member.settled(ctx); err != nil {
			return err
		}
	}
	heard := &traffic{}
	if err := f.windDown(ctx, heard); err != nil || heard.runsCreated >= applied {
		return err
	}
	return fmt.Errorf("the audit log shows %d of %d Runs, so it cannot vouch for an idle operator", heard.runsCreated, applied)
}

func inParallel(count int, do func(int) error) error {
	var work errgroup.Group
	work.SetLimit(4)
	for i := range count {
		work.Go(func() error { return do(i) })
	}
	return work.Wait()
}

// restart starts the stopped operator, and waits until it has looked at every Workspace:
// one that had not got round to them would start no Run either.
func (f *fleet) restart(ctx context.Context, cancel context.CancelCauseFunc) (*traffic, error) {
	if err := cmp.Or(f.listen(&traffic{}), f.startOperator(cancel)); err != nil {
		return nil, err
	}
	heard := &traffic{}
	return heard, until(ctx, "the operator to read every fingerprint key", time.Second, func(context.Context) (bool, error) {
		err := f.listen(heard)
		return len(f.unchecked(heard)) == 0, err
	})
}

// unchecked returns the members that the operator has not been heard to look at.
func (f *fleet) unchecked(heard *traffic) []subject {
	return slices.DeleteFunc(slices.Clone(f.members), func(member subject) bool { return heard.secretsRead[names.FingerprintKey(member.Name)] })
}

// judgeOvertaking restarts the operator again, and rotates in Workspaces that its re-check has yet to reach.
func (f *fleet) judgeOvertaking(ctx context.Context, cancel context.CancelCauseFunc, results *table) error {
	const what = "From a Secret's update during the re-check to its Run"
	log.Print("fleet: rotating during a restart")
	f.operator.stop()
	if err := cmp.Or(f.listen(&traffic{}), f.startOperator(cancel)); err != nil {
		return err
	}
	heard := &traffic{}
	if err := until(ctx, "the re-check to begin", 50*time.Millisecond, func(context.Context) (bool, error) {
		err := f.listen(heard)
		return len(f.unchecked(heard)) < len(f.members), err
	}); err != nil {
		return err
	}
	var took samples
	for left := f.unchecked(heard); len(left) > 0 && len(took) < overtakes; left = f.unchecked(heard) {
		t, err := left[len(left)-1].rotate(ctx, noSink)
		if err := cmp.Or(err, f.listen(heard)); err != nil {
			return err
		}
		took = append(took, t.created)
	}
	if len(took) == 0 {
		results.note(what, "the re-check ended first: raise -workspaces")
		return nil
	}
	results.judge(what, took, "each <= "+overtakeTarget.String(), slices.Max(took) <= overtakeTarget)
	results.note(fmt.Sprintf("  Workspaces still unchecked after those %d", len(took)), len(f.unchecked(heard)))
	return nil
}

func (f *fleet) judgeRestart(ctx context.Context, cancel context.CancelCauseFunc, span time.Duration, results *table) error {
	log.Print("fleet: restarting the operator")
	began := time.Now()
	starting, err := f.restart(ctx, cancel)
	if err != nil {
		return err
	}
	results.note("A restart, until every Workspace is checked", time.Since(began).Round(time.Second))
	log.Printf("fleet: idle for %v", span)
	idle := &traffic{}
	if err := cmp.Or(f.windDown(ctx, starting), f.listenFor(ctx, span, idle)); err != nil {
		return err
	}
	runs := starting.runsCreated + idle.runsCreated
	results.judge("Runs that it starts", runs, "0", runs == 0)
	results.note("API writes, and reads, that it makes", fmt.Sprintf("%d, %d", starting.writes, starting.reads))
	results.judge(fmt.Sprintf("API writes in %v of idling", span), idle.writes, "0", idle.writes == 0)
	results.note("API reads in that time", idle.reads)
	return f.judgeMemory("Resident memory after that", results)
}

func (f *fleet) judgeMemory(what string, results *table) error {
	now, peak, err := f.operator.memory()
	if err != nil {
		return err
	}
	log.Printf("fleet: %v resident, %v at the peak", now, peak)
	results.judge(what, now, "<= "+memoryTarget.String(), now <= memoryTarget)
	results.judge("  its peak since the restart", peak, "<= "+memoryTarget.String(), peak <= memoryTarget)
	return nil
}

// compareStarts rotates in the two fleets by turns. It takes the last members, which have no warm pod.
func compareStarts(ctx context.Context, large, small *fleet, results *table) error {
	took := map[*fleet]samples{}
	for i := range starts {
		for _, f := range []*fleet{small, large} {
			member := f.members[len(f.members)-1-i]
			// The other fleet's tidying up would otherwise be in this one's time.
			if err := f.listenFor(ctx, time.Second, &traffic{}); err != nil {
				return err
			}
			t, err := member.rotate(ctx, noSink)
			if err != nil {
				return err
			}
			took[f] = append(took[f], t.admitted)
		}
	}
	results.note(fmt.Sprintf("From a Secret's update to a Run with a pod, at %d", smallFleet), took[small])
	results.ratio(fmt.Sprintf("The same at %d", len(large.members)), took[large], took[small], 2)
	return nil
}

// noSink is the check of a rotation that a stand-in does.
func noSink(context.Context, string) error { return nil }
