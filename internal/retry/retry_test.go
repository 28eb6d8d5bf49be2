package retry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down, tries := errors.New("down"), 0
		err := Within(t.Context(), time.Minute, func(ctx context.Context) error {
			tries++
			if tries < 5 {
				return down
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, down) {
			t.Errorf("got %v, want the cause and not the deadline", err)
		}

		tries = 0
		_ = Within(t.Context(), time.Minute, func(context.Context) error { tries++; return down })
		if tries < 15 || tries > 60 {
			t.Errorf("%d tries in a minute, want a backoff to about 3 s", tries)
		}

		tries = 0
		err = Within(t.Context(), 0, func(context.Context) error { tries++; return fmt.Errorf("step: %w", Refuse("no")) })
		if !Refused(err) || tries != 1 {
			t.Errorf("got %v after %d tries, want a refusal at once", err, tries)
		}
	})
}

// overdue is a context whose deadline has passed, and whose timer has not fired yet.
type overdue struct {
	context.Context
	deadline time.Time
}

func (o overdue) Deadline() (time.Time, bool) { return o.deadline, true }

func TestATryThatTheDeadlineCutShortDoesNotHideTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timer, cancel := context.WithTimeout(t.Context(), time.Minute+time.Millisecond)
		defer cancel()
		ctx := overdue{timer, time.Now().Add(time.Minute)}
		cause, tries := errors.New("no such topic"), 0
		err := Do(ctx, func(error) {}, func() error {
			tries++
			if tries == 1 {
				return cause
			}
			time.Sleep(time.Until(ctx.deadline))
			return os.ErrDeadlineExceeded
		})
		if !errors.Is(err, cause) {
			t.Errorf("got %v, want the cause and not the socket's timeout", err)
		}
	})
}
