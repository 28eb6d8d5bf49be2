package query

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSteadyRequestsShareReadingsAndWaitForNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const life, usable = 5 * time.Second, 15 * time.Second
		readings := 0
		l := &latest[int]{read: func(context.Context) (int, error) {
			time.Sleep(time.Second)
			readings++
			return readings, nil
		}}
		ask := func() (reading int, waited time.Duration) {
			began := time.Now()
			l.renew(life)
			reading, _ = l.await(t.Context(), usable)
			return reading, time.Since(began)
		}
		ask()
		for range 6000 {
			time.Sleep(10 * time.Millisecond)
			if _, waited := ask(); waited > 0 {
				t.Fatal("a request waited for", waited)
			}
		}
		time.Sleep(time.Hour)
		if reading, waited := ask(); reading < 11 || reading > 13 || waited != time.Second {
			t.Errorf("after a pause, got reading %d in %v; want about the twelfth, fresh", reading, waited)
		}
	})
}

func TestASlowFailureRestsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &latest[int]{restFactor: checkRestFactor, read: func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}}
		if _, err := l.fresh(t.Context()); err == nil {
			t.Fatal("the reading did not fail")
		}
		time.Sleep(checkRestFactor*timeout - time.Second)
		if l.renew(0) {
			t.Error("it was tried again before its rest was over")
		}
		time.Sleep(time.Second)
		if !l.renew(0) {
			t.Error("it was not tried again after its rest")
		}
		time.Sleep(timeout)
	})
}
