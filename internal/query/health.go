package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/health"
)

// check looks for problems with what is stored. It needs only a read-only user.
type check struct {
	kind    string // of its problems
	about   string
	find    func(*DB, context.Context, subject) ([]health.Problem, error) // may find those of other subjects too
	mayFail bool                                                          // so Prometheus is told
}

var checks = []check{
	{kind: lossKind, about: "for lost rows", find: (*DB).lostRows, mayFail: true},
	{kind: "short_window", about: "dedupe's window", find: (*DB).shortWindows, mayFail: true},
	{kind: "rejected", about: "for rejected events", find: (*DB).rejectedEvents},
}

// isEmpty costs far less than planning a view of the table.
func (db *DB) isEmpty(ctx context.Context, table string) (bool, error) {
	rows, err := scanValue[uint64](ctx, db, "SELECT count() AS Value FROM "+table, nil)
	return rows == 0, err
}

const (
	// Health is read at most so often for the API, however many ask.
	shortestLife, longestLife = time.Second, 5 * time.Second
	checkRestFactor           = 10
	// lookupWait is the most that a lookup, which is to be quick, waits to learn whether a worker is counting.
	lookupWait = 2 * time.Second
)

// Watch is the one place that lists the problems. It reads nothing until it is asked. Set its fields before that.
type Watch struct {
	// Kafka may be nil. Workers' heartbeats then tell where the logs end.
	Kafka *ingest.Client
	// SourceName is the method of Kafka's settings.
	SourceName func(topic string) string
	// Patient is for a command, which would rather wait for a slow ClickHouse than call it hanging.
	Patient bool

	db       *DB
	life     time.Duration
	counting *latest[health.Report]
	findings []*finding // of the checks
}

type finding = latest[[]health.Problem]

// NewWatch keeps what it reads for about so long.
func NewWatch(db *DB, keepFor time.Duration) *Watch {
	return newWatch(db, min(max(keepFor, shortestLife), longestLife), everything)
}

func newWatch(db *DB, life time.Duration, of subject) *Watch {
	w := &Watch{db: db, life: life}
	w.counting = &latest[health.Report]{read: w.judgeCounting}
	if of.isUnstored() {
		return w
	}
	for _, c := range checks {
		find := func(ctx context.Context) ([]health.Problem, error) { return c.find(db, ctx, of) }
		w.findings = append(w.findings, &finding{read: find, restFactor: checkRestFactor})
	}
	return w
}

// Counting says how the counting stands now, and leaves out the checks.
func (w *Watch) Counting(ctx context.Context) (health.Report, error) { return w.counting.fresh(ctx) }

// Review is Counting with every problem.
func (w *Watch) Review(ctx context.Context) (health.Report, error) {
	w.renewFindings(0)
	report, err := w.Counting(ctx)
	if err != nil {
		return report, err
	}
	if !w.Patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, health.Hanging)
		defer cancel()
	}
	report.Problems = slices.Concat(report.Problems, w.found(func(f *finding) ([]health.Problem, error) { return f.await(ctx, 0) }))
	return report, nil
}

// Problems are at most a few seconds old. While requests keep coming, the next are read beside them, and none waits.
func (w *Watch) Problems(ctx context.Context) []health.Problem {
	w.renew()
	ctx, cancel := context.WithTimeout(ctx, health.Hanging)
	defer cancel()
	return w.problems(ctx, func(f *finding) ([]health.Problem, error) { return f.await(ctx, w.usable()) })
}

// problemsOfLookup takes the checks' last findings, however old. It starts the next last of all, so that they slow nothing down.
func (w *Watch) problemsOfLookup(ctx context.Context) []health.Problem {
	defer w.renewFindings(w.life)
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	w.counting.renew(w.life)
	return w.problems(ctx, (*finding).last)
}

func (w *Watch) problems(ctx context.Context, take func(*finding) ([]health.Problem, error)) []health.Problem {
	report, err := w.counting.await(ctx, w.usable())
	if err != nil {
		return []health.Problem{unchecked("the counting", err)}
	}
	return slices.Concat(report.Problems, w.found(take))
}

// usable is the age up to which a reading is used while the next is under way.
func (w *Watch) usable() time.Duration { return w.life + health.Hanging }

func (w *Watch) renew() {
	w.counting.renew(w.life)
	w.renewFindings(w.life)
}

func (w *Watch) renewFindings(life time.Duration) {
	for _, f := range w.findings {
		f.renew(life)
	}
}

func (w *Watch) found(take func(*finding) ([]health.Problem, error)) (all []health.Problem) {
	for i, f := range w.findings {
		problems, err := take(f)
		if err != nil {
			problems = []health.Problem{unchecked(checks[i].about, err)}
		}
		all = append(all, problems...)
	}
	return all
}

// unchecked says that a check has failed, as its silence would pass for good news.
func unchecked(about string, err error) health.Problem {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("a server is slow to answer")
	}
	return health.Problem{Kind: "unchecked", Brief: "Health unknown", Text: fmt.Sprintf("cannot check %s: %v", about, err)}
}
