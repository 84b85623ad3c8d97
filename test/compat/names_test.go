package compat

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestWhatWasStoredIsStillLookedForUnderTheSameNames(t *testing.T) {
	const (
		long = "a-name-that-is-too-long-to-be-kept-whole.in-a-label-or-a-child-of-its-own"
		stem = "a-name-that-is-too-long-to-be-kep-0a252b483e"
	)
	for _, name := range []struct{ now, stored string }{
		{names.Runner(names.Run(long, 12)), stem + "-12-runner"},
		{names.ServiceAccount(long, ""), "silken-" + stem},
		{names.FingerprintKey(long), "silken-fingerprint-" + stem},
		{names.RotationKey(long), "silken-rotation-" + stem},
		{names.Staging(long), "silken-staged-" + stem},
		{names.Rescue(long, 1), "silken-rescue-" + stem + "-1"},
		{names.Record(v1alpha1.StateLocation{Bucket: "shop-state", Key: "shop/db.tfstate"}), "silken-record-935f9e23fefebd9aa9d4"},
		{names.Record(v1alpha1.StateLocation{FromModule: "db"}), "silken-record-7bdc25d1694ef984782a"},
		{labels.FormatLabels(names.WorkspaceLabels(long)), "app.kubernetes.io/managed-by=silken,silken.dev/workspace=a-name-that-is-too-long-to-be-kept-whole.in-a-label-0a252b483e"},
		{names.RescueLabels("db").String(), "app.kubernetes.io/component=rescue,app.kubernetes.io/managed-by=silken,silken.dev/workspace=db"},
		{names.FingerprintKeyField, "key"},

		{v1alpha1.SecretRotationLabel, "silken.dev/secret-rotation"},
		{v1alpha1.ArchivedLabel, "silken.dev/archived"},
		{v1alpha1.Finalizer, "silken.dev/finalizer"},
		{v1alpha1.InUseFinalizer, "silken.dev/in-use"},
		{v1alpha1.RequestAnnotation, "silken.dev/requested-at"},
		{v1alpha1.ApproveAnnotation, "silken.dev/approve"},
		{v1alpha1.OperationAnnotation, "silken.dev/operation"},
		{v1alpha1.UnlockAnnotation, "silken.dev/unlock"},
		{v1alpha1.AcknowledgeAnnotation, "silken.dev/acknowledge"},
		{v1alpha1.CancelAnnotation, "silken.dev/cancel"},
		{v1alpha1.RestartAnnotationPrefix, "restart.silken.dev/"},
		{v1alpha1.ReportLog, "log"},
		{v1alpha1.ReportPlan, "plan"},
		{v1alpha1.ReportImports, "imports.tf"},
		{v1alpha1.ReportOutputs, "outputs.json"},
	} {
		same(t, "a name", name.now, name.stored)
	}
}
