package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// soon is eventually for what must not take a minute, however slow the machine.
func soon(t *testing.T, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	eventually(t, what, func() bool {
		t.Helper()
		late := time.Now().After(deadline)
		done := happened()
		if late && !done {
			t.Fatalf("a minute has passed without %s", what)
		}
		return done
	})
}

func (a api) warnings(question string) string {
	return strings.Join(a.get("/api/v1/"+question).header.Values("Headcount-Warning"), "\n")
}

func (a api) awaitWarning(question, words string) {
	a.t.Helper()
	soon(a.t, fmt.Sprintf("%q in the warnings of %s", words, question), func() bool {
		return strings.Contains(a.warnings(question), words)
	})
}

// withoutKafka is a site whose settings name no broker.
func (s *site) withoutKafka() *site {
	blind := s.with(s.t)
	blind.env = nil
	for _, setting := range s.env {
		if !strings.HasPrefix(setting, "HEADCOUNT_KAFKA_BROKERS=") {
			blind.env = append(blind.env, setting)
		}
	}
	return blind
}

func TestLongNothingLooksHealthyWithNoWorker(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const absent, lookup = "no worker is counting", "rank?item=a"
	s := newSite(t, 1)
	s.set("flush.interval", "100ms")
	s.like(10)
	worker, seeing, blind := s.start("run"), s.serveAPI(), s.withoutKafka().serveAPI()
	s.awaitCell(totalLikes, "10")
	soon(t, "an end to the warnings", func() bool { return blind.warnings(lookup) == "" })
	if out := s.told("status"); strings.Contains(out, "Warning") {
		t.Errorf("while all is well:\n%s", out)
	}

	worker.stop()
	s.want("SELECT ends FROM heartbeats WHERE stopped", "[10]") // by which one that fails at each start is told
	s.like(90)
	contains(t, s.run("status"), absent)
	contains(t, s.withoutKafka().told("query", "top"), absent, "may have deleted")
	blind.awaitWarning(lookup, absent)
	contains(t, blind.warnings("uv"), absent)

	s.expire(100)
	contains(t, s.run("status"), "Kafka deleted 90 records", "Gaps")
	contains(t, s.run("status", "--format=csv"), "likes,events,1,90,10,")
	seeing.awaitWarning(lookup, "Kafka deleted 90 records")

	// As if ten minutes had passed.
	testrig.Exec(t, s.dsn, "TRUNCATE TABLE heartbeats")
	testrig.Exec(t, s.dsn, "ALTER TABLE checkpoints UPDATE written_at = written_at - 600 WHERE 1 SETTINGS mutations_sync = 1")
	s.refused([]string{"status"}, absent, "5 minutes")
	s.drain()
	contains(t, s.run("status"), absent, "Kafka deleted 90 records")
	s.with(t, "kafka.tls.ca_file="+s.file("ca.pem", "")).refused([]string{"status"}, "ca_file", absent, "Kafka deleted 90 records")
	s.kafka.Close()
	s.refused([]string{"status"}, "cannot reach kafka", absent, "Kafka deleted 90 records")
}

func TestAGapAfterTheDrainOfAnEmptyTopic(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.drain()
	s.like(400)
	s.expire(400)
	contains(t, s.run("status", "--format=csv"), "likes,events,1,400,0,")
	s.drain()
	s.want("SELECT first_offset, records, has(metrics, 'likes') FROM gaps", "0|400|1")
}

func TestRejectedEventsAreToldWithTheirMetric(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send(`{"type":"like"}`, `{"type":"like"}`, `{"type":"like","item":"a"}`)
	s.drain()
	const rejected = "2 events of likes were rejected"
	contains(t, s.run("status"), rejected)
	contains(t, s.told("query", "top"), rejected)
	a := s.serveAPI()
	a.awaitWarning("top", rejected)
	if other := a.warnings("uv"); strings.Contains(other, "rejected") {
		t.Errorf("another metric's answer has %s", other)
	}
}

// The new definition takes another type too, and mends a rejection of its own days.
func TestLongTalliesKeepTheDaysBeforeAnUpdate(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const tallies = "SELECT counted, ignored, rejected FROM progress WHERE metric = 'sales'"
	s := newSite(t, 1)
	s.configure("metrics: {sales: {kind: zset, types: [sale], key: item}}")
	for _, day := range []string{"2024-03-01", "2024-03-02"} {
		for _, fields := range []string{`"sale","item":1`, `"sale","item":2`, `"sale","sku":3`, `"gift","item":4`} {
			s.send(fmt.Sprintf(`{"ts":%q,"type":%s}`, day, fields))
		}
	}
	s.send(`{"ts":"soon","type":"sale","item":1}`)
	s.drain()
	s.want(tallies, "4|2|3")

	s.configure("fields: {product: [item, sku]}\nmetrics: {sales: {kind: zset, types: [sale, gift], key: product}}")
	s.run("metric", "update", "sales", "--from=2024-03-02")
	s.drain()
	s.want(tallies, "6|1|2")
	s.send(`{"ts":"2024-03-01","type":"sale","item":1}`, `{"ts":"2024-03-03","type":"sale","item":1}`)
	s.drain()
	s.want("SELECT sum(score) FROM metric_scores(metric = 'sales') WHERE key = ''", "8")
	contains(t, s.run("status", "--format=csv"), "sales,events,1,0,11,8,1,2,")

	// A checkpoint tells only its latest days apart, and this update reaches further back.
	var events []string
	for day := range 100 {
		events = append(events, fmt.Sprintf(`{"ts":%d,"type":"like","item":1}`, time.Date(2024, 4, 1+day, 12, 0, 0, 0, time.UTC).Unix()))
	}
	s.send(events...)
	s.drain()
	s.run("metric", "update", "likes", "--from=2024-04-10")
	s.drain()
	s.want("SELECT counted, ignored FROM progress WHERE metric = 'likes'", "100|11")

	// The old revision's checkpoint is as a release left it that kept no days.
	testrig.Exec(t, s.dsn, "ALTER TABLE checkpoints UPDATE days = '' WHERE metric_id = "+
		s.cell("SELECT metric_id FROM revisions WHERE metric = 'likes' AND next_day IS NOT NULL")+" SETTINGS mutations_sync = 1")
	s.want("SELECT counted, ignored FROM progress WHERE metric = 'likes'", "100|11")
}

func TestLongAHangingClickHouseIsNoticed(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server := startWithBackups(t, t.TempDir(), stack.ClickHouseOptions{})
	s := bareSite(t, 1).at(server, "live")
	s.set("flush.interval", "200ms")
	s.like(21)
	s.drain()
	reader, worker := s.serveAPI(), api{t: t, url: s.work()}
	b := newBrowser(t, worker.url)

	// An update on an idle topic moves only its own metric's checkpoints, and leaves the new revision nothing to count.
	testrig.Exec(t, s.dsn, "ALTER TABLE checkpoints UPDATE written_at = written_at - 3600 WHERE 1 SETTINGS mutations_sync = 1")
	s.run("metric", "update", "likes", "--from=2024-03-08")
	s.awaitCell("SELECT count() FROM revisions WHERE metric = 'likes'", "2")
	b.open("?metric=likes")
	b.refreshUntil("#status", "Up to date")
	b.shows(card("tile likes"), "21")
	b.lacks("#notices", "been counted")
	b.click("#tiles", "Views")
	b.lacks("#notices", "worker")
	b.is(`document.querySelector("#status a").className`, "good")
	b.picture("healthy")

	// Health that cannot be read takes no figure off the page.
	testrig.Exec(t, s.dsn, "RENAME TABLE heartbeat_index TO hidden")
	b.refreshUntil("#status", "Not available")
	b.open("?metric=likes")
	b.shows("#notices", "Cannot check for problems")
	b.shows(card("tile likes"), "21")
	testrig.Exec(t, s.dsn, "RENAME TABLE hidden TO heartbeat_index")
	b.refreshUntil("#status", "Up to date")

	// The worker's last heartbeat is seconds old, but it has never seen the copy.
	s.run("backup", "File('copy')")
	restored := s.at(server, "restored")
	restored.run("restore", "File('copy')", "--erasures-from=live")
	contains(t, restored.run("status"), "no worker is counting")

	noError(t, syscall.Kill(server.PID(), syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(server.PID(), syscall.SIGCONT) })
	for _, a := range []api{reader, worker} {
		soon(t, "a failing probe", func() bool { return a.get("/readyz").status == http.StatusServiceUnavailable })
	}
	soon(t, "a word on the page", func() bool { return b.text("#status") == "Not available" })
	b.picture("hanging")
	noError(t, syscall.Kill(server.PID(), syscall.SIGCONT))
	awaitPage(t, worker.url+"/readyz", "ok\n")
}
