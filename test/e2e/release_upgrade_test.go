package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// site brings back the release's database and its topic, before any migration.
func (f fixture) site() *site { return f.load(bareSite(f.t, scenarioPartitions), "CREATE ") }

// load makes those of the release's tables and views whose statements start with a prefix, and fills the tables.
func (f fixture) load(s *site, prefix string) *site {
	s.configure(string(f.read("settings.yaml")))
	if f.hasTheLaterPart() {
		s.set("schema_registry.url", "http://"+closedAddr(f.t)) // the stored schemas must do
	}
	s.sendAsLogged(f.log())
	testrig.Exec(f.t, s.beside("default"), "CREATE DATABASE "+s.database())
	for _, statement := range f.readLines("schema.sql.gz") {
		if strings.HasPrefix(statement, prefix) {
			s.post(strings.ReplaceAll(statement, databaseMark, s.database()), nil)
		}
	}
	// The broker picks a topic's id, so today's takes the place of the recorded one. Both have one length.
	topics, err := s.admin().ListTopics(f.t.Context(), "events")
	noError(f.t, err)
	id := topics["events"].ID
	recorded := regexp.MustCompile(`"topic_id":"(.{22})"`).FindSubmatch(f.read("tables/registry.native.gz"))[1]
	for _, table := range f.list("tables", ".native.gz") {
		rows := bytes.ReplaceAll(f.read("tables/"+table+".native.gz"), recorded, base64.RawURLEncoding.AppendEncode(nil, id[:]))
		s.post("INSERT INTO "+table+" FORMAT Native", rows)
	}
	return s
}

func (f fixture) hasTheLaterPart() bool { return f.has("tables/erasures.native.gz") }

func (f fixture) answers() (released map[string][]string) {
	noError(f.t, json.Unmarshal(f.read("answers.json.gz"), &released))
	for _, lines := range released {
		for i, line := range lines {
			lines[i] = changedAnswers.Replace(line)
		}
	}
	return released
}

// changedAnswers has the answers that differ on purpose. After an update from a later day, 0.2.0 tallied only the newest revision's events.
// Its checkpoints have no tallies by day, so today's are estimates: views has 505 events. It also printed site_timezones whole.
var changedAnswers = func() *strings.Replacer {
	pairs := []string{`site_timezones was unset and is now {""club"":""Asia/Shanghai""}`, `site_timezones adds ""club"" in Asia/Shanghai`}
	for _, t := range []struct {
		metrics       string
		was, is, read int
	}{
		{"attendance badges", 6, 108, 1093}, {"likes votes", 6, 298, 1093},
		{"views visitors readers", 6, 499, 1093}, {"revenue", 9, 32, 780},
	} {
		const readBefore, rejected = 780, 3
		for metric := range strings.FieldsSeq(t.metrics) {
			inStatus := func(counted, read int) string {
				return fmt.Sprintf("%s,events,2,0,%d,%d,%d,", metric, read, counted, read-counted-rejected)
			}
			inProgress := func(counted, read int) string {
				return fmt.Sprintf("%s|%d|%d|", metric, counted, read-counted-rejected)
			}
			pairs = append(pairs, inStatus(t.was, readBefore), inStatus(t.is, t.read))
			pairs = append(pairs, inProgress(t.was, readBefore), inProgress(t.is, t.read))
		}
	}
	return strings.NewReplacer(pairs...)
}()

var longFraction = regexp.MustCompile(`(\.\d{9})\d+`)

// roughly drops the digits that depend on the order in which ClickHouse adds floats up, and the bytes that JSON cannot hold.
func roughly(text string) string { return longFraction.ReplaceAllString(string([]rune(text)), "$1") }

func (s *site) stillAnswers(released map[string][]string) {
	s.t.Helper()
	if len(released) == 0 {
		s.t.Error("there is no answer to compare")
	}
	s.sameAnswers(s.inquireAll(slices.Collect(maps.Keys(released))), released, roughly)
}

// A released database has a little of everything, so this also shows that the least grants do for an upgrade and for each question.
func TestLongReleasedDatabaseOpensWhole(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		server, s := startWithGrants(t, stack.ClickHouseOptions{}, "grants.sql"), bareSite(t, scenarioPartitions)
		s.dsn = "http://" + server.HTTP + "/headcount"
		s = f.load(s, "CREATE ").at(server, "headcount")
		released := f.answers()
		rows := map[string]string{}
		for _, table := range s.tables() {
			rows[table] = s.cell("SELECT count() FROM " + table + " FINAL")
		}
		hasEveryRow := func() {
			for table, before := range rows {
				s.want(fmt.Sprintf("SELECT count() >= %s FROM %s FINAL", before, table), "1")
			}
		}

		s.as("headcount_migrator").run("migrate")
		hasEveryRow()
		reader := s.as("headcount_reader")
		reader.dsn = s.dsnOf("headcount_reader")
		reader.stillAnswers(released)
		reader.inBatch(func() { reader.serveScenario(*reader.batch) })

		s.as("headcount_migrator").refused([]string{"migrate", "--repartition"}, "docs/grants.md")
		reader.run("metric", "list")
		s.as("headcount_restore").run("migrate", "--repartition")
		hasEveryRow()

		log := f.log()
		// A worker that ignored the checkpoints, or the stored ids of events, would now lose what came before.
		for partition, end := range endsOf(log) {
			s.expireIn(partition, end)
		}
		var inMarch []string
		if f.hasTheLaterPart() {
			s.countsPurchasesOn(log, released)
			inMarch = visitsInMarch(3, 9)
		}
		s.countsOn(log, inMarch)
		s.inBatch(func() { s.stillAnswers(only(released, regexp.MustCompile(`--site (archive|redis)`))) })
	})
}

// countsOn adds events to the scenario's days, and holds the figures against a recount of the whole log.
func (s *site) countsOn(log []logged, more []string) {
	want := recount.New()
	for _, record := range log {
		if !strings.Contains(record.Text, archiveMark) {
			want.Add(asSent(record.Text))
		}
	}
	// The recount knows nothing of retention or purchases. The stored letters were held against the release's answers.
	var err error
	want.Rejected, err = strconv.Atoi(s.cell("SELECT count() FROM dead_letters"))
	noError(s.t, err)

	events := recount.NewEvents(12, 6, 90, 8)
	for range 3000 {
		more = append(more, string(events.Next()))
	}
	for _, event := range more {
		want.Add(asSent(event))
	}
	s.send(more...)
	s.drain()
	s.run("rollup")
	want.Check(s.t, s.dsn)

	for _, pair := range [][2]string{
		{"metric_scores(metric = 'votes') WHERE site != 'redis'", "metric_scores(metric = 'likes')"},
		{"metric_uniques(metric = 'readers') WHERE site != 'redis'", "metric_uniques(metric = 'visitors')"},
		{"metric_members(metric = 'badges') WHERE site != 'redis'", "metric_members(metric = 'attendance')"},
		{"set_members(metric = 'fans')", "set_members(metric = 'followers')"},
		{"list_items(metric = 'notes')", "list_items(metric = 'comments')"},
		{"(SELECT site, day, page, pv, uv FROM rollup_uv) WHERE site != 'archive'", "uv_daily"},
	} {
		recount.Same(s.t, s.dsn, testrig.Query(s.t, s.dsn, "SELECT * FROM "+pair[1]), "SELECT * FROM "+pair[0])
	}
}

// asSent has a recount keep the letter case of a record's UUID, as a released metric does. It knows none that has an escape.
func asSent(record string) []byte { return []byte(strings.ReplaceAll(record, "-4000-", `\u002d4000-`)) }

// countsPurchasesOn sends the stored purchases again, which are repeats, and then new ones.
func (s *site) countsPurchasesOn(log []logged, released map[string][]string) {
	s.sendAsLogged(slices.DeleteFunc(slices.Clone(log), func(record logged) bool {
		return !strings.Contains(record.Text, `"event_id"`) || record.Headers != nil
	}))
	s.drain()
	s.stillAnswers(only(released, regexp.MustCompile(`^SELECT .* FROM breakdown_.*'club'`)))

	s.send(purchase("new-1", "2024-02-27", "ann", 0), purchase("new-2", "2024-02-28", "ann", 0),
		purchase("new-3", "2024-02-28", returningUser, 0), purchase("new-4", returnDay, returningUser, 0))
	s.drain()
	const ofBoth = "WHERE site = 'club' AND key IN ('ann', '" + returningUser + "')"
	s.want("SELECT day, key, score FROM metric_scores(metric = 'spenders') "+ofBoth,
		"2024-02-27|ann|300", "2024-02-28|ann|300", "2024-02-28|"+returningUser+"|150", returnDay+"|"+returningUser+"|300")
	// That cell had three purchases, of 1.50, 4.50 and 7.50. Those of erased users stay in it.
	const cell = "site = 'club', from = '2024-02-27', to = '2024-02-28', by = ['time'], filter = ['country=DE']"
	const times = " WHERE labels[1] LIKE '%02:00%'"
	s.want("SELECT score FROM breakdown_scores(metric = 'revenue', "+cell+")"+times, "1500", "1650")
	s.want("SELECT count FROM breakdown_quantiles(metric = 'prices', "+cell+", at = [0.5])"+times, "4", "5")
}

// only returns the answers to the inquiries that match.
func only(answers map[string][]string, pattern *regexp.Regexp) map[string][]string {
	some := maps.Clone(answers)
	maps.DeleteFunc(some, func(inquiry string, _ []string) bool { return !pattern.MatchString(inquiry) })
	return some
}
