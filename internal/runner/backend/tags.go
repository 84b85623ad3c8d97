package backend

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

const (
	namespaceTag = "silken.dev/namespace"
	workspaceTag = "silken.dev/workspace"
)

// tagSet is all the tags of an object.
type tagSet map[string]string

func (b *Backend) tags(given v1alpha1.ObjectTags) tagSet {
	all := tagSet{}
	for key, value := range given {
		all[key] = string(value)
	}
	all[namespaceTag], all[workspaceTag] = b.settings.Namespace, b.settings.Workspace
	return all
}

func (t tagSet) tokens() hclwrite.Tokens {
	values := map[string]cty.Value{}
	for key, value := range t {
		values[key] = cty.StringVal(value)
	}
	return tokensFor(cty.ObjectVal(values))
}

// header spells a space as %20, which every store reads alike.
func (t tagSet) header() string {
	query := url.Values{}
	for key, value := range t {
		query.Set(key, value)
	}
	return strings.ReplaceAll(query.Encode(), "+", "%20")
}

// Tag puts the tags on the state object, if there is one. It is for Terraform, each of whose writes leaves it with none.
func (b *Backend) Tag(ctx context.Context) error {
	state := b.settings.State.S3
	tagging := &types.Tagging{}
	for key, value := range b.tags(state.StateTags) {
		tagging.TagSet = append(tagging.TagSet, types.Tag{Key: &key, Value: &value})
	}
	_, err := b.s3.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{Bucket: &state.Bucket, Key: &state.Key, Tagging: tagging})
	if err != nil && !awserror.Is(err, "NoSuchKey") {
		return failure.New(v1alpha1.ReasonStateUnavailable,
			"cannot tag the state at s3://%s/%s (this needs s3:PutObjectTagging): %s", state.Bucket, state.Key, awserror.Text(err))
	}
	return nil
}
