package e2e

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
	"github.com/headcount/headcount/test/testrig/older"
	"github.com/headcount/headcount/test/testrig/sketches"
)

var olderServers = flag.Bool("older", false, "test on older releases of ClickHouse too; pip fetches them once (320 MB)")

var clockTime = regexp.MustCompile(`20(2[6-9]|[3-9]\d)-\d\d-\d\d[ T][\d:.]+Z?`)

// timeless also hides when a row was written. The scenario's own times are in 2024.
func timeless(text string) string { return clockTime.ReplaceAllString(roughly(text), "now") }

// tour adds to the scenario what it leaves out of a run, and returns every answer.
func (s *site) tour() map[string][]string {
	s.fill()
	inquiries := append(s.inquiriesOf(scenarioQuestions, nil), "headcount status")
	for _, view := range scenarioViews() {
		inquiries = append(inquiries, "SELECT * FROM "+view)
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	ofTheStory := func(page string) bool { return filepath.Base(page) == "breakdowns.md" } // which asks the same views
	for _, page := range slices.DeleteFunc(pages, ofTheStory) {
		for _, block := range fenced.FindAllStringSubmatch(read(s.t, strings.TrimPrefix(page, "../../")), -1) {
			if block[1] == "sql" && strings.HasPrefix(block[2], "SELECT") {
				inquiries = append(inquiries, strings.NewReplacer("2024-03-04", "2024-02-26", "2024-03-01", "2024-02-01").Replace(block[2]))
			}
		}
	}
	var answers map[string][]string
	s.inBatch(func() {
		answers = s.inquireAll(inquiries)
		s.serveScenario(*s.batch)
	})
	// Those written in one second may come in any order, so they are not compared.
	s.run("dead-letters")
	s.run("dead-letters", "--summary")

	s.run("metric", "drop", "fans")
	s.refused([]string{"metric", "rebuild", "badges"}, "--force")
	s.run("metric", "rebuild", "votes", "--force")
	s.drain("--http.addr=off")
	s.run("migrate")
	answers["rebuilt"] = s.inquire("SELECT * FROM metric_scores(metric = 'votes')")
	s.checkInManyTwice()
	maps.Copy(answers, s.changeAndErase())
	answers["routes"] = s.routeNames()
	return answers
}

// changeAndErase returns what is left after an update, an erasure, and retention for one metric.
func (s *site) changeAndErase() map[string][]string {
	s.send(slices.Concat(liveAs(forgotten[0]), liveAs(forgotten[2]), liveAs(forgotten[4]))...)
	s.configure(scenarioSettings + "  visitors: {retention_days: 1}\n  posters: {kind: zset, types: [comment], key: user}\n")
	s.run("metric", "update", "attendance", "likes", "followers", "--from=2024-02-28", "--force")
	s.drain()
	s.run("rollup", "--to=today")
	s.run("erase", forgotten[0], forgotten[2], forgotten[4], "ann 2900")
	s.want("SELECT users FROM attendance_daily WHERE site = 'many'", "5999")
	if found := s.traces(); found != nil {
		s.t.Errorf("after the erasure: %q", found)
	}
	for range 2 {
		s.run("rollup", "--dead_letters.days=1")
		s.drain()
	}
	answers := s.inquireAll([]string{"headcount metric list", "headcount query uv", "headcount query error --metric readers",
		"SELECT * FROM rollup_attendance", "SELECT * FROM rollup_top", "SELECT metric, detail_from > '2025-01-01' FROM metrics"})
	answers["exported"] = []string{fmt.Sprint(strings.Count(s.run("dead-letters", "export"), "\n"))}
	return answers
}

// checkInManyTwice puts some users into sorted packs and into one that is not, so the server must find their buckets.
func (s *site) checkInManyTwice() {
	const uuid = "%08x-aaaa-4000-8000-000000000000"
	var records []string
	for i := range 3000 {
		const head = `{"type":"check_in","site":"many","ts":"2024-02-29","user":`
		records = append(records, fmt.Sprintf(head+`"`+uuid+`"}`, i), fmt.Sprintf(head+`"ann %d"}`, i))
	}
	for _, some := range [][]string{records, records[:500]} {
		s.send(some...)
		s.drain("--http.addr=off")
	}
	s.want("SELECT users FROM attendance_daily WHERE site = 'many'", "6000")
	packed := fmt.Sprintf(uuid, 2900)
	s.want("SELECT day FROM member_days(metric = 'attendance', site = 'many', key = '', member = '"+packed+"')", "2024-02-29")
}

func TestOlderServersGiveTheSameAnswers(t *testing.T) {
	if !*olderServers {
		t.Skip("it runs only with -older")
	}
	t.Parallel()
	want := newSite(t, scenarioPartitions).tour()
	for release := range older.Releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			server := older.Start(t, release)
			on := func(database string, partitions int) *site {
				s := &site{t: t, dsn: server.DSN(database)}
				s.use(testrig.Kafka(t, partitions))
				s.set("clickhouse.dsn", s.dsn)
				s.set("http.addr", "off")
				s.set("rollup.schedule", "off")
				s.deleteAtOnce()
				return s
			}
			// The recorded views are as a newer server spelt them, and the migration replaces them anyway.
			for _, name := range []string{"schema3", "schema9"} {
				released := fixture{t, filepath.Join(releasesDir, name)}
				upgraded := released.load(on(name, scenarioPartitions), "CREATE TABLE")
				upgraded.run("migrate", fmt.Sprint("--repartition=", name == "schema9"))
				upgraded.stillAnswers(only(released.answers(), ofTheState)) // the tour asks the rest
			}

			estimates := inprocess.On(t, server.DSN("estimates")).Migrate()
			sketches.CheckAgainstGo(estimates)
			sketches.CheckMixedAgainstGo(estimates)
			sketches.CheckMixedUnions(estimates)
			on("repeats", 1).catchRepeats()
			on("schemas", 1).keepSchemas()
			s := on("headcount", scenarioPartitions)
			s.sameAnswers(s.tour(), want, timeless)
			on("cells", scenarioPartitions).newStory(1000).tell()
			// A worker tries again after a failure, which could hide one.
			for _, failure := range server.Failures() {
				if !strings.Contains(failure, "UNKNOWN_DATABASE") { // the first look, before the migration
					t.Error(failure)
				}
			}
		})
	}
}
