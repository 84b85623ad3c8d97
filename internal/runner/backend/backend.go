// Package backend points the engine at a Workspace's state, in S3 or the module's own backend,
// and encrypts, tags and moves state in S3.
package backend

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Settings are what a run knows of its state.
type Settings struct {
	Namespace, Workspace string
	// State is resolved: S3 is set, with its Bucket and Key.
	State v1alpha1.State
	// Terraform is true for that engine, which has no tags on state and no encryption.
	Terraform bool
	// Auth is the data of state.s3.secretRef, or nil.
	Auth map[string]secret.Value
	// Key and EarlierKey are the values of the secretKeyRefs of state.encryption and its previous.
	Key, EarlierKey secret.Value
	// Scratch is a memory-backed directory, by absolute path. Credentials and keys are written
	// there, so the caller keeps it while the engine runs and empties it afterwards.
	Scratch string
}

// Backend is the state of one run.
type Backend struct {
	settings Settings
	aws      aws.Config
	s3       *s3.Client
	// credentialsFile is empty if state is reached with the run's environment.
	credentialsFile  string
	current, earlier *key
	found            object
}

// New checks the settings and reads the AWS configuration from the process's environment. It makes no request.
func New(ctx context.Context, settings Settings) (*Backend, error) {
	// Terraform would ignore the key and write plain state.
	if settings.Terraform && (settings.State.Encryption != nil || len(settings.State.S3.LockTags) > 0) {
		return nil, invalid("state.encryption and state.s3.lockTags need OpenTofu: remove them, or change engine.name")
	}
	b := &Backend{settings: settings}
	if err := b.loadKeys(); err != nil {
		return nil, err
	}
	if err := b.loadAWS(ctx); err != nil {
		return nil, err
	}
	return b, nil
}

// AWS has the state's credentials, role and region, but not its endpoint, which is for S3 alone.
func (b *Backend) AWS() aws.Config { return b.aws }

// S3 reaches the state's bucket as the engine does.
func (b *Backend) S3() *s3.Client { return b.s3 }

// Exists reports whether Prepare found a state object.
func (b *Backend) Exists() bool { return b.found.exists }

// Found returns the state object as Prepare found it.
func (b *Backend) Found() []byte { return b.found.data }

// Pull returns the state object as it is stored, or nothing if there is none.
func (b *Backend) Pull(ctx context.Context) ([]byte, error) {
	stored := b.stateObject()
	err := b.read(ctx, stored, true)
	return stored.data, err
}

// Declaration changes whenever the backend block does, but for its tags.
func (b *Backend) Declaration() string { return cty.ObjectVal(b.config().Backend()).GoString() }

// Prepare looks at the stored state, replaces the backend of the root module in moduleDir, and returns
// what to add to the engine's environment. The result suits the state as it is now and as this run
// will write it, so it serves every command of one run, and no later run.
func (b *Backend) Prepare(ctx context.Context, moduleDir string) (env []string, err error) {
	b.found = *b.stateObject()
	if err := b.read(ctx, &b.found, true); err != nil {
		return nil, err
	}
	if err := b.writeOverride(moduleDir); err != nil {
		return nil, fmt.Errorf("writing the backend's configuration: %w", err)
	}
	return b.encryptionEnv(ctx, b.found.data)
}
