package answer

import (
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Request is an annotation that was put on a Workspace.
type Request struct{ Annotation, Value string }

// From is the answer that a Run gives to the request, or nil if a later Run will give it.
func (r Request) From(ws *v1alpha1.Workspace, run *v1alpha1.Run) *Answer {
	answer := OfRun(ws, run)
	// A plan that waits for a person holds up every request but an operation, which gives way only to a rotation.
	inTheWay := answer != nil && run.Status.Phase == v1alpha1.RunWaiting &&
		(r.Annotation != v1alpha1.OperationAnnotation || run.Spec.Type == v1alpha1.RunRotate)
	if inTheWay || r.madeUnder(run) {
		return answer
	}
	return nil
}

// Refusal is the answer to an operation that failed before a Run could be made for it, or nil.
func (r Request) Refusal(ws *v1alpha1.Workspace) *Answer {
	last := ws.Status.LastOperation
	if r.Annotation != v1alpha1.OperationAnnotation || last == nil || last.Name != "" || last.Operation != operationToken(r.Value) {
		return nil
	}
	return &Answer{Outcome: Failed, Reason: last.Reason, Message: last.Message}
}

func (r Request) madeUnder(run *v1alpha1.Run) bool {
	spec := run.Spec
	if spec.Type == v1alpha1.RunWarm || spec.Type == v1alpha1.RunOutputs {
		return false
	}
	switch r.Annotation {
	case v1alpha1.RequestAnnotation:
		return spec.Request == r.Value
	case v1alpha1.OperationAnnotation:
		return spec.Operation != nil && spec.Operation.Token == operationToken(r.Value)
	case v1alpha1.UnlockAnnotation:
		return spec.Unlock == r.Value
	case v1alpha1.AcknowledgeAnnotation:
		return spec.Acknowledged == r.Value
	}
	// An approval stays on the Workspace, so a rotation that slips in is made under it too.
	unrelated := (spec.Type == v1alpha1.RunRotate || spec.Renewal != nil) && spec.Cause != v1alpha1.CauseApproval && run.Status.Phase != v1alpha1.RunHeld
	return run.Status.ApprovedPlan == r.Value || (spec.ApprovedPlan == r.Value && !unrelated)
}

// Current is the request as the Workspace now has it, and whether it still stands.
// One request for a run is as good as another, so a newer one takes its place.
func (r Request) Current(ws *v1alpha1.Workspace) (Request, bool) {
	now := ws.Annotations[r.Annotation]
	if r.Annotation == v1alpha1.RequestAnnotation && now != "" && now != ws.Status.LastHandledRequest {
		r.Value = now
	}
	return r, now == r.Value
}

// OperationPending reports whether a Workspace has an operation that has not ended.
func OperationPending(ws *v1alpha1.Workspace) bool {
	written := ws.Annotations[v1alpha1.OperationAnnotation]
	token := operationToken(written)
	return written != "" && (token == "" || token != ws.Status.LastHandledOperation)
}

// operationToken is empty for an annotation that cannot be read.
func operationToken(annotation string) string {
	var operation v1alpha1.Operation
	if yaml.Unmarshal([]byte(annotation), &operation) != nil {
		return ""
	}
	return operation.Token
}
