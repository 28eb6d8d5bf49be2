package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/headcount/headcount/test/testrig"
)

// worker is a `headcount run` that fails the test if it exits unasked.
type worker struct {
	*testrig.Process
	proxy *proxy
	http  string
	asked atomic.Bool
}

func (r *rig) startWorker(flags ...string) (*worker, error) {
	proxy, err := startProxy(r.house.Native)
	if err != nil {
		return nil, err
	}
	w := &worker{proxy: proxy, http: fmt.Sprintf("127.0.0.1:%d", testrig.FreePort(r.t))}
	// With no startup timeout, as a server may be down just now.
	args := slices.Concat([]string{"run", "--http.addr", w.http, "--startup.timeout", "0s"}, r.addresses(proxy.Addr().String()), flags)
	// A worker with enough memory then has several counters, on any machine.
	if w.Process, err = testrig.Start([]string{"GOMAXPROCS=4"}, r.binary, args...); err != nil {
		return nil, errors.Join(err, proxy.Close())
	}
	go func() {
		err := w.Wait()
		proxy.Close()
		if !w.asked.Load() {
			r.fail(errors.Join(fmt.Errorf("a worker exited unasked:\n%s", w.Output()), err))
		}
	}()
	r.t.Cleanup(func() {
		if r.t.Failed() && !w.asked.Load() {
			r.t.Logf("worker %v:\n%s", flags, w.Output())
		}
		w.kill()
	})
	return w, nil
}

func (w *worker) kill() {
	w.asked.Store(true)
	w.Kill()
}

// errUnflushed is how a worker rightly ends when ClickHouse is away, or too slow, for its last flush.
var errUnflushed = errors.New("the last flush had not succeeded")

func (w *worker) terminate(ctx context.Context) error {
	w.asked.Store(true)
	w.Signal(syscall.SIGTERM)
	err := finish(ctx, "a worker after SIGTERM", w.Process)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited && exit.ExitCode() == 1 && strings.Contains(w.Output(), "headcount: "+errUnflushed.Error()) {
		return fmt.Errorf("%w: %w", errUnflushed, err)
	}
	return err
}

// metrics returns what /metrics shows, summed over labels.
func (w *worker) metrics(ctx context.Context) (map[string]float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.http+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity") // a compressor would count in the worker's memory
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	sums, lines := map[string]float64{}, bufio.NewScanner(res.Body)
	for lines.Scan() {
		line := lines.Text()
		if value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err == nil {
			sums[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	return sums, lines.Err()
}

func (w *worker) awaitRise(ctx context.Context, metric string) error {
	return awaitRise(ctx, "a worker's "+metric+" to rise", func(ctx context.Context) (float64, error) {
		all, err := w.metrics(ctx)
		return all[metric], err
	})
}

// awaitStart waits for the worker's first flush, which comes after its check of the schema.
func (w *worker) awaitStart(ctx context.Context) error {
	return await(ctx, "a worker's first flush", func(ctx context.Context) error {
		all, err := w.metrics(ctx)
		if err == nil && all["headcount_flush_seconds_count"] == 0 {
			err = errors.New("it has not flushed")
		}
		return err
	})
}

// awaitWork waits for the worker to checkpoint more records.
func (w *worker) awaitWork(ctx context.Context) error {
	return w.awaitRise(ctx, "headcount_records_read_total")
}
