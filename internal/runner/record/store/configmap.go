package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const (
	recordField = "record.json"
	// writeAnnotation holds a random ID of the last write, by which a writer knows its own.
	writeAnnotation = "silken.dev/write"
)

// configMapStore keeps the record in a ConfigMap that the controller makes. RBAC cannot limit
// create to one name, so the runner only gets and updates it, and Delete empties it.
type configMapStore struct {
	kube client.Client
	name client.ObjectKey
}

func (s *configMapStore) String() string { return "ConfigMap " + s.name.String() }

func (s *configMapStore) Get(ctx context.Context) ([]byte, Revision, error) {
	found, err := s.read(ctx)
	if err != nil || revisionOf(found) == "" {
		return nil, "", err
	}
	return []byte(found.Data[recordField]), revisionOf(found), nil
}

func (s *configMapStore) Put(ctx context.Context, data []byte, at Revision) (Revision, error) {
	write := rand.Text()
	for {
		found, err := s.read(ctx)
		switch {
		case err != nil:
			return "", err
		case found.Annotations[writeAnnotation] == write:
			return revisionOf(found), nil
		case revisionOf(found) != at:
			return "", conflict(s)
		case found.ResourceVersion == "":
			return "", failure.New(v1alpha1.ReasonRecordUnavailable,
				"%s, which holds the record, was deleted during this run: Silken makes it again for the next", s)
		}
		if found.Data == nil {
			found.Data = map[string]string{}
		}
		found.Data[recordField] = string(data)
		metav1.SetMetaDataAnnotation(&found.ObjectMeta, writeAnnotation, write)
		if err := s.kube.Update(ctx, found); err == nil {
			return revisionOf(found), nil
		} else if !lostRace(err) {
			return "", unavailable(s, "write", err)
		}
	}
}

func (s *configMapStore) Delete(ctx context.Context, at Revision) error {
	for {
		found, err := s.read(ctx)
		if err != nil || revisionOf(found) == "" {
			return err
		}
		if revisionOf(found) != at {
			return conflict(s)
		}
		delete(found.Data, recordField)
		delete(found.Annotations, writeAnnotation)
		if err := s.kube.Update(ctx, found); err == nil {
			return nil
		} else if !lostRace(err) {
			return unavailable(s, "delete", err)
		}
	}
}

// read returns the zero ConfigMap if there is none.
func (s *configMapStore) read(ctx context.Context) (*corev1.ConfigMap, error) {
	found := &corev1.ConfigMap{}
	if err := s.kube.Get(ctx, s.name, found); client.IgnoreNotFound(err) != nil {
		return nil, unavailable(s, "read", err)
	}
	return found, nil
}

// revisionOf is not the resourceVersion, so that a label added by another tool is no conflict.
func revisionOf(found *corev1.ConfigMap) Revision {
	if found.Data[recordField] == "" {
		return ""
	}
	return Revision(fmt.Sprintf("%s.%x", found.Annotations[writeAnnotation], sha256.Sum256([]byte(found.Data[recordField]))))
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
