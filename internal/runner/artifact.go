package runner

// Flux drops an artifact about a minute after it has made a newer one, but a rotation and a destroy
// run on the revision that was last applied. So that archive is kept beside the state.

import (
	"context"
	"os"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/source"
)

const (
	// artifactEvent is the reason of the warning that the kept archive could not be written or removed.
	artifactEvent = "ArtifactCopyFailed"
	// artifactTimeout keeps a store that has gone silent from holding up a Run whose work is done.
	artifactTimeout = 5 * time.Minute
)

func (j *job) flux() source.Flux {
	return source.Flux{Artifact: *j.run.Spec.Artifact, SaveAs: j.work.in("work", "artifact.tar.gz")}
}

func (j *job) canKeepArtifact() bool { return j.config.State != nil && j.config.State.S3 != nil }

// fetchArtifact asks Flux first. Any failure counts, since Flux may also serve other bytes at an old URL.
func (j *job) fetchArtifact(ctx context.Context) error {
	fromFlux := j.flux().Fetch(ctx, j.sourceDir())
	if fromFlux == nil || ctx.Err() != nil || !j.canKeepArtifact() {
		return fromFlux
	}
	found, err := j.unpackKept(ctx)
	switch {
	case err != nil:
		cause, _ := failure.As(fromFlux)
		return failure.New(cause.Reason, "%v; and no copy of it can be used: %v", fromFlux, err)
	case !found:
		return fromFlux
	}
	return nil
}

func (j *job) unpackKept(ctx context.Context) (found bool, err error) {
	b, err := j.s3Backend(ctx)
	if err != nil {
		return false, err
	}
	archive, where, err := b.OpenArchive(ctx, j.flux().Digest)
	if err != nil || archive == nil {
		return false, err
	}
	defer archive.Close()
	j.say("Flux does not serve that revision: using the copy at %s", where)
	return true, j.flux().Unpack(ctx, where, archive, j.sourceDir())
}

// settleArtifact keeps the archive that the Run applied in full, or removes the one kept if it destroyed everything.
// A failure here undoes neither, so it is only a warning, and the next whole apply tries again.
func (j *job) settleArtifact(ctx context.Context, succeeded bool) {
	destroyed := succeeded && j.run.Spec.Type == v1alpha1.RunDestroy && !j.planOnly()
	applied := j.run.Status.Applied && j.run.Spec.Artifact != nil
	if !j.canKeepArtifact() || (!destroyed && !applied) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, artifactTimeout)
	defer cancel()
	if err := j.replaceKept(ctx, destroyed); err != nil {
		j.warn(artifactEvent, "the copy of the last applied Flux artifact is not up to date: %v", err)
	}
}

func (j *job) replaceKept(ctx context.Context, destroyed bool) error {
	b, err := j.s3Backend(ctx)
	if err != nil {
		return err
	}
	if destroyed {
		return b.DropArchive(ctx)
	}
	archive, err := os.Open(j.flux().SaveAs)
	if err != nil {
		return err
	}
	defer archive.Close()
	return b.KeepArchive(ctx, j.flux().Digest, archive)
}
