package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/health"
)

// check looks for problems with what is stored. It needs only a read-only user.
type check struct {
	kind    string // of its problems
	subject string
	find    func(*DB, context.Context) ([]health.Problem, error)
	mayFail bool // so Prometheus is told
}

var checks = []check{
	{kind: lossKind, subject: "for lost rows", find: (*DB).lostRows, mayFail: true},
	{kind: "short_window", subject: "dedupe's window", find: (*DB).shortWindows, mayFail: true},
	{kind: "rejected", subject: "for rejected events", find: (*DB).rejectedEvents},
}

const (
	// Health is read at most so often for the API, however many ask.
	shortestLife, longestLife = time.Second, 5 * time.Second
	// lookupWait is the most that a lookup, which is to be quick, waits for health.
	lookupWait = 2 * time.Second
)

// Watch is the one place that lists the problems. It reads nothing until it is asked. Set its fields before that.
type Watch struct {
	// Kafka may be nil. Workers' heartbeats then tell where the logs end.
	Kafka   *ingest.Client
	Cluster string
	// Patient is for a command, which would rather wait for a slow ClickHouse than call it hanging.
	Patient bool

	db       *DB
	life     time.Duration
	counting *latest[health.Report]
	findings []*latest[[]health.Problem] // of the checks
}

// NewWatch keeps what it reads for about so long.
func NewWatch(db *DB, keepFor time.Duration) *Watch {
	w := &Watch{db: db, life: min(max(keepFor, shortestLife), longestLife)}
	w.counting = &latest[health.Report]{read: w.judgeCounting}
	for _, c := range checks {
		find := func(ctx context.Context) ([]health.Problem, error) { return c.find(db, ctx) }
		w.findings = append(w.findings, &latest[[]health.Problem]{read: find, rests: true})
	}
	return w
}

// Counting says how the counting stands now, and leaves out the checks.
func (w *Watch) Counting(ctx context.Context) (health.Report, error) { return w.counting.fresh(ctx) }

// Review is Counting with every problem.
func (w *Watch) Review(ctx context.Context) (health.Report, error) {
	for _, finding := range w.findings {
		finding.renew(0)
	}
	report, err := w.Counting(ctx)
	if err != nil {
		return report, err
	}
	if !w.Patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, health.Hanging)
		defer cancel()
	}
	report.Problems = slices.Concat(report.Problems, w.found(ctx, 0))
	return report, nil
}

// Problems are at most a few seconds old. While requests keep coming, the next are read beside them, and none waits.
func (w *Watch) Problems(ctx context.Context) []health.Problem {
	return w.problems(ctx, health.Hanging)
}

func (w *Watch) problems(ctx context.Context, wait time.Duration) []health.Problem {
	w.renew(w.life)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	usable := w.life + health.Hanging
	report, err := w.counting.await(ctx, usable)
	if err != nil {
		return []health.Problem{unchecked("the counting", err)}
	}
	return slices.Concat(report.Problems, w.found(ctx, usable))
}

func (w *Watch) renew(life time.Duration) {
	w.counting.renew(life)
	for _, finding := range w.findings {
		finding.renew(life)
	}
}

func (w *Watch) found(ctx context.Context, usable time.Duration) (all []health.Problem) {
	for i, finding := range w.findings {
		problems, err := finding.await(ctx, usable)
		if err != nil {
			problems = []health.Problem{unchecked(checks[i].subject, err)}
		}
		all = append(all, problems...)
	}
	return all
}

// unchecked says that a check has failed, as its silence would pass for good news.
func unchecked(subject string, err error) health.Problem {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("a server is slow to answer")
	}
	return health.Problem{Kind: "unchecked", Brief: "Health unknown", Text: fmt.Sprintf("cannot check %s: %v", subject, err)}
}
