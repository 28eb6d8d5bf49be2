package worker

import (
	"context"
	"sync"
)

// backgroundJob is work that sessions ask for and that outlives them, as a run of erasures or updates ends one every few seconds.
type backgroundJob chan struct{}

func newBackgroundJob() backgroundJob { return make(backgroundJob, 1) }

// request makes the work begin, or begin once more if it is under way.
func (c backgroundJob) request() {
	select {
	case c <- struct{}{}:
	default:
	}
}

// start does the work on each request, until the function that it returns is called.
func (c backgroundJob) start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-c:
				work(ctx)
			}
		}
	})
	return func() {
		cancel()
		working.Wait()
	}
}
