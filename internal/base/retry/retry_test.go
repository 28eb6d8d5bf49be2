package retry

import (
	"context"
	"errors"
	"fmt"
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
