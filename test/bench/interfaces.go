package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

// interfaces times each command, question and route on a small and a large database of thirty days.
// The commands run, dev and demo count events, which the other scenarios measure.
func interfaces(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"use", "small: wall ms", "CPU ms", "large: wall ms", "CPU ms"}}
	var small, large timings
	for t, eventsADay := range map[*timings]int{&small: 100, &large: scaled(100_000)} {
		err := history{30, eventsADay}.install(ctx, func(in *installation) error { return in.timeInterfaces(ctx, t) })
		if err != nil {
			return out, err
		}
	}
	for _, name := range small.names {
		s, l := small.spent[name], large.spent[name]
		out.Rows = append(out.Rows, []any{name, s.wall.Milliseconds(), s.cpu.Milliseconds(), l.wall.Milliseconds(), l.cpu.Milliseconds()})
	}
	return out, nil
}

// otherRoutes are those that no question has.
var otherRoutes = []string{"/", "/page/progress", "/page/problems", "/api/v1/openapi.json", "/metrics", "/healthz", "/readyz"}

// In these commands, DIR stands for the installation's folder, and REDIS for a server's address.
var (
	readingCommands = []string{
		"version", "config", "migrate", "status", "metric list", "metric update --dry-run", "init", "rollup", "dead-letters export",
		"check DIR/events.jsonl", "erase passer-by-0 --dry-run",
	}
	// These change what is stored, so each runs once, and in this order. Only the file of settings has the metric load_time.
	changingCommands = []string{
		"backup File('DIR/backup')", "restore File('DIR/backup') --forget-erasures --clickhouse.dsn=RESTORED", "erase passer-by-0",
		"redis export likes likes:{day} --redis.url=REDIS", "redis import likes likes:{day} --redis.url=REDIS",
		"send DIR/events.jsonl", "metric rebuild online", "metric retire load_time --config=", "metric drop load_time --config=",
		"source retire events --kafka.topics=other",
	}
)

func (in *installation) timeInterfaces(ctx context.Context, t *timings) error {
	if err := in.writeEvents(); err != nil {
		return err
	}
	if err := t.take("first rollup", 1, func(int) (spent, error) { return in.run(ctx, "rollup") }); err != nil {
		return err
	}
	if err := in.settle(ctx); err != nil {
		return err
	}
	commands, routes := slices.Clone(readingCommands), slices.Clone(otherRoutes)
	for _, q := range query.All {
		if q.Command != query.NoCommand {
			commands = append(commands, strings.Join(commandOf(q), " "))
		}
		routes = append(routes, routeOf(q))
	}
	for _, route := range routes {
		if err := t.take("GET "+withoutQuery(route), *rounds, func(int) (spent, error) { return in.fetch(ctx, route) }); err != nil {
			return err
		}
	}
	return withRedis(ctx, func(client *redis.Client, _ int) error {
		fill := strings.NewReplacer("DIR", in.dir, "REDIS", "unix://"+client.Options().Addr, "RESTORED", in.DSN("restored"))
		for _, command := range slices.Concat(commands, changingCommands) {
			times := *rounds
			if slices.Contains(changingCommands, command) {
				times = 1
			}
			run := func(int) (spent, error) { return in.run(ctx, strings.Fields(fill.Replace(command))...) }
			if err := t.take(nameOf(command), times, run); err != nil {
				return err
			}
		}
		return nil
	})
}

// nameOf leaves out the flags that have values, and what follows them.
func nameOf(command string) string {
	words := strings.Fields(command)
	if end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "=/:") }); end >= 0 {
		words = words[:end]
	}
	return strings.Join(words, " ")
}

// writeEvents makes a file of a tenth of the history's.
func (in *installation) writeEvents() error {
	var lines []byte
	next := in.source()
	for range in.events() / 10 {
		record, keyBytes := next(nil)
		lines = fmt.Appendf(lines, "%s\n", record[keyBytes:])
	}
	return os.WriteFile(filepath.Join(in.dir, "events.jsonl"), lines, 0o600)
}
