package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// worker runs `headcount run`, with default settings but for args, while feed runs. With no feed it drains.
func (s *server) worker(ctx context.Context, t *topic, args []string, feed func(context.Context) error) (c cost, err error) {
	args = append(args, "--kafka.brokers="+t.kafka.Brokers[0], "--clickhouse.dsn="+s.DSN("default"))
	args = append(args, "--http.addr=off", "--rollup.schedule=off") // or a figure would depend on the hour
	if out, err := exec.CommandContext(ctx, *program, append([]string{"migrate"}, args...)...).CombinedOutput(); err != nil {
		return c, fmt.Errorf("%w: %s", err, out)
	}
	if err := s.begin(); err != nil {
		return c, err
	}
	if *profiles != "" {
		args = append(args, "--cpu-profile", filepath.Join(*profiles, fmt.Sprint(time.Now().Unix(), ".pprof")))
	}
	cmd := exec.CommandContext(ctx, *program, append([]string{"run", fmt.Sprint("--drain=", feed == nil)}, args...)...)
	c, err = measure(ctx, cmd, func(running context.Context) error {
		s.workerPID = cmd.Process.Pid
		if feed == nil {
			return nil
		}
		defer func() { _ = cmd.Process.Signal(syscall.SIGTERM) }()
		return feed(running)
	})
	if err != nil {
		return c, err
	}
	return c, s.end(ctx, &c)
}

// measure runs a command, and beside it a function whose context ends when the command does.
func measure(ctx context.Context, cmd *exec.Cmd, beside func(context.Context) error) (c cost, err error) {
	var log bytes.Buffer
	cmd.Stderr = &log
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	running, exited := context.WithCancel(ctx)
	outcome := make(chan error, 1)
	go func() { outcome <- beside(running) }()
	peak := watchPeak(running, cmd.Process.Pid)
	err = cmd.Wait()
	exited()
	if err != nil {
		return c, fmt.Errorf("%w: %s", err, &log)
	}
	if err := <-outcome; err != nil {
		return c, err
	}
	c.wall = time.Since(started)
	c.worker = usage{(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), <-peak}
	return c, nil
}

// watchPeak reads the kernel's high-water mark, as a child's Maxrss starts from its parent's.
func watchPeak(ctx context.Context, pid int) <-chan uint64 {
	result := make(chan uint64, 1)
	go func() {
		var peak uint64
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			u, _ := usageOf(pid)
			peak = max(peak, u.peak)
		}
		result <- peak
	}()
	return result
}

func runHeadcount(ctx context.Context, t *topic, w workload, args ...string) (cost, figures, error) {
	s, err := newServer(ctx)
	if err != nil {
		return cost{}, nil, err
	}
	defer s.close()
	if w.revisions > 0 {
		if err := s.revise(ctx, w.revisions); err != nil {
			return cost{}, nil, err
		}
	}
	c, err := s.worker(ctx, t, append(w.settings(), args...), nil)
	if err != nil {
		return c, nil, err
	}
	sql := `SELECT f.1, day, page, f.2 FROM uv_daily ARRAY JOIN [('pv', toInt64(pv)), ('uv', toInt64(uv))] AS f
		UNION ALL SELECT 'likes', day, item, score FROM likes_daily
		UNION ALL SELECT 'attendance', day, place, toInt64(users) FROM attendance_daily`
	if w.cells {
		sql += cellFigures()
	}
	f, err := s.figures(ctx, sql)
	return c, f, err
}

// stream runs a worker until it has counted all that feed sends. The caller closes the server.
func stream(ctx context.Context, l layout, args []string, feed func(context.Context, *topic, *server) error) (*server, cost, error) {
	t, err := newTopic(l)
	if err != nil {
		return nil, cost{}, err
	}
	defer t.close()
	s, err := newServer(ctx)
	if err != nil {
		return nil, cost{}, err
	}
	c, err := s.worker(ctx, t, args, func(ctx context.Context) error {
		if err := feed(ctx, t, s); err != nil {
			return err
		}
		return t.trim(ctx, 0)
	})
	if err != nil {
		s.close()
	}
	return s, c, err
}
