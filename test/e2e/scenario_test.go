package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// The scenario stores a little of everything, and asks every view and question about it.
// It makes a release's fixture, and it is what older servers are held to.

const scenarioPartitions = 2

// scenarioSettings has every key that users name themselves, so that loading it pins those too.
const scenarioSettings = `ignore:
  robots: {field: agent, equals: [bot], contains: [spider], prefix: [curl], suffix: [crawler], matches: "^wget"}
fields:
  agent: [context.agent, "header:agent"]
types:
  vote: [like]
metrics:
  readers: {kind: hll, types: [page_view], key: page, member: user, precision: 14, audit_sample: 1, audit_keys: [/p/0]}
  votes: {kind: zset, types: [vote], remove_types: [unlike], key: item, amount: count, optional: [count]}
  badges: {kind: bitmap, types: [check_in], key: place, member: user, optional: [place]}
  fans: {kind: set, types: [follow], remove_types: [unfollow], key: target, member: user}
  notes: {kind: list, types: [comment], key: item, member: id, author: user, text: text}
  unused: {enabled: false, kind: zset, types: [like]}
`

// The site archive has only days that the scenario seals, and the site redis only what it imports.
const (
	archiveMark = `"site":"archive"`
	lateRecord  = `{"type":"like",` + archiveMark + `,"ts":"2024-01-10","item":"late"}`
)

// fill plays the scenario, less its later part.
func (s *site) fill() {
	s.begin()
	s.sealTheArchive()
}

// begin plays what every release could. It returns the records, as it lets some of them expire.
func (s *site) begin() (log []logged) {
	events := recount.NewEvents(11, 4, 60, 5)
	sendEvents := func(n int) {
		records := make([]string, n)
		for i := range records {
			records[i] = string(events.Next())
		}
		s.send(records...)
	}
	s.configure(scenarioSettings)

	for user := range 6 {
		head := fmt.Sprintf(`{%s,"ts":"2024-01-%d","user":%d,"type":`, archiveMark, 10+user%2, user)
		s.send(head+`"page_view","page":"/old"}`, head+`"like","item":"old"}`, head+`"check_in"}`, head+`"scroll"}`)
	}
	sendEvents(600)
	s.send(`{"type":"like"}`, "not JSON")
	s.drain()

	s.send(slices.Repeat([]string{`{"type":"never read"}`}, 4)...)
	log = s.readOn(nil)
	s.expireIn(0, endsOf(log)[0])
	sendEvents(400)
	s.drain()

	r := s.redis()
	r.do("PFADD uv:/imported:20240227 1 2 3 ann")
	r.do("ZADD votes:20240227 7 imported 2 other")
	r.do("SETBIT badge:1001:202402 27 1")
	s.run("redis", "import", "readers", "uv:{key}:{day}", "--site=redis")
	s.run("redis", "import", "votes", "votes:{day}", "--site=redis")
	s.run("redis", "import", "badges", "badge:{member}:{month}", "--site=redis")
	s.run("redis", "export", "readers", "out:uv:{key}:{day}")
	s.run("redis", "export", "votes", "out:votes:{day}")
	s.run("redis", "export", "badges", "out:badge:{member}:{month}")
	return log
}

func (s *site) sealTheArchive() {
	s.seal("2024-02-01")
	s.send(lateRecord, `{"type":"scroll"}`)
	s.drain()
}

// keepFrom is the flag that makes a day the first whose state is kept.
func keepFrom(day string) string {
	first, _ := time.Parse(time.DateOnly, day)
	return fmt.Sprint("--retention.days=", int(time.Since(first).Hours()/24))
}

// seal applies retention to the days before one.
func (s *site) seal(before string) {
	s.t.Helper()
	s.run("rollup", keepFrom(before))
	s.drain()
	s.run("rollup", keepFrom(before))
}

var scenarioQuestions = []string{
	"uv", "uv --all-pages --site shop", "uv --page /p/0 --page /p/1", "uv --site archive", "uv-range --month 2024-02",
	"uv-range --metric readers --site redis --page /imported", "top -n 0", "top --site archive", "top --metric votes --site redis",
	"rank 1", "scores --min 1 --metric views", "error", "error --metric readers", "error --alarms", "attendance --all-places",
	"attendance --site archive", "calendar 1001 --metric badges --site redis", "calendar u-10 --month 2024-02",
	"full-attendance --from 2024-02-26 --to 2024-02-27", "full-attendance --day 2024-02-28 --count", "streaks -n 0", "streaks 14",
	"retention --after 1,2", "retention --metric attendance --active --after 1", "new-users", "members 0", "members 0 --count",
	"is-member 0 14", "online", "online 14", "intersect 0 1", "union 0 1 --count", "diff 0 1 --metric fans",
	"intersect --metric attendance 2024-02-26 2024-02-27", "union --metric attendance 2024-02-26@north 2024-02-27@south",
	"diff --metric visitors 2024-02-26 2024-02-27", "comments 0 -n 3", "comments 0 --metric notes -n 0",
	"breakdown --by day", "active", "top --metric visitors",
}

// scenarioViews returns what to select from. A view with parameters comes once for each set of them.
func scenarioViews() []string {
	views := strings.Fields(`uv_daily uv_error uv_accuracy likes_daily attendance_daily followers online_users comments dead_letters
		gaps metrics progress stored_days rollup_uv rollup_attendance rollup_top rollup_accuracy rollup_days revisions losses
		short_windows`)
	const days = "from = '2024-02-01', to = '2024-02-29'"
	const slice, windows = "site = '', " + days + ", by = ['week', 'key'], filter = []", "site = '', " + days + ", windows = [1, 3]"
	views = append(views, "uv_range(site = '', "+days+", pages = [])", "attendance_month(site = '', month = '2024-02-01')",
		"sites(from = '2024-01-01', to = '2024-02-29')", "daily_uv(quick = true)")
	views = append(views, callsFor(map[string][]string{
		"views likes votes": {"metric_days()", "metric_rollup()", "metric_scores()", "daily_scores(, quick = false)",
			"top_n(, site = '', " + days + ", n = 4)"},
		"visitors readers": {"metric_rollup()", "metric_uniques()", "metric_members()", "metric_error()", "metric_accuracy()",
			"daily_uniques(, quick = true)", "daily_error(, quick = false)", "daily_accuracy(, quick = true)",
			"metric_rollup_error()", "metric_rollup_accuracy()",
			"metric_uniques_range(, site = '', " + days + ", keys = ['/p/0', '/p/1'])"},
		"attendance badges": {"metric_rollup()", "metric_members()", "metric_month(, site = 'shop', key = 'north', month = '2024-02-01')",
			"daily_members(, quick = false)",
			"member_days(, site = '', key = '', member = '14')", "member_streaks(, site = 'shop', key = '', " + days + ", member = '')",
			"member_growth(, site = '', key = '', " + days + ")", "member_retention(, site = '', key = '', " + days + ", after = [1, 2])",
			"member_growth_since(, site = '', key = '', " + days + ", since = '2024-02-01')",
			"member_retention_since(, site = '', key = '', " + days + ", after = [1, 2], since = '2024-02-01')",
			"member_algebra(, site = '', op = 'difference', days = ['2024-02-26', '2024-02-27'], keys = ['', 'north'])"},
		"views":          {"breakdown_scores(, " + slice + ")", "overflows()", "breakdown_quantiles(, " + slice + ", at = [0.5])"},
		"visitors":       {"breakdown_uniques(, " + slice + ")", "active_uniques(, " + windows + ")", "days_without_ids()"},
		"attendance":     {"breakdown_members(, " + slice + ")", "active_members(, " + windows + ")", "days_without_sketches()"},
		"followers fans": {"set_members()", "set_algebra(, site = '', op = 'union', keys = ['1', '2'])"},
		"comments notes": {"list_items()", "list_page(, site = '', key = '0', after = '', n = 2)"},
	})...)
	slices.Sort(views)
	return views
}

// callsFor passes each of some metrics to each of their views.
func callsFor(byMetrics map[string][]string) (views []string) {
	for metrics, calls := range byMetrics {
		for metric := range strings.FieldsSeq(metrics) {
			for _, call := range calls {
				views = append(views, strings.Replace(call, "(", "(metric = '"+metric+"'", 1))
			}
		}
	}
	return views
}

// columns returns the name and the type of each column of a view.
func (s *site) columns(view string) [][]string {
	s.t.Helper()
	return testrig.Query(s.t, s.dsn, "DESCRIBE (SELECT * FROM "+view+")")
}

// inquiries lists the scenario's commands and queries.
func (s *site) inquiries() []string {
	commands := []string{"headcount dead-letters", "headcount dead-letters --summary", "headcount status"}
	return append(commands, s.inquiriesOf(scenarioQuestions, scenarioViews())...)
}

// inquiriesOf names the columns of each view, as a later release may add some.
func (s *site) inquiriesOf(questions, views []string) (all []string) {
	for _, question := range questions {
		all = append(all, "headcount query "+question)
	}
	for _, view := range views {
		var names []string
		for _, column := range s.columns(view) {
			names = append(names, column[0])
		}
		all = append(all, "SELECT "+strings.Join(names, ", ")+" FROM "+view)
	}
	return all
}

// inquire returns the lines that a command prints, or the sorted rows of a query.
func (s *site) inquire(inquiry string) []string {
	s.t.Helper()
	if question, ok := strings.CutPrefix(inquiry, "headcount query "); ok {
		return strings.Split(strings.TrimSpace(s.printed(strings.Fields(question)...)), "\n")
	}
	if command, ok := strings.CutPrefix(inquiry, "headcount "); ok {
		return strings.Split(strings.TrimSpace(s.run(append(strings.Fields(command), "--format=csv")...)), "\n")
	}
	lines := []string{}
	for _, row := range testrig.Query(s.t, s.dsn, inquiry) {
		lines = append(lines, strings.Join(row, "|"))
	}
	slices.Sort(lines)
	return lines
}

// inquireAll returns the answer to each inquiry.
func (s *site) inquireAll(inquiries []string) map[string][]string {
	s.t.Helper()
	answers := map[string][]string{}
	for _, inquiry := range inquiries {
		answers[inquiry] = s.inquire(inquiry)
	}
	return answers
}

// sameAnswers compares two sets of answers, once blur has taken out what may differ.
func (s *site) sameAnswers(got, want map[string][]string, blur func(string) string) {
	s.t.Helper()
	text := func(lines []string) string { return blur(strings.Join(lines, "\n")) }
	for inquiry, lines := range want {
		if text(got[inquiry]) != text(lines) {
			s.t.Errorf("%s\n got %.1500s\nwant %.1500s", inquiry, text(got[inquiry]), text(lines))
		}
	}
}
