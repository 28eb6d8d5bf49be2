package e2e

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/headcount/headcount/test/testrig/recount"
)

// view sends a page view by each of some users, and returns their ids.
func (s *site) view(day string, from, to int) (users []string) {
	var events []string
	for user := from; user < to; user++ {
		users = append(users, strconv.Itoa(user))
		events = append(events, fmt.Sprintf(`{"type":"page_view","ts":%q,"page":"/","user":%d}`, day, user))
	}
	s.send(events...)
	return users
}

func near(t *testing.T, estimate string, exact float64) {
	t.Helper()
	if n, _ := strconv.ParseFloat(estimate, 64); math.Abs(n/exact-1) > 0.015 {
		t.Errorf("%v visitors are estimated as %s", exact, estimate)
	}
}

func TestAnUpdateChangesTheEstimatorAndKeepsTheHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	first := s.view("2024-03-01", 0, 5000)
	s.drain("--hll.estimator=redis")
	second := s.view("2024-03-02", 2500, 10_000)
	s.drain() // with no estimator named, the stored one goes on
	days := func(secondDay uint64) []string {
		return []string{fmt.Sprint("2024-03-01|5000|", recount.Sketch(first).Count()), fmt.Sprint("2024-03-02|7500|", secondDay)}
	}
	s.says("uv", days(recount.Sketch(second).Count())...)
	s.says("uv-range", fmt.Sprint(recount.Sketch(slices.Concat(first, second)).Count()))

	const change = `hll.estimator was "redis" and is now "likelihood"`
	s.refused(append([]string{"--hll.estimator=Likelihood"}, drain...), change, "metric update visitors")
	contains(t, s.run("metric", "update", "--from=2024-03-02"), change)
	s.drain()
	union := s.cell("SELECT uv FROM uv_range(site = '', from = '2024-03-01', to = '2024-03-02', pages = [])")
	near(t, union, 10_000)
	for _, step := range []func(){func() {}, func() { s.seal("2024-04-01") }} {
		step()
		s.says("uv", days(recount.Sketch(second).Estimate())...)
		s.says("uv-range", union)
		s.want("SELECT estimator, alarm FROM daily_error(metric = 'visitors', quick = false) WHERE key = ''",
			"redis|false", "likelihood|false")
	}
}

func TestAnImportMergesWithTheEventsOfItsDay(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	r := s.redis()
	r.visit("uv:20240301", 0, 30_000)
	s.run("redis", "import", "visitors", "uv:{day}")
	s.want("SELECT uv FROM uv_daily", r.one("PFCOUNT uv:20240301"))
	s.view("2024-03-01", 25_000, 35_000)
	s.drain()
	near(t, s.cell("SELECT uv FROM uv_daily WHERE page = ''"), 35_000)
}

func TestAnExportHasTheRegistersOfPFADD(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.configure(`metrics:
  finest: {kind: hll, types: [page_view], member: user, precision: 18}
  finer: {kind: hll, types: [page_view], member: user, precision: 15, estimator: redis}`)
	r := s.redis()
	for day, users := range map[string]int{"20240301": 300, "20240302": 20_000} {
		s.view(day[:4]+"-"+day[4:6]+"-"+day[6:], 0, users)
		r.visit("added:"+day, 0, users)
	}
	s.drain()
	const header = 16
	for _, metric := range []string{"visitors", "finest", "finer"} {
		s.run("redis", "export", metric, metric+":{day}")
		if !slices.Equal(r.do("PFDEBUG GETREG %s:20240301", metric), r.do("PFDEBUG GETREG added:20240301")) {
			t.Errorf("%s: the registers of a small day differ", metric)
		}
		if r.Get(t.Context(), metric+":20240302").Val()[header:] != r.Get(t.Context(), "added:20240302").Val()[header:] {
			t.Errorf("%s: the bytes of a large day differ", metric)
		}
	}
}
