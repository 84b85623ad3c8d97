package relay

import (
	"slices"
	"sync"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

// pool has the processes of one provider that no engine has configured.
type pool struct {
	tofu.Provider
	mu     sync.Mutex
	spares []*process
}

func (p *pool) fill(how launch, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, spare := range p.spares {
		if spare.fits(how) {
			count--
		}
	}
	for range count {
		p.spares = append(p.spares, start(p.Program, how))
	}
}

// take returns a process that was started in exactly the given way: the oldest spare, or else a new one.
func (p *pool) take(how launch) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.spares, func(spare *process) bool { return spare.fits(how) })
	if at < 0 {
		return start(p.Program, how)
	}
	taken := p.spares[at]
	p.spares = slices.Delete(p.spares, at, at+1)
	return taken
}

// putBack puts a process first, since the others may still be starting.
func (p *pool) putBack(spare *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spares = slices.Insert(p.spares, 0, spare)
}

func (p *pool) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, spare := range p.spares {
		spare.kill()
		spare.stop()
	}
	p.spares = nil
}
