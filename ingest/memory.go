package ingest

import (
	"context"
	"fmt"
	"math/bits"
	"sync"
	"time"
)

// Memory is a budget that large buffers come out of.
type Memory interface {
	// Take waits until there is room. If there never will be, its error wraps a TooLarge.
	Take(ctx context.Context, bytes int) error
	Give(bytes int)
}

// TooLarge says that a buffer of so many bytes cannot be had.
type TooLarge struct{ Bytes int }

func (t TooLarge) Error() string { return fmt.Sprintf("it needs a buffer of %d MiB", t.Bytes>>20+1) }

type unbounded struct{}

func (unbounded) Take(context.Context, int) error { return nil }
func (unbounded) Give(int)                        {}

// buffers keeps those of responses for reuse, by the power of two that is their size. Larger ones are rare, and are not kept.
var buffers [24]sync.Pool

// lease is the buffer of one response.
type lease struct {
	memory Memory

	mu      sync.Mutex // as the connection's goroutine may outlive the request
	buf     []byte
	starved bool // it is waiting for memory, or did for so long that the request may run out of time
	ended   bool
}

// room is a kafkaconn.Room.
func (l *lease) room(ctx context.Context, size int) ([]byte, error) {
	class, capacity := bits.Len(uint(size)), size
	if class < len(buffers) {
		capacity = 1 << class
	}
	l.mu.Lock()
	l.starved = true
	l.mu.Unlock()
	began := time.Now()
	if err := l.memory.Take(ctx, capacity); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starved = time.Since(began) > time.Second
	if l.ended {
		l.memory.Give(capacity)
		return nil, context.Canceled
	}
	if class < len(buffers) {
		if kept, ok := buffers[class].Get().(*[]byte); ok {
			l.buf = *kept
		}
	}
	if l.buf == nil {
		l.buf = make([]byte, capacity)
	}
	return l.buf[:size], nil
}

// end gives back the buffer, which is reused only if nothing can write to it any more.
func (l *lease) end(reuse bool) (starved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if buf := l.buf; buf != nil {
		l.memory.Give(len(buf))
		if class := bits.Len(uint(len(buf))) - 1; reuse && class < len(buffers) && len(buf) == 1<<class {
			buffers[class].Put(&buf)
		}
	}
	l.buf, l.ended = nil, true
	return l.starved
}
