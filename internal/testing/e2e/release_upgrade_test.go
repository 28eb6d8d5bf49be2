package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/testing/testrig"
	"github.com/headcount/headcount/internal/testing/testrig/recount"
)

// site brings back the release's database and its topic, before any migration.
func (f fixture) site() *site { return f.load(bareSite(f.t, scenarioPartitions), "CREATE ") }

// load makes those of the release's tables and views whose statements start with a prefix, and fills the tables.
func (f fixture) load(s *site, prefix string) *site {
	s.configure(string(f.read("settings.yaml")))
	s.send(f.readLines("records.txt.gz")...)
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

func (f fixture) answers() (released map[string][]string) {
	noError(f.t, json.Unmarshal(f.read("answers.json.gz"), &released))
	return released
}

var longFraction = regexp.MustCompile(`(\.\d{9})\d+`)

// roughly drops the digits that depend on the order in which ClickHouse adds floats up.
func roughly(text string) string { return longFraction.ReplaceAllString(text, "$1") }

func TestAReleasedDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		s := f.site()
		released := f.answers()
		rows := map[string]string{}
		for _, table := range s.tables() {
			rows[table] = s.cell("SELECT count() FROM " + table + " FINAL")
		}

		s.run("migrate")
		for table, before := range rows {
			s.want(fmt.Sprintf("SELECT count() >= %s FROM %s FINAL", before, table), "1")
		}
		s.sameAnswers(s.inquireAll(slices.Collect(maps.Keys(released))), released, roughly)

		s.countsOn(f.readLines("records.txt.gz"))
		for inquiry := range released {
			if !strings.Contains(inquiry, "--site archive") && !strings.Contains(inquiry, "--site redis") {
				delete(released, inquiry)
			}
		}
		s.sameAnswers(s.inquireAll(slices.Collect(maps.Keys(released))), released, roughly)
	})
}

// countsOn adds events to the scenario's days, and holds the figures against a recount of the whole log.
func (s *site) countsOn(log []string) {
	want := recount.New()
	for _, record := range log {
		if record == lateRecord {
			want.Rejected++
		} else if !strings.Contains(record, archiveMark) {
			want.Add([]byte(record))
		}
	}
	// A worker that ignored the checkpoints would now lose what came before.
	for partition := range int32(scenarioPartitions) {
		s.expireIn(partition, int64(len(log)/scenarioPartitions))
	}
	s.produce(recount.NewEvents(12, 6, 90, 8).Take(3000, want))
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
