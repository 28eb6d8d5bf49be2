package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
)

// withRedis lends use a server that saves nothing.
func withRedis(ctx context.Context, use func(client *redis.Client, pid int) error) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	socket := filepath.Join(dir, "redis")
	cmd := exec.CommandContext(ctx, "redis-server", "--port", "0", "--unixsocket", socket, "--save", "")
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; install it, or pass -peers=false to a scenario that can do without", err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	if err := retry.Within(ctx, time.Minute, func(context.Context) error { _, err := os.Stat(socket); return err }); err != nil {
		return err
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, ReadTimeout: time.Minute, MaxRetries: -1})
	defer client.Close()
	return use(client, cmd.Process.Pid)
}

// runRedis counts the topic with pipelined commands. Only the server's CPU is counted.
func runRedis(ctx context.Context, t *topic, w workload) (c cost, f figures, err error) {
	err = withRedis(ctx, func(client *redis.Client, pid int) (err error) {
		started := time.Now()
		if err := feedRedis(ctx, t, w, client.Pipeline()); err != nil {
			return err
		}
		c.wall = time.Since(started)
		if c.server, err = usageOf(pid); err != nil {
			return err
		}
		f, err = redisFigures(ctx, client)
		return err
	})
	return c, f, err
}

func feedRedis(ctx context.Context, t *topic, w workload, pipe redis.Pipeliner) error {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(t.kafka.Brokers...), kgo.ConsumeTopics("events"), kgo.FetchMaxBytes(4<<20))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for read := 0; read < t.sent; {
		fetches := consumer.PollRecords(ctx, 2000)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			var e struct {
				Type, Page, Item string
				TS               int64
			}
			if err := json.Unmarshal(r.Value, &e); err != nil {
				return err
			}
			day, user, key := time.UnixMilli(e.TS).UTC().Format(time.DateOnly), r.Key, e.Page+e.Item
			read++
			switch {
			case e.Type == "page_view":
				pipe.Do(ctx, "PFADD", "uv "+day+" "+key, user)
				pipe.Do(ctx, "PFADD", "uv "+day+" ", user)
				pipe.Do(ctx, "ZINCRBY", "pv "+day+" ", 1, key)
			case e.Type == "like":
				pipe.Do(ctx, "ZINCRBY", "likes "+day+" ", 1, key)
			case w.style == uuids:
				pipe.Do(ctx, "SADD", "attendance "+day+" ", user)
			default:
				pipe.Do(ctx, "SETBIT", "attendance "+day+" ", user, 1)
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

// redisFigures leaves errors to the comparison, where a missing figure shows.
func redisFigures(ctx context.Context, client *redis.Client) (figures, error) {
	keys, err := client.Keys(ctx, "*").Result()
	f := figures{}
	for _, key := range keys {
		switch name, _, _ := strings.Cut(key, " "); {
		case name == "uv":
			f[key] = client.PFCount(ctx, key).Val()
		case name != "attendance":
			for _, z := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				f[key+z.Member.(string)] = int64(z.Score)
				if name == "pv" {
					f[key] += int64(z.Score)
				}
			}
		case client.Type(ctx, key).Val() == "set":
			f[key] = client.SCard(ctx, key).Val()
		default:
			f[key] = client.BitCount(ctx, key, nil).Val()
		}
	}
	return f, err
}
