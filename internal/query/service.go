package query

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/table"
)

// docs/api.md states these.
const (
	// However many ask, they must leave ClickHouse room for the flushes. Each sort of work has its own turns, so none starves another.
	questionsAtOnce = 4
	rankingsAtOnce  = 2
	lookupsAtOnce   = 4

	questionsWaiting = 200
	lookupsWaiting   = 1000 // of each question

	timeout = time.Minute
)

// ErrBusy says that too many requests are waiting.
var ErrBusy = errors.New("too many requests are waiting; try again in a second")

var errTimeout = fmt.Errorf("ClickHouse has not answered within %v", timeout)

// Service answers many people at once, in bounded time and memory. It shares queries among them, and keeps what they often ask.
type Service struct {
	Health *Watch

	db      *DB
	kept    *keeper
	version atomic.Uint64 // of the registry, as last seen

	questionTurns, rankingTurns *semaphore.Weighted
	questionPlaces              *semaphore.Weighted
	lookupPlaces                map[*Question]*semaphore.Weighted

	calendars   *gatherer[string, []calendar.Day]
	memberships *gatherer[membership, bool]
	ranks       *gatherer[string, standing]
}

// NewService keeps answers for so long, and in about so many bytes.
func NewService(db *DB, keepFor time.Duration, bytes int) *Service {
	lookupTurns, rankingTurns := semaphore.NewWeighted(lookupsAtOnce), semaphore.NewWeighted(rankingsAtOnce)
	s := &Service{
		Health: NewWatch(db, keepFor), db: db, kept: newKeeper(keepFor, bytes),
		questionTurns: semaphore.NewWeighted(questionsAtOnce), rankingTurns: rankingTurns,
		questionPlaces: semaphore.NewWeighted(questionsWaiting), lookupPlaces: map[*Question]*semaphore.Weighted{},
		calendars:   newGatherer[string, []calendar.Day](lookupTurns),
		memberships: newGatherer[membership, bool](lookupTurns),
		ranks:       newGatherer[string, standing](rankingTurns),
	}
	for _, q := range All {
		if q.lookup.answer != nil {
			s.lookupPlaces[q] = semaphore.NewWeighted(lookupsWaiting)
		}
	}
	return s
}

// Ask returns the page that a cursor names, or the first. Others may have the same page, so leave it unchanged.
func (s *Service) Ask(ctx context.Context, q *Question, r Request, cursor string) (page *Page, err error) {
	at, err := parseBookmark(cursor)
	if err != nil {
		return nil, err
	}
	if _, isLookup := r.Given[q.lookup.param]; isLookup {
		return inPlace(ctx, s.lookupPlaces[q], func(ctx context.Context) (*Page, error) {
			return inOneVersion(func() (*Page, error) { return s.lookUp(ctx, q, r, at) })
		})
	}
	answer := func(ctx context.Context) (*Page, error) {
		return inTurn(ctx, s.questionTurns, func(ctx context.Context) (*Page, error) {
			return inOneVersion(func() (*Page, error) { return s.answer(ctx, q, r, at) })
		})
	}
	// Whoever has just followed someone, or written a comment, expects to see that.
	if q.Days == NoDays || q.IDs == ReadableIDs {
		return inPlace(ctx, s.questionPlaces, answer)
	}
	name := fmt.Sprintf("page %s %#v %#v %t %s", q.Name, r.Given, r.Days, r.NoHints, cursor)
	if page, found := peek[*Page](s.kept, name); found {
		return page, nil
	}
	return inPlace(ctx, s.questionPlaces, func(ctx context.Context) (*Page, error) { return keep(ctx, s.kept, name, answer) })
}

func (s *Service) answer(ctx context.Context, q *Question, r Request, at bookmark) (*Page, error) {
	a, out := s.newAsked(q, r, at)
	if err := s.confirm(ctx, a.version); err != nil {
		return nil, err
	}
	if err := a.check(ctx); err != nil {
		return nil, err
	}
	a.resume(out)
	return out.finish(a.answer(ctx, out))
}

func (s *Service) newAsked(q *Question, r Request, at bookmark) (*asked, *pager) {
	out := &pager{at: at, skip: at.rows}
	r.Log = out.page.log()
	a := s.db.newAsked(q, r)
	out.asked = a
	a.service, a.version, a.health = s, s.version.Load(), s.Health
	return a, out
}

// InTurn runs other slow work as if it were a question.
func (s *Service) InTurn(ctx context.Context, work func(context.Context) (table.Table, error)) (table.Table, error) {
	return inPlace(ctx, s.questionPlaces, func(ctx context.Context) (table.Table, error) { return inTurn(ctx, s.questionTurns, work) })
}

// inPlace refuses at once if no place is free, and else gives the work its time.
func inPlace[T any](ctx context.Context, places *semaphore.Weighted, work func(context.Context) (T, error)) (none T, _ error) {
	if !places.TryAcquire(1) {
		return none, ErrBusy
	}
	defer places.Release(1)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = errTimeout
	}
	return result, err
}

func inTurn[T any](ctx context.Context, turns *semaphore.Weighted, work func(context.Context) (T, error)) (none T, _ error) {
	if err := turns.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer turns.Release(1)
	return work(ctx)
}

// forAll makes work go on when the request that began it leaves, as others wait for it too.
func forAll[T any](work func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return work(ctx)
	}
}
