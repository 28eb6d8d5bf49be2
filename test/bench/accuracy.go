package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/internal/table"
)

const accuracySettings = `
audit: {sample: 1}
metrics:
  views: {enabled: false}
  finer: {kind: hll, types: [page_view], key: page, member: user, audit_ids: none, precision: 17}
  by_redis: {kind: hll, types: [page_view], key: page, member: user, audit_ids: none, estimator: redis}
`

// audience is a page, and the ids of its visitors. No two share one, so that their errors are independent.
type audience struct {
	page        string
	first, size int
}

// audiences are evenly spaced on a logarithmic scale.
func audiences() (all []audience) {
	const counts, least = 320, 1000
	most, first := float64(scaled(10_000_000)), 0
	for i := range counts {
		size := int(math.Round(least * math.Pow(most/least, float64(i)/(counts-1))))
		all = append(all, audience{fmt.Sprint("/", i), first, size})
		first += size
	}
	return all
}

func (a audience) source() source {
	id := a.first
	return func(b []byte) ([]byte, int) {
		b = strconv.AppendInt(append(b, `{"type":"page_view","ts":1709294400,"user":`...), int64(id), 10)
		id++
		return append(append(append(b, `,"page":"`...), a.page...), `"}`...), 0
	}
}

// estimates are one estimator's, by page.
type estimates struct {
	name    string
	byPage  map[string]int64
	disk    uint64
	plotted bool
}

func (e estimates) errorOf(a audience) float64 { return float64(e.byPage[a.page])/float64(a.size) - 1 }

func (e estimates) rms(pages []audience) float64 {
	var squares float64
	for _, a := range pages {
		squares += math.Pow(e.errorOf(a), 2)
	}
	return math.Sqrt(squares / float64(len(pages)))
}

// accuracy has the worker, ClickHouse's own sketch and Redis estimate the same members.
func accuracy(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"", "RMS error %", "÷ Redis's", "outside 0.81%, %", "worst %", "disk KiB a count"}}
	pages := audiences()
	s, err := countAudiences(ctx, pages)
	if err != nil {
		return out, err
	}
	defer s.close()
	all, err := s.estimatesOf(ctx, pages)
	if err != nil {
		return out, err
	}
	peer, err := pfcounts(ctx, pages)
	if err != nil {
		return out, err
	}
	all = append(all, peer)
	for _, e := range all {
		var outside, worst float64
		for _, a := range pages {
			off := math.Abs(e.errorOf(a))
			worst = max(worst, off)
			if off > bound {
				outside++
			}
		}
		counts := float64(len(pages))
		out.Rows = append(out.Rows, []any{e.name, fmt.Sprintf("%.3f", 100*e.rms(pages)), fmt.Sprintf("%.2f", e.rms(pages)/peer.rms(pages)),
			fmt.Sprintf("%.1f", 100*outside/counts), fmt.Sprintf("%.2f", 100*worst), fmt.Sprintf("%.1f", float64(e.disk)/1024/counts)})
		if e.name == asRedis && !maps.Equal(e.byPage, peer.byPage) {
			err = errors.New("the estimator redis differs from PFCOUNT")
		}
	}
	return out, errors.Join(err, s.checkAudit(ctx, pages), writePlot(pages, all))
}

func countAudiences(ctx context.Context, pages []audience) (*server, error) {
	const backlog = 5_000_000
	s, _, err := stream(ctx, layout{}, []string{settingsFile(accuracySettings)}, func(ctx context.Context, t *topic, _ *server) error {
		for _, a := range pages {
			if err := errors.Join(t.send(ctx, a.source(), a.size), t.trim(ctx, backlog)); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

func (s *server) checkAudit(ctx context.Context, pages []audience) error {
	exact, err := s.byPage(ctx, "SELECT page, toInt64(exact) FROM uv_error WHERE NOT alarm")
	for _, a := range pages {
		if err == nil && exact[a.page] != int64(a.size) {
			return fmt.Errorf("the audit of %d visitors has an alarm, or another count", a.size)
		}
	}
	return err
}

func (s *server) byPage(ctx context.Context, sql string) (map[string]int64, error) {
	t, err := s.Select(ctx, sql)
	counts := map[string]int64{}
	for _, row := range t.Rows {
		counts[row[0].(string)] = row[1].(int64)
	}
	return counts, err
}

const asRedis = "headcount, estimator redis"

// estimatesOf copies each estimator's sketches into a table of their own, to weigh them.
func (s *server) estimatesOf(ctx context.Context, pages []audience) (all []estimates, _ error) {
	type estimator struct {
		name, sketches, estimates string
		plotted                   bool
	}
	ours := func(name, metric string) estimator {
		return estimator{name, "SELECT key, groupBitmapOrState(codes) AS sketch FROM sketches " +
			"WHERE metric_id IN (SELECT metric_id FROM metrics WHERE metric = '" + metric + "') AND key != '' GROUP BY key",
			"SELECT key, toInt64(uniques) FROM metric_uniques(metric = '" + metric + "') WHERE key != ''", metric == "visitors"}
	}
	var firsts []string
	for _, a := range pages {
		firsts = append(firsts, strconv.Itoa(a.first))
	}
	last := pages[len(pages)-1]
	combined := estimator{"ClickHouse's uniqCombined64(14)", fmt.Sprintf(`WITH [%s]::Array(UInt64) AS firsts
		SELECT concat('/', indexOf(firsts, first) - 1) AS key, sketch
		FROM (SELECT roundDown(number, firsts) AS first, uniqCombined64State(14)(number) AS sketch FROM numbers(%d) GROUP BY first)`,
		strings.Join(firsts, ","), last.first+last.size), "SELECT key, toInt64(finalizeAggregation(sketch)) FROM weighed", true}
	for _, e := range []estimator{
		ours("headcount", "visitors"), ours("headcount, precision 17", "finer"), ours(asRedis, "by_redis"), combined,
	} {
		if err := s.exec(ctx, "CREATE OR REPLACE TABLE weighed ENGINE = MergeTree ORDER BY key AS "+e.sketches); err != nil {
			return nil, err
		}
		disk, err := s.number(ctx, "SELECT sum(bytes_on_disk) "+activeParts+" AND table = 'weighed'")
		if err != nil {
			return nil, err
		}
		byPage, err := s.byPage(ctx, e.estimates)
		if err != nil {
			return nil, err
		}
		all = append(all, estimates{e.name, byPage, disk, e.plotted})
	}
	return all, nil
}

// pfcounts takes a key's DUMP for its size on disk, as that is its form in a snapshot.
func pfcounts(ctx context.Context, pages []audience) (estimates, error) {
	const membersAtOnce = 10_000
	e := estimates{name: "Redis", byPage: map[string]int64{}, plotted: true}
	err := withRedis(ctx, func(client *redis.Client, _ int) error {
		for _, a := range pages {
			var members []any
			for id, end := a.first, a.first+a.size; id < end; {
				for members = members[:0]; id < end && len(members) < membersAtOnce; id++ {
					members = append(members, id)
				}
				if err := client.PFAdd(ctx, a.page, members...).Err(); err != nil {
					return err
				}
			}
			count, dump := client.PFCount(ctx, a.page), client.Dump(ctx, a.page)
			if err := errors.Join(count.Err(), dump.Err()); err != nil {
				return err
			}
			e.byPage[a.page] = count.Val()
			e.disk += uint64(len(dump.Val()))
		}
		return nil
	})
	return e, err
}
