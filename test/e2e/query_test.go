package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// inBatch has one server answer all the questions that a function asks, so nothing may change the figures meanwhile.
// Each command would check the database's health anew, which costs ClickHouse more than most answers do.
func (s *site) inBatch(ask func()) {
	s.t.Helper()
	a, server := s.startAPI("--flush.interval=1h")
	s.batch = &a
	ask()
	s.batch = nil
	server.stop()
}

// printed returns what `headcount query` prints as CSV.
func (s *site) printed(args ...string) string {
	s.t.Helper()
	args = slices.Concat(args, []string{"--format=csv"})
	if s.batch == nil || isLookup(args[0]) {
		return s.run(slices.Concat([]string{"query"}, args)...)
	}
	r := s.batch.get(asPath(args))
	if r.status != http.StatusOK || r.header.Get("Link") != "" {
		s.t.Fatalf("query %q: want one page, got %d %.300s", args, r.status, r.body)
	}
	return r.body
}

// isLookup reports whether a question's command has other SQL than its route.
func isLookup(question string) bool {
	return slices.Contains([]string{"calendar", "is-member", "online", "rank"}, question)
}

// ask returns the rows of `headcount query`.
func (s *site) ask(args ...string) [][]string {
	s.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.printed(args...))).ReadAll()
	if err != nil {
		s.t.Fatal(err)
	}
	return rows[1:]
}

func (s *site) answers(want [][]string, args ...string) {
	s.t.Helper()
	if got := s.ask(args...); !slices.EqualFunc(got, want, slices.Equal) {
		s.t.Errorf("query %q\n got %.600s\nwant %.600s", args, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s *site) answersAll(all []recount.Answer) {
	s.t.Helper()
	s.inBatch(func() {
		for _, a := range all {
			s.answers(a.Rows, a.Args...)
		}
	})
}

// says is answers for lines of cells with | between them.
func (s *site) says(question string, rows ...string) {
	s.t.Helper()
	s.answers(cells(rows), strings.Fields(question)...)
}

func TestQueriesEqualARecount(t *testing.T) {
	t.Parallel()
	s, want := newSite(t, 3), recount.New()
	if *eventFiles == sampleFile {
		s.produce(recount.NewEvents(5, 40, 150, 30).Take(40_000, want))
		s.drain()
	} else {
		want = sendFiles(s)
	}
	answers, rows := want.Answers(), 0
	s.answersAll(answers)
	for _, a := range answers {
		rows += len(a.Rows)
	}
	t.Logf("%d answers, %d rows", len(answers), rows)
	s.run("rollup")
	want.CheckRollups(t, s.dsn, 100)
}

func TestQueriesTakeAwkwardTextAndRefuseMistakes(t *testing.T) {
	t.Parallel()
	s := bareSite(t, 1)
	s.refused([]string{"query", "uv"}, "headcount migrate")
	const odd = `a'b\"\\ {x:String} @site ?`
	s.send(`{"type":"page_view","ts":"2024-03-01","site":"`+odd+`","page":"`+odd+`","user":"`+odd+`"}`,
		`{"type":"check_in","ts":"2024-03-01","site":"`+odd+`","place":"`+odd+`","user":"`+odd+`"}`,
		`{"type":"check_in","ts":"2024-03-01","user":"007"}`, `{"type":"check_in","ts":"2024-03-02","user":7}`,
		`{"type":"like","ts":"2024-03-01","item":"a"}`, `{"type":"unlike","ts":"2024-03-01","item":"b"}`)
	s.drain()
	text := `a'b"\ {x:String} @site ?`
	s.answers([][]string{{"2024-03-01", text, "1", "1"}}, "uv", "--site", text, "--page", text)
	s.answers([][]string{{"1"}}, "uv-range", "--site", text, "--page", text)
	s.answers([][]string{{"2024-03-01", "true"}}, "calendar", text, "--site", text, "--place", text, "--day", "2024/3/1")
	s.answers([][]string{{text}}, "full-attendance", "--site", text, "--place", text, "--day", "20240301")
	s.says("calendar 007 --to 2024-03-02", "2024-03-01|true", "2024-03-02|false")
	s.says("streaks 7", "7|1|1|2024-03-02|2024-03-02|1")
	s.says("scores --max 0", "2|b|-1")
	s.says("rank c")
	contains(t, s.run("query", "calendar", "7"), "Mar 2024", " 2 ✓", "31")
	contains(t, s.run("query", "top", "--format", "json"), `{"rank": 1, "key": "a", "score": 1}`)
	for question, words := range map[string]string{
		"uv --from 03/04/2024":                 "year first",
		"uv --from 2024-03-02 --to 2024-03-01": "is after",
		"uv --day today --month 2024-03":       "only one",
		"rank a --metric visitors":             "likes, views",
		"full-attendance --workdays someday":   "mon-fri",
		"full-attendance --day 2024-03-02":     "no working day",
		"streaks --metric visitors --place /a": "not a stored bitmap",
		"retention --after 0":                  "from 1",
	} {
		s.refused(append([]string{"query"}, strings.Fields(question)...), words)
	}
}

// work leaves a worker running, and returns its URL.
func (s *site) work(args ...string) string {
	url := s.serve()
	s.start(append([]string{"run"}, args...)...).await("assigned")
	return url
}

func TestAnswersWithNoRowsNameTheirColumnsOverHTTP(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.drain()
	inquiries := []string{"headcount dead-letters", "headcount query top", "headcount query members 0", "headcount query error --alarms"}
	overHTTP := s.with(t, "clickhouse.dsn=http://"+testrig.ClickHouseHTTP(t)+"/"+s.database())
	s.sameAnswers(overHTTP.inquireAll(inquiries), s.inquireAll(inquiries), timeless)
}

func TestLongAlarmFiresOnlyOnADamagedSketch(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 2)
	s.set("audit.sample", "1")
	var values []string
	for i := range 300_000 {
		values = append(values, fmt.Sprintf(`{"type":"page_view","ts":"2024-03-01","user":%d,"page":"/%d"}`, i, i%100))
	}
	s.send(values...)
	s.drain()
	s.run("query", "error")
	s.want("SELECT audited, alarms, rms_error / expected_rms BETWEEN 0.75 AND 1.25, abs(share_within_bound - expected_share) < 0.12 "+
		"FROM uv_accuracy", "101|0|1|1")
	contains(t, awaitPage(t, s.work("--kafka.group=a")+"/metrics", `headcount_hll_alarms{day="latest",metric="visitors"} 0`),
		`headcount_hll_rms_error{day="latest",metric="visitors"} 0.00`)

	testrig.Exec(t, s.dsn, `INSERT INTO sketches (metric_id, day, site, key, precision, audited, codes)
		SELECT (SELECT metric_id FROM metrics WHERE metric = 'visitors'), '2024-03-01', '', '/7', 14, true,
			groupBitmapState(toUInt32(number)) FROM numbers(400)`)
	s.refused([]string{"query", "error", "--alarms"}, "alarm: 1 counts", "/7")
	s.run("query", "error", "--site", "elsewhere")
	awaitPage(t, s.work("--kafka.group=b")+"/metrics", `headcount_hll_alarms{day="latest",metric="visitors"} 1`)
	s.run("rollup")
	s.want("SELECT page, exact FROM rollup_uv WHERE alarm", "/7|3000")
	s.want("SELECT alarms FROM rollup_accuracy", "1")

	testrig.Exec(t, s.dsn, "TRUNCATE TABLE sketches")
	s.want("SELECT count(), max(approx) FROM uv_error WHERE alarm", "101|0")
	contains(t, s.run("rollup"), "No day") // what is left must not replace a whole rollup
}

func TestLongTodayIsInTheStoredZone(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for _, zone := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} { // one of them is never on UTC's day
		s := newSite(t, 1)
		s.send(`{"type":"like","item":"a","site":"shop"}`)
		s.drain("--timezone", zone)
		today := s.cell("SELECT toDate(now(), '" + zone + "')")
		s.run("rollup")
		got := fmt.Sprint(s.ask("top", "--site=shop", "--day=today"), s.cell("SELECT ended FROM rollup_days"))
		if got != "[[1 a 1]]false" && today == s.cell("SELECT day FROM likes_daily") &&
			today == s.cell("SELECT toDate(now(), '"+zone+"')") {
			t.Errorf("%s: %s", zone, got)
		}
		s.start("query", "top").await("others=[shop]")
	}
}
