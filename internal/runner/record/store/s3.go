package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// writeMetadata holds a random ID of the write. When a reply is lost, the SDK's retry fails its
// condition against the first attempt, and the ID tells that from a rival's write.
const writeMetadata = "silken-write"

// s3Store keeps the record in one object. Its Revision is the ETag, which may depend on the content
// alone, so a record that has returned to the very same bytes can count as unchanged.
type s3Store struct {
	s3          *s3.Client
	bucket, key string
	protect     func(*s3.PutObjectInput)
}

type object struct {
	data  []byte
	at    Revision
	write string
}

func (s *s3Store) String() string { return "s3://" + s.bucket + "/" + s.key }

func (s *s3Store) Get(ctx context.Context) ([]byte, Revision, error) {
	found, err := s.read(ctx)
	return found.data, found.at, err
}

func (s *s3Store) Put(ctx context.Context, data []byte, at Revision) (Revision, error) {
	write := rand.Text()
	input := &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &s.key, Body: bytes.NewReader(data),
		ContentType: aws.String("application/json"), Metadata: map[string]string{writeMetadata: write},
	}
	if at == "" {
		input.IfNoneMatch = aws.String("*")
	} else {
		input.IfMatch = aws.String(string(at))
	}
	if s.protect != nil {
		s.protect(input)
	}
	output, err := s.s3.PutObject(ctx, input, retryRaces)
	if err == nil {
		return Revision(aws.ToString(output.ETag)), nil
	}
	if !conditionFailed(err) {
		return "", s.failed("write", err)
	}
	found, err := s.read(ctx)
	if err != nil {
		return "", err
	}
	if found.write != write {
		return "", conflict(s)
	}
	return found.at, nil
}

func (s *s3Store) Delete(ctx context.Context, at Revision) error {
	if at != "" {
		input := &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &s.key, IfMatch: aws.String(string(at))}
		_, err := s.s3.DeleteObject(ctx, input, retryRaces)
		if err == nil {
			return nil
		}
		if !conditionFailed(err) {
			return s.failed("delete", err)
		}
	}
	found, err := s.read(ctx)
	if found.at != "" {
		return conflict(s)
	}
	return err
}

func (s *s3Store) read(ctx context.Context) (object, error) {
	output, err := s.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &s.key})
	if awserror.Is(err, "NoSuchKey") {
		return object{}, nil
	}
	if err != nil {
		return object{}, s.failed("read", err)
	}
	defer output.Body.Close()
	data, err := io.ReadAll(output.Body)
	if err != nil {
		return object{}, s.failed("read", err)
	}
	return object{data: data, at: Revision(aws.ToString(output.ETag)), write: output.Metadata[writeMetadata]}, nil
}

func (s *s3Store) failed(verb string, err error) error {
	if awserror.Is(err, "NoSuchBucket") {
		return failure.New(v1alpha1.ReasonBucketNotFound, "bucket %q does not exist: create it, or correct state.s3.bucket", s.bucket)
	}
	if slices.ContainsFunc(strings.Split(s.key, "/"), func(part string) bool { return len(part) > 255 }) {
		return failure.New(v1alpha1.ReasonRecordUnavailable,
			"cannot %s the record, and stores other than S3 may refuse a key with over 255 bytes between slashes: set a shorter state.s3.key. Of %s it said: %s", verb, s, awserror.Text(err))
	}
	return unavailable(s, verb, err)
}

func conditionFailed(err error) bool { return awserror.Is(err, "PreconditionFailed", "NoSuchKey") }

// retryRaces tries again when S3 reports a concurrent request, which says nothing yet of who won.
func retryRaces(options *s3.Options) {
	options.Retryer = retry.AddWithErrorCodes(options.Retryer, "ConditionalRequestConflict")
}
