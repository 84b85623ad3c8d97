package runner

// Flux drops an artifact about a minute after it has made a newer one, but a rotation and a destroy
// run on the revision that was last applied. So that archive is kept beside the state.

import (
	"context"
	"os"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/runner/backend"
)

const (
	// artifactEvent is the reason of the warning that the kept archive could not be written or removed.
	artifactEvent = "ArtifactCopyFailed"
	// artifactTimeout keeps a store that has gone silent from holding up a Run whose work is done.
	artifactTimeout = 5 * time.Minute
)

// fetchArtifact asks Flux first. Any failure counts, since Flux may also serve other bytes at an old URL.
func fetchArtifact(ctx context.Context, flux source.Flux, dir string, settings backend.Settings, report *reporter) error {
	fromFlux := flux.Fetch(ctx, dir)
	if fromFlux == nil || ctx.Err() != nil || settings.State.S3 == nil {
		return fromFlux
	}
	found, err := unpackKept(ctx, flux, dir, settings, report)
	switch {
	case err != nil:
		cause, _ := failure.As(fromFlux)
		return failure.New(cause.Reason, "%v; and no copy of it can be used: %v", fromFlux, err)
	case !found:
		return fromFlux
	}
	return nil
}

func unpackKept(ctx context.Context, flux source.Flux, dir string, settings backend.Settings, report *reporter) (found bool, err error) {
	s3, err := backend.New(ctx, settings)
	if err != nil {
		return false, err
	}
	archive, where, err := s3.OpenArchive(ctx, flux.Digest)
	if err != nil || archive == nil {
		return false, err
	}
	defer archive.Close()
	report.Say("Flux does not serve that revision: using the copy at %s", where)
	return true, flux.Unpack(ctx, where, archive, dir)
}

// settleArtifact keeps the archive that the Run applied in full, or removes the one kept if it destroyed everything.
// A failure here undoes neither, so it is only a warning, and the next whole apply tries again.
func settleArtifact(ctx context.Context, spec *v1alpha1.RunSpec, work *prepared, report *reporter, succeeded bool) {
	ctx, cancel := context.WithTimeout(ctx, artifactTimeout)
	defer cancel()
	var err error
	switch s3 := work.state.s3; {
	case s3 == nil:
	case succeeded && contract.KindOf(spec) == contract.Destroy:
		err = s3.DropArchive(ctx)
	case report.Report.Applied && spec.Artifact != nil:
		var archive *os.File
		if archive, err = os.Open(work.disk.artifact()); err == nil {
			defer archive.Close()
			err = s3.KeepArchive(ctx, spec.Artifact.Digest, archive)
		}
	}
	if err != nil {
		report.Warn(artifactEvent, "the copy of the last applied Flux artifact is not up to date: %v", err)
	}
}
