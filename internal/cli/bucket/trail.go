// Package bucket reads from a state bucket with the user's own AWS settings.
package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/trail"
)

const (
	atOnce = 16
	// entryLimit is far above the size of any entry that Silken writes.
	entryLimit = 4 << 20
)

// Trail returns the entries beside a state: all, or only those of the SecretRotation that is named.
func Trail(ctx context.Context, state *v1alpha1.S3State, rotation string) ([]trail.Entry, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(state.Region))
	if err != nil {
		return nil, err
	}
	store := s3.NewFromConfig(settings, func(options *s3.Options) {
		// The user's own wins, since the cluster's may be a name that only pods can reach.
		if options.BaseEndpoint == nil && state.Endpoint != "" {
			options.BaseEndpoint = &state.Endpoint
		}
		options.UsePathStyle, options.DisableLogOutputChecksumValidationSkipped = *cmp.Or(state.UsePathStyle, new(options.BaseEndpoint != nil)), true
	})
	prefix := state.Key + trail.Suffix
	var keys []string
	for pages := s3.NewListObjectsV2Paginator(store, &s3.ListObjectsV2Input{Bucket: &state.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot list s3://%s/%s with your AWS credentials, region and endpoint: %w", state.Bucket, prefix, err)
		}
		for _, object := range page.Contents {
			if rotation == "" || strings.Contains(*object.Key, "-"+trail.KindRotation+"-"+names.Label(rotation)+"-") {
				keys = append(keys, *object.Key)
			}
		}
	}
	entries := make([]trail.Entry, len(keys))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(atOnce)
	for i, key := range keys {
		reading.Go(func() error {
			if err := read(ctx, store, state.Bucket, key, &entries[i]); err != nil {
				return fmt.Errorf("cannot read s3://%s/%s: %w", state.Bucket, key, err)
			}
			return nil
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e trail.Entry) bool { return rotation != "" && (e.Rotation == nil || e.Name != rotation) }), nil
}

func read(ctx context.Context, store *s3.Client, bucket, key string, into *trail.Entry) error {
	object, err := store.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return err
	}
	defer object.Body.Close()
	if err = json.NewDecoder(io.LimitReader(object.Body, entryLimit)).Decode(into); err == nil && into.Format != trail.Format {
		err = errors.New("it is not an entry that this version of the plugin knows")
	}
	return err
}
