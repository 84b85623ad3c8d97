package backend

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/stateconfig"
	"github.com/silken-operator/silken/internal/core/trail"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// answerTimeout bounds the wait for a first answer from the store, credentials and retries included.
const answerTimeout = 20 * time.Second

// object is a state or a lock as it was last seen. Writes to it are conditional on that.
type object struct {
	bucket, key string
	// etag is empty if there is no object.
	etag string
	// exists is false for an empty object too, which the engine takes for no state.
	exists bool
	data   []byte
}

func (o *object) String() string { return "s3://" + o.bucket + "/" + o.key }

// beside is the object that is named after a state, such as its lock.
func (o *object) beside(suffix string) *object { return &object{bucket: o.bucket, key: o.key + suffix} }

func (b *Backend) stateObject() *object {
	return &object{bucket: b.settings.State.S3.Bucket, key: b.settings.State.S3.Key}
}

// read looks at an object afresh, and takes its data only if asked to.
func (b *Backend) read(ctx context.Context, o *object, withData bool) error {
	*o = object{bucket: o.bucket, key: o.key}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Not a deadline, because a large state may take longer to arrive.
	timer := time.AfterFunc(answerTimeout, cancel)
	// The answer to a HEAD request would not tell a missing bucket from a missing key.
	found, err := b.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key})
	switch inTime := timer.Stop(); {
	case awserror.Is(err, "NoSuchKey"):
		return nil
	case awserror.Is(err, "NoSuchBucket") && o.bucket != b.settings.State.S3.Bucket:
		// The bucket that the state was moved from may have been removed since.
		return nil
	case awserror.Is(err, "NoSuchBucket"):
		return failure.New(v1alpha1.ReasonBucketNotFound, "bucket %q does not exist: create it, or correct state.s3.bucket", o.bucket)
	case err != nil && !inTime:
		return unreadable(o, fmt.Errorf("no answer in %s", answerTimeout))
	case err != nil:
		return unreadable(o, err)
	}
	defer found.Body.Close()
	o.etag, o.exists = aws.ToString(found.ETag), found.ContentLength == nil || *found.ContentLength > 0
	if withData {
		if o.data, err = io.ReadAll(found.Body); err != nil {
			return unreadable(o, err)
		}
	}
	return nil
}

func unreadable(o *object, err error) error {
	return failure.New(v1alpha1.ReasonStateUnavailable,
		"cannot read the state at %s (check the endpoint, region and credentials): %s", o, awserror.Text(err))
}

// upload is a request to write an object, tagged and encrypted as the state is.
func (b *Backend) upload(o *object, body io.Reader, contentType string, tags v1alpha1.ObjectTags) *s3.PutObjectInput {
	input := &s3.PutObjectInput{Bucket: &o.bucket, Key: &o.key, Body: body, ContentType: &contentType}
	if b.settings.State.S3.Tagged() {
		input.Tagging = new(tagHeader(b.config().Tags(tags)))
	}
	b.Protect(input)
	return input
}

// Protect has the store encrypt an object as it does the state.
func (b *Backend) Protect(input *s3.PutObjectInput) {
	if state := b.settings.State.S3; state.KMSKeyID != "" {
		input.ServerSideEncryption, input.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &state.KMSKeyID
	} else if aws.ToBool(state.Encrypt) {
		input.ServerSideEncryption = types.ServerSideEncryptionAes256
	}
}

func (b *Backend) write(ctx context.Context, o *object, data []byte, tags v1alpha1.ObjectTags) error {
	input := b.upload(o, bytes.NewReader(data), "application/json", tags)
	if o.etag == "" {
		input.IfNoneMatch = new("*")
	} else {
		input.IfMatch = &o.etag
	}
	_, err := b.s3.PutObject(ctx, input)
	return err
}

// AddToTrail writes an entry. One that is there already stays as it is.
func (b *Backend) AddToTrail(ctx context.Context, name string, data []byte) error {
	entry := b.stateObject().beside(trail.Suffix + name)
	if err := b.write(ctx, entry, data, nil); err != nil && !awserror.Is(err, "PreconditionFailed") {
		return failure.New(v1alpha1.ReasonStateUnavailable, "cannot write %s: %s", entry, awserror.Text(err))
	}
	return nil
}

func (b *Backend) remove(ctx context.Context, o *object) error {
	_, err := b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key, IfMatch: &o.etag})
	if awserror.Is(err, "NoSuchKey") {
		return nil
	}
	return err
}

// tagHeader spells a space as %20, which every store reads alike.
func tagHeader(tags map[string]string) string {
	query := url.Values{}
	for key, value := range tags {
		query.Set(key, value)
	}
	return strings.ReplaceAll(query.Encode(), "+", "%20")
}

// Tag puts the tags on the state object, if there is one. It is for Terraform, each of whose writes leaves it with none.
func (b *Backend) Tag(ctx context.Context) error {
	state := b.settings.State.S3
	if !state.Tagged() {
		return nil
	}
	tagging := &types.Tagging{}
	for key, value := range b.config().Tags(state.StateTags) {
		tagging.TagSet = append(tagging.TagSet, types.Tag{Key: &key, Value: &value})
	}
	_, err := b.s3.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{Bucket: &state.Bucket, Key: &state.Key, Tagging: tagging})
	if err != nil && !awserror.Is(err, "NoSuchKey") {
		return failure.New(v1alpha1.ReasonStateUnavailable,
			"cannot tag the state at s3://%s/%s (this needs s3:PutObjectTagging): %s", state.Bucket, state.Key, awserror.Text(err))
	}
	return nil
}

// Writer returns the Workspace that last wrote the state, by its tags. Both are empty if that is not known,
// as for a state that came from elsewhere, or credentials that may not read tags.
func (b *Backend) Writer(ctx context.Context) (namespace, name string, err error) {
	return b.writer(ctx, b.stateObject())
}

func (b *Backend) writer(ctx context.Context, stored *object) (namespace, name string, err error) {
	if !b.settings.State.S3.Tagged() {
		return "", "", nil
	}
	found, err := b.s3.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: &stored.bucket, Key: &stored.key})
	switch {
	case awserror.Is(err, "NoSuchKey", "AccessDenied", "NotImplemented"):
		return "", "", nil
	case err != nil:
		return "", "", unreadable(stored, err)
	}
	tags := map[string]string{}
	for _, tag := range found.TagSet {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags[stateconfig.NamespaceTag], tags[stateconfig.WorkspaceTag], nil
}
