package query

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/test/testrig"
)

func TestALookupTakesTheLastFindingsAndWaitsForNoCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const counting, checking = 10 * time.Millisecond, 500 * time.Millisecond
		w, readings := NewWatch(nil, 0), 0
		w.counting.read = func(context.Context) (health.Report, error) {
			time.Sleep(counting)
			return health.Report{Problems: []health.Problem{{Text: "no worker"}}}, nil
		}
		w.findings = []*finding{{read: func(context.Context) ([]health.Problem, error) {
			time.Sleep(checking)
			readings++
			return []health.Problem{{Text: fmt.Sprint("finding ", readings)}}, nil
		}}}
		for _, want := range []string{"no worker", "no worker, finding 1", "no worker, finding 2"} {
			began := time.Now()
			var texts []string
			for _, p := range w.problemsOfLookup(t.Context()) {
				texts = append(texts, p.Text)
			}
			if got, waited := strings.Join(texts, ", "), time.Since(began); got != want || waited != counting {
				t.Errorf("got %q in %v, want %q in %v", got, waited, want, counting)
			}
			time.Sleep(time.Hour)
		}
	})
}

func TestACommandChecksOnlyItsOwnMetricAndDays(t *testing.T) {
	db, cfg := emptyDatabase(t)
	exec := func(sql string) { testrig.Exec(t, string(cfg.ClickHouse.DSN), sql) }
	// On March 2, one of two sites has lost its sketch.
	exec(`INSERT INTO rollups (metric_id, day, site, uniques, mass)
		SELECT metric_id, arrayJoin(['2024-03-01', '2024-03-02']), arrayJoin(['', 'shop']), 1, 1 FROM metrics WHERE metric = 'visitors'`)
	exec(`INSERT INTO sketches (metric_id, day, site, precision)
		SELECT metric_id, day, site, 14 FROM rollups WHERE (toString(day), site) != ('2024-03-02', 'shop')`)
	exec(`INSERT INTO rejections (metric_ids, topic) SELECT [metric_id], 'events' FROM metrics WHERE metric = 'likes'`)
	// The views of everything, which cost as much as there is history.
	exec("DROP VIEW losses")
	exec("DROP VIEW dead_letters")

	for _, c := range []struct{ question, day, want string }{
		{"uv", "2024-03-01", ""},
		{"uv", "2024-03-02", "figures of visitors are too low"},
		{"top", "2024-03-02", "1 event of likes was rejected"},
	} {
		var log bytes.Buffer
		request := Request{Days: calendar.Choice{Day: c.day}, NoHints: true, Config: cfg, Log: slog.New(slog.NewTextHandler(&log, nil))}
		must(t, db.AnswerAndWarn(t.Context(), questionNamed(c.question), request, &answer{}))
		var warnings []string
		for line := range strings.Lines(log.String()) {
			if strings.Contains(line, "too low") || strings.Contains(line, "cannot check") {
				warnings = append(warnings, line)
			}
		}
		if c.want == "" && len(warnings) > 0 || c.want != "" && (len(warnings) != 1 || !strings.Contains(warnings[0], c.want)) {
			t.Errorf("%s of %s warns of %q, want %q", c.question, c.day, warnings, c.want)
		}
	}
}

func questionNamed(name string) *Question {
	for _, q := range All {
		if q.Name == name {
			return q
		}
	}
	return nil
}
