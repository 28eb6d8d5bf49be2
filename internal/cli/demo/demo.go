// Package demo runs the whole job once on throwaway servers.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/sample"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/internal/worker"
)

// report is statements, each under a comment that is its title.
//
//go:embed report.sql
var report string

var comparedViews = []string{"uv_daily", "uv_error", "likes_daily", "attendance_daily", "dead_letters"}

type demo struct {
	cfg *config.Config
	db  *query.DB
	out io.Writer
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

// Run takes only the ClickHouse server and the precision from the user's settings.
func Run(ctx context.Context, user *config.Config, log *slog.Logger, out io.Writer) error {
	d := &demo{out: out}
	d.say("Starting a local Kafka and ClickHouse.")
	kafka, err := stack.StartKafka(stack.KafkaOptions{Topics: []string{"events"}, Partitions: 4})
	if err != nil {
		return err
	}
	defer kafka.Close()
	if d.cfg, err = settings(user, kafka.Brokers); err != nil {
		return err
	}
	if user.Given("clickhouse.dsn") {
		drop, err := d.borrow(user.ClickHouse)
		if err != nil {
			return err
		}
		defer drop()
	} else {
		server, err := stack.StartClickHouse(ctx, stack.ClickHouseOptions{Log: log})
		if err != nil {
			return err
		}
		defer server.Close()
		d.cfg.ClickHouse = config.ClickHouse{DSN: config.Secret(server.DSN("demo")), Migrate: true, Timeout: time.Minute}
	}
	if d.db, err = query.Open(d.cfg.ClickHouse); err != nil {
		return err
	}
	defer d.db.Close()
	for _, step := range []func(context.Context) error{d.send, d.count, d.report, d.recount} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func settings(user *config.Config, brokers []string) (*config.Config, error) {
	set := config.Defaults() // as overrides, so that the environment cannot point the demo at real topics
	set["kafka.brokers"] = brokers
	set["audit.sample"] = 1
	set["metrics.visitors_by_redis"] = map[string]any{"kind": "hll", "estimator": "redis", "precision": 14, "audit_ids": "none",
		"types": "page_view", "key": "page", "member": "user", "optional": "user"}
	if visitors, err := user.Metric("visitors"); err == nil {
		set["hll.precision"] = visitors.Precision
	}
	return config.Load("", set)
}

func (d *demo) send(ctx context.Context) error {
	p, err := producer.New(ctx, d.cfg, "events")
	if err != nil {
		return err
	}
	sendErr := sample.New(1).Days(time.Now().UTC(), 7, 70_000, p.Send)
	sent, err := p.Close()
	d.say("Sent %s events: a week of page views, likes and check-ins, and one broken record.", humanize.Comma(sent))
	return errors.Join(sendErr, err)
}

func (d *demo) count(ctx context.Context) error {
	servers, err := worker.Connect(d.cfg)
	if err != nil {
		return err
	}
	defer servers.Close()
	w := worker.New(d.cfg, slog.New(slog.DiscardHandler), servers, worker.Options{Drain: true})
	started := time.Now()
	if err := w.Run(ctx); err != nil {
		return err
	}
	total := w.Monitor.Total()
	d.say("The worker counted %s, ignored %s and rejected %d in %.1f s.",
		humanize.Comma(int64(total.Counted)), humanize.Comma(int64(total.Ignored)), total.Rejected, time.Since(started).Seconds())
	return nil
}

func (d *demo) report(ctx context.Context) error {
	for i, section := range strings.Split(strings.TrimSuffix(report, ";\n"), ";\n") {
		title, sql, _ := strings.Cut(strings.TrimPrefix(section, "-- "), "\n")
		t, err := d.db.Select(ctx, sql)
		if err != nil {
			return err
		}
		d.say("\n%s", title)
		if err := t.Write(d.out, "table"); err != nil {
			return err
		}
		if i == 0 {
			d.say("%s", explainError(d.cfg))
		}
	}
	return nil
}

func explainError(cfg *config.Config) string {
	m, _ := cfg.Metric("visitors")
	return fmt.Sprintf("One standard error is at most %.2f%% here, and 0.81%% in Redis. That is no maximum: "+
		"about 1 healthy large count in 3 is further off.", 64.9/math.Sqrt(math.Exp2(float64(m.Precision))))
}

func (d *demo) recount(ctx context.Context) error {
	before, err := d.figures(ctx)
	if err != nil {
		return err
	}
	d.say("\nCounting the whole topic again from offset 0, ignoring the checkpoints.")
	options, _ := chconn.Options(d.cfg.ClickHouse)                           // they are in use
	if err := exec(ctx, options, "TRUNCATE TABLE checkpoints"); err != nil { // the database is the demo's own
		return err
	}
	if err := d.count(ctx); err != nil {
		return err
	}
	after, err := d.figures(ctx)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(before, after) {
		return errors.New("counting again changed a figure, which is a bug")
	}
	d.say("No figure changed: all %s rows of %s are the same.", humanize.Comma(int64(len(after.Rows))), strings.Join(comparedViews, ", "))
	return nil
}

func (d *demo) figures(ctx context.Context) (all table.Table, err error) {
	for _, view := range comparedViews {
		t, err := d.db.Select(ctx, "SELECT * EXCEPT '^rejected_at$' FROM "+view+" ORDER BY ALL")
		if err != nil {
			return all, err
		}
		all.Rows = append(all.Rows, t.Rows...)
	}
	return all, nil
}
