// Package store keeps a Workspace's record in S3, Parameter Store or a ConfigMap. Every write is conditional.
package store

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// reservedPrefix is kept for users' own receipts of effects.
const reservedPrefix = "tofu-receipts"

// Revision identifies what a store held when it was read or written. The empty Revision means no record.
type Revision string

// Store holds one record, as UTF-8 text that is not empty.
//
// RecordConflict means that another writer is at work. It does not prove that the write never
// landed: it may have been overwritten before it could be confirmed.
type Store interface {
	// Get returns nil and the empty Revision if there is no record.
	Get(ctx context.Context) (data []byte, at Revision, err error)
	// Put writes only if the record is still at the given Revision, and fails with RecordConflict if not.
	Put(ctx context.Context, data []byte, at Revision) (Revision, error)
	// Delete is conditional in the same way. It succeeds if the record is gone already.
	Delete(ctx context.Context, at Revision) error
	// String says where the record is, for messages.
	String() string
}

// Clients reach the stores. Only the one for the chosen store is used.
type Clients struct {
	AWS aws.Config
	S3  *s3.Client
	// Protect, if set, adds the store's encryption to a write to S3.
	Protect func(*s3.PutObjectInput)
	// Kube must not read from a cache.
	Kube client.Client
}

// Open returns the store of a state's record, without making a request. An empty spec means S3.
func Open(spec v1alpha1.RecordStore, namespace string, state v1alpha1.StateLocation, clients Clients) (Store, error) {
	name := names.Record(state)
	switch {
	case spec.Kubernetes != nil:
		return &configMapStore{kube: clients.Kube, name: client.ObjectKey{Namespace: namespace, Name: name}}, nil
	case spec.SSM != nil:
		prefix, err := cleanPrefix(spec.SSM.KeyPrefix)
		if err != nil {
			return nil, err
		}
		if lower := strings.ToLower(prefix); strings.HasPrefix(lower, "aws") || strings.HasPrefix(lower, "ssm") {
			return nil, failure.Permanent(v1alpha1.ReasonRecordInvalid,
				"recordStore.ssm.keyPrefix %q begins with aws or ssm, which Parameter Store reserves: choose another prefix", prefix)
		}
		directory := "/" + path.Join(cmp.Or(prefix, "silken"), namespace, name)
		return &ssmStore{newParameters(clients.AWS, spec.SSM.Region, directory)}, nil
	case state.FromModule != "":
		return nil, failure.Permanent(v1alpha1.ReasonRecordInvalid, "recordStore.s3 needs state.s3: with state.fromModule, choose kubernetes or ssm")
	default:
		prefix, err := cleanPrefix(cmp.Or(spec.S3, &v1alpha1.S3RecordStore{}).KeyPrefix)
		if err != nil {
			return nil, err
		}
		key := path.Join(prefix, state.Key+".silken.json")
		return &s3Store{s3: clients.S3, bucket: state.Bucket, key: key, protect: clients.Protect}, nil
	}
}

func cleanPrefix(given v1alpha1.KeyPrefix) (string, error) {
	prefix := strings.TrimPrefix(path.Clean("/"+string(given)), "/")
	if first, _, _ := strings.Cut(prefix, "/"); first == reservedPrefix {
		return "", failure.Permanent(v1alpha1.ReasonRecordInvalid,
			"the record's keyPrefix %q begins with %s, which is kept for your own receipts of effects: choose another prefix",
			given, reservedPrefix)
	}
	return prefix, nil
}

func conflict(store Store) error {
	return failure.New(v1alpha1.ReasonRecordConflict,
		"the record in %s was changed or deleted during this run: if it happens again, check that only one Workspace uses this state", store)
}

func unavailable(store Store, verb string, err error) error {
	return failure.New(v1alpha1.ReasonRecordUnavailable, "cannot %s the record in %s: %s", verb, store, awserror.Text(err))
}
