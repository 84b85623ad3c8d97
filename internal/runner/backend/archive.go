package backend

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/internal/core/location"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// An archive's metadata says what it is and whose, so that neither question needs a download.
const (
	digestMetadata = "silken-digest"
	ownerMetadata  = "silken-owner"
)

// archives lists where the module's archive may be: beside the state, and then where the state was moved from.
func (b *Backend) archives() []*object {
	places := []*object{b.stateObject().beside(location.ArchiveSuffix)}
	if origin := b.settings.State.MovedFrom; origin != nil {
		places = append(places, &object{bucket: origin.Bucket, key: origin.Key + location.ArchiveSuffix})
	}
	return places
}

func (b *Backend) archiveOwner() string { return b.settings.Namespace + "/" + b.settings.Workspace }

// archiveDigest is empty if there is no archive at o, or it is another Workspace's.
func (b *Backend) archiveDigest(ctx context.Context, o *object) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	found, err := b.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
	if awserror.Is(err, "NotFound") || (err == nil && found.Metadata[ownerMetadata] != b.archiveOwner()) {
		return "", nil
	}
	if err != nil {
		return "", archiveFailed("read", o, err)
	}
	return found.Metadata[digestMetadata], nil
}

// OpenArchive returns the archive that was kept under this digest, and where it is, or nil if there is none.
// The caller verifies its content.
func (b *Backend) OpenArchive(ctx context.Context, digest string) (archive io.ReadCloser, where string, err error) {
	for _, o := range b.archives() {
		if kept, err := b.archiveDigest(ctx, o); err != nil {
			return nil, "", err
		} else if kept != digest {
			continue
		}
		found, err := b.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key})
		if err != nil {
			return nil, "", archiveFailed("read", o, err)
		}
		return found.Body, o.String(), nil
	}
	return nil, "", nil
}

// KeepArchive makes this the one archive that the Workspace has. It writes nothing if that is so already.
func (b *Backend) KeepArchive(ctx context.Context, digest string, archive io.ReadSeeker) error {
	places := b.archives()
	o := places[0]
	if kept, err := b.archiveDigest(ctx, o); err != nil || kept == digest {
		return err
	}
	input := b.upload(o, archive, "application/gzip", b.settings.State.S3.StateTags)
	input.Metadata = map[string]string{digestMetadata: digest, ownerMetadata: b.archiveOwner()}
	if _, err := b.s3.PutObject(ctx, input); err != nil {
		return archiveFailed("write", o, err)
	}
	return b.dropArchives(ctx, places[1:])
}

// DropArchive removes the Workspace's archive, if it has one.
func (b *Backend) DropArchive(ctx context.Context) error { return b.dropArchives(ctx, b.archives()) }

func (b *Backend) dropArchives(ctx context.Context, places []*object) error {
	for _, o := range places {
		if kept, err := b.archiveDigest(ctx, o); err != nil {
			return err
		} else if kept == "" {
			continue
		}
		if _, err := b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key}); err != nil {
			return archiveFailed("delete", o, err)
		}
	}
	return nil
}

func archiveFailed(verb string, o *object, err error) error {
	return fmt.Errorf("cannot %s %s: %s", verb, o, awserror.Text(err))
}
