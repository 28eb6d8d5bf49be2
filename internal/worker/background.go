package worker

import (
	"context"
	"sync"
)

// signal asks another goroutine for some work. Those who ask never wait, and requests that are not served yet count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// serve does the work on each request, until ctx ends.
func (s signal) serve(ctx context.Context, work func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s:
			work(ctx)
		}
	}
}

// inBackground runs each job on a goroutine, until the function that it returns is called. That waits for them.
func inBackground(ctx context.Context, jobs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
