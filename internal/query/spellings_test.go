package query_test

import (
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

const (
	lower    = "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c"
	capitals = "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	mixed    = "3F2b8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	byTown   = "metrics: {attendance: {by: [town]}, views: {by: [town]}}"
)

// names is how one sender spells them.
type names struct{ site, uuid, number, name, key, town string }

var (
	tidy   = names{"shop", lower, "8", "zoé", "café", "köln"}
	asSent = names{"shop ", capitals, "        8", "zoe\u0301", "cafe\u0301", " ko\u0308ln"}
)

// send gives each user an event of every type on some days of March. Two other users have ids that are nearly theirs.
func (n names) send(s *inprocess.Site, days ...int) {
	var events []string
	for _, day := range days {
		for i, user := range []string{n.uuid, n.number, n.name, "08", "ZOÉ"}[:min(5, 7-day)] {
			for _, typ := range []string{"check_in", "page_view", "like", "follow", "online", "comment"} {
				events = append(events, fmt.Sprintf(`{"type":%q,"ts":"2024-03-0%d","site":%q,"user":%q,`+
					`"place":%[5]q,"page":%[5]q,"item":%[5]q,"target":%[5]q,"town":%q,"id":%d}`,
					typ, day, n.site, user, n.key, n.town, 10*day+i))
			}
		}
	}
	s.Send(events...)
}

type inquiry struct {
	question string
	given    query.Values
}

func (n names) inquiries() []inquiry {
	all := []inquiry{
		{"streaks", query.Values{}}, {"streaks", query.Values{"user": n.number, "metric": "visitors"}},
		{"attendance", query.Values{"place": n.key}}, {"top", query.Values{}}, {"top", query.Values{"metric": "attendance"}},
		{"rank", query.Values{"item": n.key}}, {"new-users", query.Values{}}, {"retention", query.Values{"after": []int{1, 2}}},
		{"active", query.Values{"metric": "attendance"}},
		{"breakdown", query.Values{"by": query.List{"town", "key"}, "filter": []string{"key=" + n.key}}},
		{"breakdown", query.Values{"metric": "attendance", "filter": []string{"town=" + n.town}}},
		{"intersect", query.Values{"metric": "attendance", "key": []string{"2024-03-02@" + n.key, "2024-03-03@" + n.key}}},
		{"members", query.Values{"key": n.key}}, {"union", query.Values{"key": []string{n.key}}}, {"comments", query.Values{"item": n.key}},
		{"is-member", query.Values{"key": n.key, "user": n.uuid}}, {"online", query.Values{"user": n.number}},
	}
	for _, user := range []string{n.uuid, n.number, n.name} {
		all = append(all, inquiry{"calendar", query.Values{"user": user, "place": n.key}}, inquiry{"streaks", query.Values{"user": user}})
	}
	for _, each := range all {
		each.given["site"] = n.site
	}
	return all
}

type rows struct{ table.Table }

func (*rows) Close() error { return nil }

// asker asks as the command does and as the API does, which must agree.
func asker(s *inprocess.Site) func(inquiry) string {
	cfg := s.Config()
	db, err := query.Open(cfg.ClickHouse)
	s.Must(err)
	s.T.Cleanup(func() { _ = db.Close() })
	service := query.NewService(db, time.Minute, 1<<20)
	return func(in inquiry) string {
		q := query.All[slices.IndexFunc(query.All, func(q *query.Question) bool { return q.Name == in.question })]
		r := query.Request{Given: in.given, Config: cfg, Log: slog.New(slog.DiscardHandler)}
		if q.Days != query.NoDays {
			r.Days = calendar.Choice{From: "2024-03-01", To: "2024-03-04"}
		}
		page, err := service.Ask(s.T.Context(), q, r, "")
		s.Must(err)
		if isLookup := slices.Contains([]string{"calendar", "rank", "is-member", "online"}, q.Name); isLookup {
			var out rows
			s.Must(db.AnswerAndWarn(s.T.Context(), q, r, &out))
			if fmt.Sprint(out.Rows) != fmt.Sprint(page.Rows) {
				s.T.Errorf("%+q: the command says %v, and the API %v", in, out.Rows, page.Rows)
			}
		}
		return fmt.Sprint(page.Rows)
	}
}

func TestAnUpdatedMetricAnswersAsIfItsNamesHadAlwaysBeenTidy(t *testing.T) {
	fresh, updated := inprocess.New(t).WithFile(byTown), inprocess.New(t).WithFile(byTown).DefineAsReleased()
	tidy.send(fresh, 1, 2, 3, 4)
	fresh.Drain()
	asSent.send(updated, 1, 2)
	updated.Drain()
	updated.Expire(2 * 5 * 6)
	asSent.send(updated, 3, 4)
	updated.Update("2024-03-03")

	askFresh, askUpdated := asker(fresh), asker(updated)
	for i, in := range tidy.inquiries() {
		want := askFresh(in)
		if want == "[]" || strings.Contains(want, "false") {
			t.Errorf("%+q finds too little to compare: %s", in, want)
		}
		untidy := asSent.inquiries()[i]
		for where, got := range map[string]string{
			"fresh, as sent": askFresh(untidy), "updated, tidy": askUpdated(in), "updated, as sent": askUpdated(untidy),
		} {
			if got != want {
				t.Errorf("%+q, %s:\n got %s\nwant %s", in, where, got, want)
			}
		}
	}
	got := askUpdated(inquiry{"uv", query.Values{"site": tidy.site, "page": []string{tidy.key}}})
	if want := "[[2024-03-01 cafe\u0301 5 5] [2024-03-02 cafe\u0301 5 5] [2024-03-03 café 4 4] [2024-03-04 café 3 3]]"; got != want {
		t.Errorf("a page's days: %s", got)
	}
}

func TestASpellingThatNoUpdateSawIsFound(t *testing.T) {
	s := inprocess.New(t).DefineAsReleased()
	checkIn := func(user string, day int) {
		s.Send(fmt.Sprintf(`{"type":"check_in","user":%q,"ts":"2024-03-0%d"}`, user, day))
	}
	daysOf := func(user string) string {
		answer := asker(s)(inquiry{"calendar", query.Values{"user": user}})
		inSQL := s.Ask("SELECT count() FROM member_days(metric = 'attendance', site = '', key = '', member = '" + user + "')")
		return fmt.Sprint(strings.Count(answer, "true"), " ", inSQL)
	}
	check := func(when string, want map[string]string) {
		t.Helper()
		for user, days := range want {
			if got := daysOf(user); got != days {
				t.Errorf("%s, the days of %q are %s", when, user, got)
			}
		}
	}
	checkIn(capitals, 1)
	checkIn(lower, 2)
	checkIn(lower, 3)
	s.Drain()
	check("before the update", map[string]string{capitals: "1 [[1]]", lower: "2 [[2]]"})

	s.Update("2024-03-03")
	s.Expect("SELECT untidy FROM revisions WHERE metric = 'attendance' AND respelled", "[[[]]]") // so a lookup needs no search
	check("after the update", map[string]string{capitals: "3 [[3]]", lower: "3 [[3]]", mixed: "3 [[3]]"})

	checkIn(" 8", 2)
	checkIn("8", 3)
	s.Drain()
	check("after a late event", map[string]string{" 8": "2 [[2]]"})
}

func TestAPageIsFoundWhileOnlySomeMetricsAreUpdated(t *testing.T) {
	s := inprocess.New(t).WithFile("metrics: {readers: {kind: hll, types: [page_view], key: page, member: user}}").DefineAsReleased()
	asSent.send(s, 1, 2)
	s.Drain()
	_, err := update.Updater(s.Planner()).Update(t.Context(), update.Options{Names: []string{"views"}, From: "2024-03-02"})
	s.Must(err)
	s.Drain()
	for _, name := range []string{"visitors", "readers"} {
		got := asker(s)(inquiry{"uv", query.Values{"metric": name, "site": asSent.site, "page": []string{asSent.key}}})
		if !regexp.MustCompile(`\[2024-03-02 ` + asSent.key + ` \S+ 5\]`).MatchString(got) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
