package relay

import (
	"crypto/tls"
	"slices"
	"sync"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

// pool has the processes of one provider that no engine has configured.
type pool struct {
	tofu.Provider
	certificate tls.Certificate

	mu     sync.Mutex
	spares []*process
}

// fill starts processes one after another, so that the first, which the engine is about to wait for, has the cores.
func (p *pool) fill(how launch, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var last *process
	for _, spare := range p.spares {
		if spare.fits(how) {
			count, last = count-1, spare
		}
	}
	for range count {
		last = start(p.Program, how, p.certificate, last)
		p.spares = append(p.spares, last)
	}
}

// take returns a process that was started in exactly the given way: the oldest spare, or else a new one.
func (p *pool) take(how launch) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.spares, func(spare *process) bool { return spare.fits(how) })
	if at < 0 {
		return start(p.Program, how, p.certificate, nil)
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
