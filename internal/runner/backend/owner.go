package backend

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// Writer returns the Workspace that last wrote the state, by its tags. Both are empty if that is not known,
// as for a state that came from elsewhere, or credentials that may not read tags.
func (b *Backend) Writer(ctx context.Context) (namespace, name string, err error) {
	stored := &object{bucket: b.settings.State.S3.Bucket, key: b.settings.State.S3.Key}
	found, err := b.s3.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: &stored.bucket, Key: &stored.key})
	switch {
	case awserror.Is(err, "NoSuchKey"), awserror.Is(err, "AccessDenied"), awserror.Is(err, "NotImplemented"):
		return "", "", nil
	case err != nil:
		return "", "", unreadable(stored, err)
	}
	tags := tagSet{}
	for _, tag := range found.TagSet {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags[namespaceTag], tags[workspaceTag], nil
}
