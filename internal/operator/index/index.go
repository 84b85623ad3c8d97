// Package index adds indexes to the manager's cache.
package index

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Add files each object of a kind under the keys that it gives.
func Add[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, keys func(T) []string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string { return keys(object.(T)) })
}
