//go:build integration

package store_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

func TestAMissingBucketIsNamed(t *testing.T) {
	state := v1alpha1.StateLocation{Bucket: "no-such-bucket", Key: "k"}
	records := must(store.Open(inS3(""), "team", state, store.Clients{S3: s3Client(t, "AWS_ENDPOINT_URL_S3", direct)}))
	_, _, err := records.Get(t.Context())
	wantReason(t, err, v1alpha1.ReasonBucketNotFound)
}

func TestTheRecordIsEncryptedWithTheStatesKMSKey(t *testing.T) {
	moto := s3Client(t, "AWS_ENDPOINT_URL", direct)
	state := v1alpha1.StateLocation{Bucket: strings.ToLower(rand.Text()), Key: "k"}
	must(moto.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &state.Bucket}))
	ofState := must(backend.New(t.Context(), backend.Settings{State: v1alpha1.State{S3: &v1alpha1.S3State{KMSKeyID: "alias/state"}}}))
	put(t, must(store.Open(inS3(""), "team", state, store.Clients{S3: moto, Protect: ofState.Protect})), "{}", "")

	object := must(moto.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &state.Bucket, Key: aws.String("k.silken.json")}))
	if object.ServerSideEncryption != "aws:kms" || aws.ToString(object.SSEKMSKeyId) != "alias/state" {
		t.Errorf("encrypted with %q and key %q", object.ServerSideEncryption, aws.ToString(object.SSEKMSKeyId))
	}
}
