package workspace

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// renewalAsked returns the renewal that a SecretRotation asks of a Workspace, or nil. The slot in use is never renewed.
func renewalAsked(ws *v1alpha1.Workspace, rotation *v1alpha1.SecretRotation) *v1alpha1.SlotRenewal {
	asked := rotation.Status.Renewal
	if asked == nil || asked.Token == "" || asked.Slot == rotation.Status.ActiveSlot || !served(rotation) {
		return nil
	}
	renewal := &v1alpha1.SlotRenewal{RenewalRequest: v1alpha1.RenewalRequest{Rotation: rotation.Name, UID: rotation.UID, Slot: asked.Slot, Token: asked.Token}}
	for _, slot := range rotation.Spec.Slots {
		switch {
		case !mints(ws, slot):
		case slot.Name == asked.Slot:
			renewal.Address = slot.Resource.Address
		default:
			renewal.InUse = slot.Resource.Address
		}
	}
	if renewal.Address == "" {
		return nil
	}
	return renewal
}

func sameRenewal(a, b v1alpha1.SlotRenewal) bool {
	a.Apart = b.Apart
	return a == b
}

// confirmRenewal asks the API server whether a renewal, if there is one, is still wanted. After a rollback
// its slot is in use, so the cache is not trusted.
func (r *reconciliation) confirmRenewal(ctx context.Context, renewal *v1alpha1.SlotRenewal) error {
	if renewal == nil {
		return nil
	}
	rotation := &v1alpha1.SecretRotation{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: renewal.Rotation}, rotation); client.IgnoreNotFound(err) != nil {
		return err
	}
	if asked := renewalAsked(r.ws, rotation); asked == nil || !sameRenewal(*asked, *renewal) {
		return apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("secretrotations").GroupResource(), renewal.Rotation, errors.New("its renewal has changed"))
	}
	return nil
}

// progressOfRenewal is the zero value for a renewal that has had no Run.
func progressOfRenewal(status *v1alpha1.WorkspaceStatus, request v1alpha1.RenewalRequest) v1alpha1.RenewalProgress {
	if at := slices.IndexFunc(status.Renewals, func(p v1alpha1.RenewalProgress) bool { return p.RenewalRequest == request }); at >= 0 {
		return status.Renewals[at]
	}
	return v1alpha1.RenewalProgress{}
}

// trackRenewal returns a renewal's entry in the status, which takes the place of its slot's earlier one.
func trackRenewal(status *v1alpha1.WorkspaceStatus, request v1alpha1.RenewalRequest) *v1alpha1.RenewalProgress {
	at := slices.IndexFunc(status.Renewals, func(p v1alpha1.RenewalProgress) bool { return p.Rotation == request.Rotation && p.Slot == request.Slot })
	if at < 0 {
		at, status.Renewals = len(status.Renewals), append(status.Renewals, v1alpha1.RenewalProgress{})
	}
	if status.Renewals[at].RenewalRequest != request {
		status.Renewals[at] = v1alpha1.RenewalProgress{RenewalRequest: request}
	}
	return &status.Renewals[at]
}
