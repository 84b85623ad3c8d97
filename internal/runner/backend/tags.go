package backend

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/stateconfig"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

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
