package tofu

import (
	"context"
	"io"
	"path/filepath"
	"sync"

	"github.com/silken-operator/silken/internal/core/planfile"
)

// description is the text of the saved plan of a name.
type description struct {
	name string
	text []byte
}

// Show returns a saved plan.
func (s *Session) Show(ctx context.Context, name string) (*planfile.Plan, error) {
	shown, err := s.capture(ctx, "show", "-json", filepath.Join(s.PlanDir, name))
	if err != nil {
		return nil, err
	}
	return planfile.Parse(shown)
}

// Review is Show for the last plan, if that is to be described too. It has the engine do both at once.
func (s *Session) Review(ctx context.Context, name string) (*planfile.Plan, error) {
	var describing sync.WaitGroup
	defer describing.Wait()
	if beside := *s; s.changing {
		beside.Timings, beside.Log = nil, io.Discard
		describing.Go(func() {
			// If it fails, Describe tries again and tells why.
			if text, err := beside.Describe(ctx, name); err == nil {
				s.described = description{name, text}
			}
		})
	}
	return s.Show(ctx, name)
}

// Describe returns a saved plan as people read it, with sensitive values hidden.
func (s *Session) Describe(ctx context.Context, name string) ([]byte, error) {
	if s.described.name == name {
		return s.described.text, nil
	}
	return s.capture(ctx, "show", filepath.Join(s.PlanDir, name))
}
