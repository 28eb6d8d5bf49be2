package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
)

// revisions holds ten revisions of each metric against one, and the other settings of audit.ids against plain.
func revisions(ctx context.Context) (table.Table, error) {
	w := standard(integers)
	revised := w
	revised.revisions = 10
	return contrast(ctx, load{"one revision", w, nil}, load{"ten revisions", revised, nil},
		load{"audit.ids: hashed", w, []string{"--audit.ids=hashed"}}, load{"audit.ids: none", w, []string{"--audit.ids=none"}})
}

// revise gives each metric some revisions, a day apart, each with other paths to the type and the user.
// The last three share the workload's days. It uses a topic of its own, so that nothing is counted yet.
func (s *server) revise(ctx context.Context, revisions int) error {
	empty, err := newTopic(layout{partitions: 1})
	if err != nil {
		return err
	}
	defer empty.close()
	elsewhere := []string{"--kafka.brokers=" + empty.kafka.Brokers[0], "--kafka.cluster=empty", "--clickhouse.delete_delay=0s"}
	commands := [][]string{{"run", "--drain"}}
	for i := 2; i <= revisions; i++ {
		from := firstDay.AddDate(0, 0, i-revisions+2).Format(time.DateOnly)
		commands = append(commands, []string{"metric", "update", "--from=" + from,
			fmt.Sprint("--fields.type=type,type", i), fmt.Sprint("--fields.user=user,user", i)})
	}
	for _, command := range append(commands, commands[0]) {
		if _, _, err := s.command(ctx, append(command, elsewhere...)...); err != nil {
			return err
		}
	}
	live, err := s.number(ctx, "SELECT count() FROM revisions WHERE metric = 'views'")
	if err == nil && int(live) != revisions {
		err = fmt.Errorf("%d revisions are live", live)
	}
	return err
}

// erase takes a thousand ids out of 30 days, on each of which a million users view a page or check in.
func erase(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"ids", "command", "seconds", "last line"}}
	dir, err := stack.NewTempDir()
	if err != nil {
		return out, err
	}
	defer func() { _ = dir.Remove() }()
	for name, ids := range map[string]style{"integers": integers, "uuids": uuids} {
		if !strings.Contains(name, *only) {
			continue
		}
		users, file := scaled(1_000_000), filepath.Join(dir.Path, name)
		var list []byte
		for i := range 1000 {
			list = append(ids.appendUser(list, uint64(i*(users/1000))), '\n')
		}
		if err := os.WriteFile(file, list, 0o600); err != nil {
			return out, err
		}
		w := workload{style: ids, events: 30 * users, users: users, keys: 20_000, days: 30, inTurn: true}
		err := counted(ctx, w.source(), w.events, nil, func(t *topic, s *server) error {
			for _, command := range [][]string{{"rollup"}, {"erase", "--file", file}, {"rollup"}, {"query", "error", "--alarms"}} {
				said, took, err := s.command(ctx, append(command, "--kafka.brokers="+t.kafka.Brokers[0])...)
				if err != nil {
					return err
				}
				out.Rows = append(out.Rows, []any{name, command[0], took, lastLine([]byte(said))})
			}
			return nil
		})
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// letters asks about two million dead letters of 600 bytes, and gives ClickHouse 200 MB for each answer.
func letters(ctx context.Context) (table.Table, error) {
	w, out := standard(nested), table.Table{Columns: []string{"command", "seconds", "bytes printed"}}
	w.events = scaled(2_000_000)
	// With the default paths, no event has its page, item or user.
	err := counted(ctx, w.source(), w.events, nil, func(_ *topic, s *server) error {
		for _, command := range []string{"dead-letters", "dead-letters --summary", "dead-letters --reason item", "dead-letters export"} {
			args := append(strings.Fields(command), "--clickhouse.dsn="+s.DSN("default")+"?max_memory_usage=200000000")
			var printed byteCount
			var complaint bytes.Buffer
			cmd, started := exec.CommandContext(ctx, *program, args...), time.Now()
			cmd.Stdout, cmd.Stderr = &printed, &complaint
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("%s: %w: %s", command, err, &complaint)
			}
			out.Rows = append(out.Rows, []any{command, seconds(time.Since(started)), int(printed)})
		}
		return nil
	})
	return out, err
}

type byteCount int

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
