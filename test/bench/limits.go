package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/table"
)

// strain is a load that presses on memory.limit.
type strain struct {
	name     string
	limitMiB int
	layout   layout
	events   int
	source   source
	settings string // a file's
}

func strains() []strain {
	w, huge := standard(integers), layout{partitions: 1, batchBytes: 120 << 20}
	plain := huge
	plain.codec = new(kgo.NoCompression())
	return []strain{
		{"256 partitions", 256, layout{partitions: 256}, w.events, w.source(), ""},
		{"1,000 partitions", 1024, layout{partitions: 1000}, w.events, w.source(), ""},
		{"1,000 partitions, UUIDs", 256, layout{partitions: 1000}, w.events, standard(uuids).source(), ""},
		{"50 metrics", 256, layout{}, w.events / 5, w.source(), manyMetrics(43)},
		{"60,000 URLs of 8 KB", 256, layout{}, scaled(120_000), longURLs(scaled(60_000)), ""},
		{"junk records of 100 MB, lz4", 256, huge, w.events, withJunk(w.source(), w.events/4), ""},
		{"junk records of 100 MB, plain", 256, plain, w.events, withJunk(w.source(), w.events/4), ""},
	}
}

func manyMetrics(n int) string {
	settings := "metrics:\n"
	for i := range n {
		kind := []string{"zset", "hll, member: user", "bitmap, member: user"}[i%3]
		settings += fmt.Sprintf("  extra%d: {kind: %s, types: [page_view], key: page}\n", i, kind)
	}
	return settings
}

// longURLs visits so many pages in turn.
func longURLs(pages int) source {
	i := 0
	return func(b []byte) ([]byte, int) {
		i++
		query := strings.Repeat(uuidOf(uint64(i%pages)), 8000/36)
		return fmt.Appendf(b, `%08d{"type":"page_view","ts":1709294400,"user":%[1]d,"page":"/?%s"}`, i, query), 8
	}
}

// withJunk puts two records of 100 MB after every so many.
func withJunk(next source, every int) source {
	i := 0
	return func(b []byte) ([]byte, int) {
		i++
		if i < every || i%every > 1 {
			return next(b)
		}
		noise := make([]byte, 1000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		return append(b, strings.Repeat(string(noise), 100_000)...), 0
	}
}

// limits shows the worker's peak under each strain.
func limits(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: append([]string{"", "limit MiB", "peak / limit"}, costColumns...)}
	for _, s := range strains() {
		if !strings.Contains(s.name, *only) {
			continue
		}
		c, err := s.run(ctx)
		if err != nil {
			return out, fmt.Errorf("%s: %w", s.name, err)
		}
		ratio := fmt.Sprintf("%.2f", float64(c.worker.peak>>20)/float64(s.limitMiB))
		out.Rows = append(out.Rows, append([]any{s.name, s.limitMiB, ratio}, c.cells(s.events)...))
	}
	return out, nil
}

func (s strain) run(ctx context.Context) (cost, error) {
	t, err := newTopic(s.layout)
	if err != nil {
		return cost{}, err
	}
	defer t.close()
	house, err := newServer(ctx)
	if err != nil {
		return cost{}, err
	}
	defer house.close()
	file := filepath.Join(os.TempDir(), fmt.Sprintf("bench-%d.yaml", os.Getpid()))
	if err := os.WriteFile(file, []byte(s.settings), 0o600); err != nil {
		return cost{}, err
	}
	defer os.Remove(file)
	if err := t.send(ctx, s.source, s.events); err != nil {
		return cost{}, err
	}
	return house.worker(ctx, t, []string{"--config", file, fmt.Sprintf("--memory.limit=%dMiB", s.limitMiB)}, nil)
}

// idle watches a worker on 1,000 partitions for half a minute, after it has counted a few events in each.
func idle(ctx context.Context) (table.Table, error) {
	const watch = 30 * time.Second
	out := table.Table{Columns: []string{"worker, % of a core", "server, % of a core", "open files"}}
	s, _, err := stream(ctx, layout{partitions: 1000}, nil, func(ctx context.Context, t *topic, s *server) error {
		if err := t.send(ctx, standard(integers).source(), 100_000); err != nil {
			return err
		}
		if _, err := t.reach(ctx, "headcount", t.sent); err != nil {
			return err
		}
		pids := []int{s.workerPID, s.PID()}
		var before []usage
		for _, pid := range pids {
			u, _ := usageOf(pid) // the second reading reports a process that has gone
			before = append(before, u)
		}
		retry.Sleep(ctx, watch)
		var row []any
		for i, pid := range pids {
			after, err := usageOf(pid)
			if err != nil {
				return err
			}
			row = append(row, fmt.Sprintf("%.2f", 100*(after.cpu-before[i].cpu)/watch.Seconds()))
		}
		process, err := procfs.NewProc(s.workerPID)
		if err != nil {
			return err
		}
		files, err := process.FileDescriptorsLen()
		out.Rows = append(out.Rows, append(row, files))
		return err
	})
	if err == nil {
		s.close()
	}
	return out, err
}
