package update_test

import (
	"testing"

	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const countScores = "SELECT count() FROM scores"

// scored has one row in scores for each of views and likes. Its deletions are done when they return.
func scored(t *testing.T) *inprocess.Site {
	s := inprocess.On(t, inprocess.New(t).DSN+"?mutations_sync=1").DefineDefaults()
	s.Score("views", inprocess.Feb1, "a", 1)
	s.Score("likes", inprocess.Feb1, "a", 1)
	return s
}

func TestRowsThatGoOutOfViewDuringADelayGetAWholeOne(t *testing.T) {
	s := scored(t)
	s.During(func() { s.Define("views", "") }, func() { s.Expect(countScores, "[[2]]") })
	s.Must(update.Purge(t.Context(), s.DB, s.Log)) // which has nothing to wait for
	s.Define("likes", "")
	s.Must(update.Purge(t.Context(), s.DB, s.Log))
	s.Expect(countScores, "[[0]]")
}

func TestAPurgeSparesRowsThatARestoreBringsBackIntoView(t *testing.T) {
	s := scored(t)
	undrop := func() { s.Lose("registry", "kind = 'metric' AND body = ''") }
	s.During(undrop, func() {})
	s.Define("likes", "")
	s.Must(update.Purge(t.Context(), s.DB, s.Log))
	s.Expect(countScores, "[[2]]")
}
