// Package location decides where a Workspace's state is kept. It makes no request.
package location

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// The suffixes that turn a state's key into that of its lock, and of the Flux artifact kept beside it.
const (
	LockSuffix    = ".tflock"
	ArchiveSuffix = ".silken.tar.gz"
)

var notInTags = regexp.MustCompile(`[^\p{L}\p{Z}\p{N}_.:/=+@-]`)

// Resolve returns a copy of spec, which may be nil, with the operator's defaults and the default key filled in.
// Exactly one of its S3 and FromModule is set.
func Resolve(spec *v1alpha1.State, defaults v1alpha1.S3State, namespace, name string) (*v1alpha1.State, error) {
	state := cmp.Or(spec.DeepCopy(), &v1alpha1.State{})
	if state.FromModule != nil {
		if state.Encryption != nil {
			// Turning it on, off or over to a new key depends on a look at the stored bytes, which only S3 gives Silken.
			return nil, invalid("state.encryption needs state.s3: with state.fromModule, put an encryption block in the module")
		}
		return state, nil
	}
	state.S3 = cmp.Or(state.S3, &v1alpha1.S3State{})
	s3 := state.S3
	s3.Bucket = cmp.Or(s3.Bucket, defaults.Bucket)
	s3.Key = cmp.Or(s3.Key, namespace+"/"+name+".tfstate")
	if s3.Bucket == "" {
		return nil, invalid("the operator has no default bucket for state: set state.s3.bucket")
	}
	if err := checkKey("state.s3.key", s3.Key, s3.Bucket, defaults.Bucket, namespace); err != nil {
		return nil, err
	}
	if origin := state.MovedFrom; origin != nil {
		origin.Bucket = cmp.Or(origin.Bucket, s3.Bucket)
		if err := checkKey("state.movedFrom.key", origin.Key, origin.Bucket, defaults.Bucket, namespace); err != nil {
			return nil, err
		}
		if origin.Bucket == s3.Bucket && origin.Key == s3.Key {
			return nil, invalid("state.movedFrom names s3://%s/%s, which is where the state is to be: name where it was", s3.Bucket, s3.Key)
		}
	}
	if s3.Bucket == defaults.Bucket {
		s3.Region = cmp.Or(s3.Region, defaults.Region)
		s3.Endpoint = cmp.Or(s3.Endpoint, defaults.Endpoint)
		switches := defaults.DeepCopy()
		s3.UsePathStyle, s3.Encrypt = cmp.Or(s3.UsePathStyle, switches.UsePathStyle), cmp.Or(s3.Encrypt, switches.Encrypt)
		s3.SkipObjectTags, s3.SkipS3Checksum = cmp.Or(s3.SkipObjectTags, switches.SkipObjectTags), cmp.Or(s3.SkipS3Checksum, switches.SkipS3Checksum)
	}
	if !s3.Tagged() && len(s3.StateTags)+len(s3.LockTags) > 0 {
		return nil, invalid("the operator's default for bucket %q is skipObjectTags: remove state.s3.stateTags and lockTags", s3.Bucket)
	}
	if err := cmp.Or(checkTags("stateTags", s3.StateTags), checkTags("lockTags", s3.LockTags)); err != nil {
		return nil, err
	}
	return state, nil
}

func checkKey(field, key, bucket, shared, namespace string) error {
	switch {
	// Stores and the engine tidy a key in these ways, and would then use another object than the one checked here.
	case path.Clean("/"+key) != "/"+key || !norm.NFC.IsNormalString(key):
		return invalid("%s %q must be in Unicode form NFC and have no empty, . or .. segment", field, key)
	case bucket == shared && !strings.HasPrefix(key, namespace+"/"):
		return invalid("%s %q is in the shared bucket %q, so it must begin with %q", field, key, bucket, namespace+"/")
	case strings.HasSuffix(key, LockSuffix) || strings.HasSuffix(key, ".silken.json"):
		return invalid("%s %q must not end in .tflock or .silken.json, which name a state's lock and record", field, key)
	case strings.HasSuffix(key, ArchiveSuffix):
		return invalid("%s %q must not end in %s, which names the Flux artifact kept beside a state", field, key, ArchiveSuffix)
	}
	return nil
}

func checkTags(field string, tags v1alpha1.ObjectTags) error {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if found := notInTags.FindString(key + string(tags[key])); found != "" {
			return invalid("tag %q in state.s3.%s contains %q: S3 allows letters, digits, spaces and _ . : / = + - @", key, field, found)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonStateInvalid, format, args...)
}
