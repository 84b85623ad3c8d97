package runner

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Run can do without the kept schemas, so neither reading nor writing them waits out an outage.

const (
	schemasKey = "schemas.gz"
	// largestSchemas leaves room in a ConfigMap.
	largestSchemas = 900 << 10
)

func readSchemas(ctx context.Context, api client.Reader, home client.ObjectKey) []byte {
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	holder := &corev1.ConfigMap{}
	_ = api.Get(ctx, home, holder) // It stays empty.
	return holder.BinaryData[schemasKey]
}

func writeSchemas(ctx context.Context, api client.Writer, home client.ObjectKey, encoded []byte) error {
	if len(encoded) > largestSchemas {
		return fmt.Errorf("they take %d bytes, and the limit is %d", len(encoded), largestSchemas)
	}
	patch, err := json.Marshal(map[string]map[string][]byte{"binaryData": {schemasKey: encoded}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	holder := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: home.Namespace, Name: home.Name}}
	return api.Patch(ctx, holder, client.RawPatch(types.MergePatchType, patch))
}
