// Package redismove copies HyperLogLogs, sorted sets and bitmaps between Redis and the store.
package redismove

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/metric"
)

// Options say which keys to move.
type Options struct {
	// Importing is false for an export.
	Importing bool
	Metric    metric.Definition
	Pattern   string
	// Site and Days stand in for placeholders that the pattern lacks. Days outside Days are left out.
	Site string
	Days calendar.Span
	// FirstBit is the bit of a month's first day. Unless it was given, an import checks it first.
	FirstBit      int
	FirstBitGiven bool
	// Source tells one Redis's sorted sets from another's of the same names.
	Source string
	// Replace lets an export overwrite keys, and an import replace scores that may have come from another server.
	Replace bool

	Progress func()
	Skipped  func(redisKey string, why error)
}

// Job is a checked import or export.
type Job struct {
	Options
	// Moved and Failed count Redis keys.
	Moved, Failed int

	kind    *kind.Kind // the metric's, which decides the type of the Redis keys
	pattern *pattern
	redis   *server
}

// New does no I/O. Close the job after use.
func New(cfg config.Redis, o Options) (*Job, error) {
	p, err := parsePattern(o.Pattern)
	if err != nil {
		return nil, err
	}
	j := &Job{Options: o, kind: kinds.Named(o.Metric.Kind), pattern: p}
	if err := j.check(); err != nil {
		return nil, err
	}
	if j.redis, err = newServer(cfg); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Job) check() error {
	p, m := j.pattern, j.Metric
	switch {
	case !slices.Contains([]*kind.Kind{hll.Kind, zset.Kind, bitmap.Kind}, j.kind):
		return fmt.Errorf("metric %q is a %s; send those as events", m.Name, m.Kind)
	case j.kind == hll.Kind && m.Precision != precision && j.Importing:
		return fmt.Errorf("metric %q has precision %d, and Redis's HyperLogLog has %d", m.Name, m.Precision, precision)
	case j.kind == zset.Kind && p.has("key"):
		return errors.New("a sorted set's members are its keys, so its pattern has no {key}")
	case p.has("member") != p.has("month") || p.has("month") && (j.kind != bitmap.Kind || p.has("day")):
		return errors.New("{member} and {month} go together, without {day}, and only for a bitmap metric")
	case !p.has("day") && !p.has("month") && j.Days.From != j.Days.To:
		return errors.New("the pattern has no {day}, so name one with --day")
	case j.FirstBit != 0 && j.FirstBit != 1:
		return errors.New("--first-bit: want 0 or 1")
	}
	return nil
}

// Close drops the connections.
func (j *Job) Close() { j.redis.close() }

// Connect checks that Redis answers, and finds the rest of its cluster. It comes before Import or Export.
func (j *Job) Connect(ctx context.Context) error { return j.explain(j.redis.connect(ctx)) }

func (j *Job) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis at %s (redis.url): %w", j.redis.first.Options().Addr, err)
}

// done counts a key, which failed if why is set.
func (j *Job) done(redisKey string, why error) {
	j.Progress()
	if why == nil {
		j.Moved++
		return
	}
	j.Failed++
	j.Skipped(redisKey, why)
}

// answered reports whether an error is Redis's answer about one key, which need not end the job.
func answered(err error) bool {
	return redis.HasErrorPrefix(err, "WRONGTYPE")
}
