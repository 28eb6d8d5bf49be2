package query

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

func TestLookupsThatArriveDuringAQueryShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatherer[int, int](semaphore.NewWeighted(1))
		var sizes []int
		double := func(ctx context.Context, keys []int) (map[int]int, error) {
			sizes = append(sizes, len(keys))
			time.Sleep(time.Second)
			found := map[int]int{}
			for _, key := range keys {
				found[key] = 2 * key
			}
			return found, ctx.Err()
		}
		var clients sync.WaitGroup
		for key := range 101 {
			clients.Go(func() {
				if got, err := g.get(scope{}, key, 1000, double); got != 2*key || err != nil {
					t.Error(key, got, err)
				}
			})
			synctest.Wait()
		}
		clients.Wait()
		time.Sleep(time.Second)
		synctest.Wait()
		if fmt.Sprint(sizes) != "[1 66 34]" || len(g.queues) > 0 { // 66 keys pass batchBytes
			t.Errorf("batches of %v, and %d scopes left", sizes, len(g.queues))
		}
	})
}

func TestAResultIsKeptEvenIfItsFirstAskerLeaves(t *testing.T) {
	k := newKeeper(time.Hour, 1<<20)
	leaving, leave := context.WithCancel(t.Context())
	started, loads := make(chan struct{}), 0
	var first sync.WaitGroup
	first.Go(func() {
		_, err := keep(leaving, k, "days", func(ctx context.Context) (dayList, error) {
			close(started)
			<-ctx.Done()
			return nil, ctx.Err()
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	<-started
	time.AfterFunc(50*time.Millisecond, leave)
	for range 2 {
		days, err := keep(t.Context(), k, "days", func(context.Context) (dayList, error) {
			loads++
			return dayList{7}, nil
		})
		if err != nil || len(days) != 1 || loads != 1 {
			t.Error(days, err, loads)
		}
	}
	first.Wait()
}

func FuzzBookmark(f *testing.F) {
	f.Add("MSAx", uint32(1), "a b")
	f.Fuzz(func(t *testing.T, cursor string, rows uint32, last string) {
		if _, err := parseBookmark(cursor); err != nil && !errors.As(err, new(*BadParam)) {
			t.Error(err)
		}
		want := bookmark{uint64(rows), last}
		if got, err := parseBookmark(want.String()); got != want || err != nil {
			t.Error(got, err)
		}
	})
}
