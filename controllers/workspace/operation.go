package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
)

func (p *pass) observeOperation(ctx context.Context, f *facts) (err error) {
	op, problem := parseOperation(p.ws)
	if op == nil || op.PlanRef == "" || problem != nil {
		p.revisions.forgetOtherRef(client.ObjectKeyFromObject(p.ws))
	}
	switch f.operation = op; {
	case op == nil:
	case problem != nil:
		f.forOperation.problem = failure.Permanent(v1alpha1.ReasonOperationInvalid, "the annotation %s is refused: %v", v1alpha1.OperationAnnotation, problem)
	case op.PlanRef != "":
		f.forOperation, err = p.current(ctx, f.now, op.PlanRef)
	default:
		f.forOperation = f.current
		f.forOperation.problem = cmp.Or(f.current.problem, f.blocked)
	}
	return err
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

// refuseOperation ends an operation that can have no Run.
func refuseOperation(status *v1alpha1.WorkspaceStatus, op *v1alpha1.Operation, why error, now time.Time) news {
	verdict := condition.Failed(why)
	status.LastHandledOperation, status.LastOperation = op.Token, &v1alpha1.RunSummary{
		Type: v1alpha1.RunOperate, Phase: v1alpha1.RunFailed, Reason: verdict.Reason, Message: condition.Cut(verdict.Message, 4000),
		Operation: op.Token, Digest: unknownDigest, FinishedAt: metav1.NewTime(now),
	}
	return news{corev1.EventTypeWarning, "OperationFailed", fmt.Sprintf("operation %s had no Run: %s", op.Token, verdict.Message)}
}
