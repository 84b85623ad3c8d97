package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
)

// observe adds what a Run started now would be given. What a person must mend is a fact; an error is the API server's.
// It changes neither the cluster nor the Workspace.
func (r *reconciliation) observe(ctx context.Context, f facts) (_ facts, err error) {
	if f.policies, err = r.policies(ctx); err != nil {
		return f, err
	}
	if allowsNoRun(r.ws) || (f.active != nil && f.active.Status.Phase == v1alpha1.RunRunning && contract.RightsOf(&f.active.Spec).AffectsStatus) {
		// No input could change the decision, so none is read.
		return f, nil
	}
	if f.siblings, err = r.siblings(ctx); err != nil {
		return f, err
	}
	f.blocked = blockedBy(r.ws, f.siblings)
	if f.current, err = r.observeCandidate(ctx, &f, specTarget(r.ws)); err != nil {
		return f, err
	}
	if f.appliedRun != nil && (deleting(r.ws) || f.outputsMissing || f.minted.needsRun() || needsRotateRun(f)) {
		f.applied = &candidate{}
		if *f.applied, err = r.observeCandidate(ctx, &f, appliedTarget(r.ws, f.appliedRun)); err != nil {
			return f, err
		}
	}
	op, problem := parseOperation(r.ws)
	switch f.operation = op; {
	case op == nil:
	case problem != nil:
		f.forOperation.problem = failure.Permanent(v1alpha1.ReasonOperationInvalid, "the annotation %s is refused: %v", v1alpha1.OperationAnnotation, problem)
	case op.PlanRef != "":
		target := specTarget(r.ws)
		target.Configuration.Source.Git.Ref = op.PlanRef
		f.forOperation, err = r.observeCandidate(ctx, &f, target)
	default:
		f.forOperation = f.current
		f.forOperation.problem = cmp.Or(f.current.problem, f.blocked)
	}
	return f, err
}

func (r *reconciliation) inputReader() client.Reader {
	if r.recalling {
		return r.Recent.Recalling(r.Client)
	}
	return r.Recent.Reading(r.Reader, r.Client)
}

// parseOperation returns the operation that is still to be answered, or nil.
func parseOperation(ws *v1alpha1.Workspace) (*v1alpha1.Operation, error) {
	text := ws.Annotations[v1alpha1.OperationAnnotation]
	if text == "" {
		return nil, nil
	}
	op := &v1alpha1.Operation{}
	if err := yaml.UnmarshalStrict([]byte(text), op); err != nil {
		return op, err
	}
	addresses := slices.Concat(op.Replace, op.Targets)
	kinds := slices.DeleteFunc([]bool{len(addresses) > 0, op.RefreshOnly, op.PlanRef != ""}, func(set bool) bool { return !set })
	switch {
	case op.Token == "":
		return op, errors.New("give it a token")
	case op.Token == ws.Status.LastHandledOperation:
		return nil, nil
	case len(kinds) != 1:
		return op, errors.New("set replace, targets or both; or refreshOnly; or planRef")
	case op.PlanRef != "" && ws.Spec.Source.Git == nil:
		return op, errors.New("planRef needs a git source")
	case strings.HasPrefix(op.PlanRef, "-") || strings.ContainsAny(op.PlanRef, " \t\r\n") || len(op.PlanRef) > 255:
		return op, errors.New("planRef is not a git ref")
	}
	for _, address := range addresses {
		if _, err := module.StaticAddress(address); err != nil {
			return op, err
		}
	}
	return op, nil
}

func (r *reconciliation) checkServiceAccount(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	found, err := r.metadata(ctx, kindServiceAccount, name)
	if err == nil && found == nil {
		return failure.New(v1alpha1.ReasonServiceAccountNotFound, "ServiceAccount %q does not exist: create it, or change serviceAccountName", name)
	}
	return err
}

// metadata returns a core object's metadata, or nil. The cache is not trusted to say that there is none.
func (r *reconciliation) metadata(ctx context.Context, kind, name string) (*metav1.PartialObjectMetadata, error) {
	found, key := metadataOf(kind), client.ObjectKey{Namespace: r.ws.Namespace, Name: name}
	err := r.Client.Get(ctx, key, found)
	if apierrors.IsNotFound(err) {
		err = r.Reader.Get(ctx, key, found)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// fingerprintKey returns the Workspace's key or, if it has none, the facts' new one.
func (r *reconciliation) fingerprintKey(ctx context.Context, f *facts) (secret.Key, error) {
	key, err := inputs.ReadKey(ctx, r.inputReader(), r.ws.Namespace, r.ws.Name)
	if !apierrors.IsNotFound(err) {
		return key, err
	}
	f.newKey = cmp.Or(f.newKey, new(secret.NewKey()))
	return *f.newKey, nil
}
