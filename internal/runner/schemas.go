package runner

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
)

// A Run can do without the kept schemas, so neither reading nor writing them waits out an outage.

const (
	schemasKey = "schemas.gz"
	// largestSchemas leaves room in a ConfigMap.
	largestSchemas = 900 << 10
)

// readSchemas returns nil for a Run that is not to use any.
func readSchemas(ctx context.Context, api client.Reader, run *v1alpha1.Run) []byte {
	spec := &run.Spec
	// A schema can depend on what nobody can see, and then a failure may be the kept one's doing.
	doubted := spec.Cause == v1alpha1.CauseRetry || spec.Cause == v1alpha1.CauseRequest
	if doubted || !contract.RightsOf(spec).Plan || !spec.Configuration.Runner.StartsFast() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	holder := &corev1.ConfigMap{}
	_ = api.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: names.Schemas(spec.Workspace.Name)}, holder) // It stays empty.
	return holder.BinaryData[schemasKey]
}

func writeSchemas(ctx context.Context, api client.Writer, run *v1alpha1.Run, encoded []byte) error {
	if len(encoded) > largestSchemas {
		return fmt.Errorf("they take %d bytes, and the limit is %d", len(encoded), largestSchemas)
	}
	patch, err := json.Marshal(map[string]map[string][]byte{"binaryData": {schemasKey: encoded}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	holder := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Schemas(run.Spec.Workspace.Name)}}
	return api.Patch(ctx, holder, client.RawPatch(types.MergePatchType, patch))
}
