package query

import (
	"context"
	"sync"
	"time"
)

const (
	// A reading that has taken over slowReading is kept for its restFactor times as long, so it never keeps ClickHouse busy.
	// That holds for a failure too, which may come of its size.
	slowReading = time.Second
	longestRest = time.Hour
)

// latest holds the last result of a reading, which runs on the side, and once for all who ask meanwhile.
type latest[T any] struct {
	read       func(context.Context) (T, error)
	restFactor time.Duration

	mu      sync.Mutex
	value   T
	err     error
	endedAt time.Time
	rest    time.Duration
	reading chan struct{} // closed at its end; nil while there is none
}

// fresh returns a reading that began after the call, or the failure of one that was under way.
func (l *latest[T]) fresh(ctx context.Context) (T, error) {
	began := l.renew(0)
	value, err := l.await(ctx, 0)
	if began || err != nil {
		return value, err
	}
	l.renew(0)
	return l.await(ctx, 0)
}

// renew starts a reading, unless one is under way or the last is younger than life.
func (l *latest[T]) renew(life time.Duration) (began bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reading != nil || time.Since(l.endedAt) < max(life, l.rest) {
		return false
	}
	l.reading = make(chan struct{})
	go func() {
		start := time.Now()
		value, err := forAll(l.read)(context.Background())
		l.mu.Lock()
		defer l.mu.Unlock()
		l.value, l.err, l.endedAt, l.rest = value, err, time.Now(), 0
		if took := time.Since(start); took > slowReading {
			l.rest = min(l.restFactor*took, longestRest)
		}
		close(l.reading)
		l.reading = nil
	}()
	return true
}

func (l *latest[T]) endRest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rest = 0
}

// await waits for the reading that is under way, unless the last is still usable.
func (l *latest[T]) await(ctx context.Context, usable time.Duration) (none T, _ error) {
	l.mu.Lock()
	reading := l.reading
	stale := time.Since(l.endedAt) >= max(usable, 2*l.rest)
	l.mu.Unlock()
	if reading != nil && stale {
		select {
		case <-reading:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
	return l.last()
}

// last waits for nothing. It returns zero until the first reading has ended.
func (l *latest[T]) last() (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value, l.err
}
