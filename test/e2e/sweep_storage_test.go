//go:build e2e

package e2e

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"golang.org/x/sync/errgroup"
)

// tmpfsMagic is how statfs names a file system in memory.
const tmpfsMagic = 0x01021994

// motoS3 is the bed's second S3, which knows KMS keys and STS credentials.
func motoS3() *s3.Client {
	return s3.New(bed.s3.Options(), func(o *s3.Options) { o.BaseEndpoint = aws.String(os.Getenv("AWS_ENDPOINT_URL")) })
}

// sweepS3 searches every object version that was written since a time, in every bucket of both stores.
func (l *leakSearch) sweepS3(ctx context.Context, since time.Time) error {
	for _, store := range []*s3.Client{bed.s3, motoS3()} {
		buckets, err := store.ListBuckets(ctx, &s3.ListBucketsInput{})
		if err != nil {
			return err
		}
		for _, bucket := range buckets.Buckets {
			if err := unlessDeleted(l.sweepBucket(ctx, store, bucket.Name, since)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *leakSearch) sweepBucket(ctx context.Context, store *s3.Client, bucket *string, since time.Time) error {
	var group errgroup.Group
	group.SetLimit(4)
	for pages := s3.NewListObjectVersionsPaginator(store, &s3.ListObjectVersionsInput{Bucket: bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		for _, version := range page.Versions {
			if !version.LastModified.Before(since.Truncate(time.Second)) {
				group.Go(func() error { return unlessDeleted(l.sweepVersion(ctx, store, bucket, version.Key, version.VersionId)) })
			}
		}
	}
	return group.Wait()
}

func (l *leakSearch) sweepVersion(ctx context.Context, store *s3.Client, bucket, key, version *string) error {
	item := fmt.Sprintf("s3://%s/%s version %s", *bucket, *key, aws.ToString(version))
	object, err := store.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key, VersionId: version})
	if err != nil {
		return err
	}
	body, err := io.ReadAll(object.Body)
	if err := errors.Join(err, object.Body.Close()); err != nil {
		return err
	}
	l.scan(inS3Objects, item, fmt.Append(body, *key, object.Metadata))
	tagging, err := store.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: bucket, Key: key, VersionId: version})
	if err != nil {
		return err
	}
	for _, tag := range tagging.TagSet {
		l.scan(inS3Tags, item, []byte(aws.ToString(tag.Key)+"="+aws.ToString(tag.Value)))
	}
	return nil
}

// unlessDeleted passes over what a test that is still running removed after it was listed.
func unlessDeleted(err error) error {
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	if answered && response.HTTPStatusCode() == http.StatusNotFound || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// sweepSSM searches the records, unpacked too. Other parameters are sinks, where values belong.
// A record's parameters are never overwritten, so they have no history.
func (l *leakSearch) sweepSSM(ctx context.Context) error {
	records := map[string]string{}
	all := &ssm.GetParametersByPathInput{Path: aws.String("/"), Recursive: aws.Bool(true), WithDecryption: aws.Bool(true)}
	for pages := ssm.NewGetParametersByPathPaginator(ssm.NewFromConfig(bed.aws), all); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, parameter := range page.Parameters {
			if strings.Contains(*parameter.Name, "/silken-record-") {
				records[*parameter.Name] = *parameter.Value
			}
		}
	}
	for name, value := range records {
		l.scan(inSSMRecords, name, append([]byte(name+value), unpackRecord(records, name)...))
	}
	return nil
}

// unpackRecord returns as much as can be read of the record that begins in a parameter.
func unpackRecord(records map[string]string, name string) []byte {
	var write, packed string
	var parts int
	if _, err := fmt.Sscan(records[name], &write, &parts, &packed); err != nil {
		return nil
	}
	for index := 1; index < parts; index++ {
		packed += records[fmt.Sprintf("%s.%s.%d", name, write, index)]
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(reader) // A write that was cut short still counts.
	return data
}

// sweepDisk searches the node's files that have changed since a time, which leaves out the images' layers.
func (l *leakSearch) sweepDisk(since time.Time) (err error) {
	for place, dir := range map[string]string{onContainerdDisk: "containerd", onKubeletDisk: "kubelet", onLogDisk: "pod-logs"} {
		err = errors.Join(err, l.sweepDirectory(place, filepath.Join(os.Getenv("SILKEN_BED_DIR"), dir), since))
	}
	return err
}

func (l *leakSearch) sweepDirectory(place, dir string, since time.Time) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			if inMemory(path) {
				return filepath.SkipDir
			}
		case entry.Type().IsRegular():
			err = l.sweepFile(place, path, since)
		}
		return unlessDeleted(err)
	})
}

// inMemory is true of a Secret's volume, and of the single file that a subPath mounts from one.
func inMemory(path string) bool {
	var mount syscall.Statfs_t
	return syscall.Statfs(path, &mount) == nil && mount.Type == tmpfsMagic
}

func (l *leakSearch) sweepFile(place, path string, since time.Time) error {
	// Unlike the time of modification, the time of change cannot be set back.
	var stat syscall.Stat_t
	if err := syscall.Lstat(path, &stat); err != nil || stat.Ctim.Sec < since.Unix()-1 || inMemory(path) {
		return err
	}
	data, err := os.ReadFile(path)
	l.scan(place, path, data)
	return err
}
