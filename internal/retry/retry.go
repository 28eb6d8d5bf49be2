// Package retry sorts errors into those worth waiting out and those that need an operator.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse makes an error that waiting cannot cure. Its text should name the cause and the remedy.
func Refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Refused reports whether err wraps an error from Refuse.
func Refused(err error) bool { return errors.As(err, new(refusal)) }

// Do calls try until it succeeds or is refused, passing each other failure to failed.
// When ctx ends first, it returns the last failure that was not caused by that.
func Do(ctx context.Context, failed func(error), try func() error) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 50*time.Millisecond, 3*time.Second
	var last error
	for {
		err := try()
		if err == nil || Refused(err) {
			return err
		}
		if ended(ctx) {
			return cmp.Or(last, err)
		}
		last = err
		failed(err)
		if !Sleep(ctx, pause.NextBackOff()) {
			return last
		}
	}
}

// ended also looks at the clock, as a socket that was given ctx's deadline can fail a moment before ctx reports it.
func ended(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return ctx.Err() != nil || limited && !time.Now().Before(deadline)
}

// Within is Do with a time limit and no word of the failures on the way. A limit of 0 waits for good.
func Within(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	return Do(ctx, func(error) {}, func() error { return try(ctx) })
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
