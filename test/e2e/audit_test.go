package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// visit counts two days of a busy page and a quiet one.
func (s *site) visit() {
	s.set("audit.sample", "1")
	var views []string
	for _, day := range []string{"2024-03-01", "2024-03-02"} {
		for user := range 50 {
			page := map[bool]string{true: "/quiet", false: "/busy"}[user < 2]
			views = append(views, fmt.Sprintf(`{"type":"page_view","ts":%q,"user":%d,"page":%q}`, day, user, page))
		}
	}
	s.send(views...)
	s.drain()
}

func (s *site) lose(table, rows string) {
	s.post(fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s SETTINGS mutations_sync = 1", table, rows), nil)
}

func TestARecordFromTheFutureHidesNoAlarm(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.visit()
	s.send(`{"type":"check_in","ts":"2024-03-02","user":1}`)
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...))
	noError(t, err)
	defer client.Close()
	for _, value := range []string{`{"type":"page_view","user":1,"page":"/"}`, `{"type":"check_in","user":1}`} {
		stray := &kgo.Record{Topic: "events", Value: []byte(value), Timestamp: time.Now().AddDate(5, 0, 0)}
		noError(t, client.ProduceSync(t.Context(), stray).FirstErr())
	}
	contains(t, s.told(drain...), "in the future")
	s.run("rollup")
	s.want("SELECT last_day FROM stored_days", "2024-03-02")
	contains(t, s.told("query", "calendar", "1"), "Mar 2024", "have not begun")
	s.says("streaks", "1|1|1|2024-03-02|2024-03-02|1")

	// Nor does a later day of another metric.
	s.like(1)
	s.drain()
	s.lose("sketches", "day = '2024-03-02' AND key = ''")
	contains(t, awaitPage(t, s.work()+"/metrics", `headcount_hll_alarms{day="latest",metric="visitors"}`),
		`headcount_hll_alarms{day="latest",metric="visitors"} 1`, `headcount_hll_alarms{day="previous",metric="visitors"} 0`)
}

func TestADayLaterThisMonthIsNotTheLast(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(1)
	s.drain()
	for _, day := range []string{"toStartOfMonth(today())", "today() + 2", "today() + 3"} {
		s.post("INSERT INTO bitmaps (day, bits) SELECT "+day+", 1", nil)
	}
	s.want("SELECT last_day = toStartOfMonth(today()) FROM stored_days", "1")
}

func TestUVOfAnotherMetric(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure("metrics: {likers: {kind: hll, types: [like], key: item, member: user}}")
	s.send(`{"type":"like","ts":"2024-03-01","item":"a","user":1}`, `{"type":"like","ts":"2024-05-01","item":"a","user":2}`,
		`{"type":"like","ts":"2024-05-01","item":"b","user":3}`, `{"type":"page_view","ts":"2024-05-01","page":"a","user":3}`)
	s.drain()
	s.seal("2024-04-01")
	s.says("uv --metric likers", "2024-03-01||1", "2024-05-01||2")
	s.says("uv --metric likers --page a", "2024-03-01|a||1", "2024-05-01|a||1")
	s.refused([]string{"query", "uv", "--metric", "likes"}, "not a stored hll metric")
}

func TestALostSideOfASealedDayFailsTheAudit(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.visit()
	s.lose("sketches", "day = '2024-03-01' AND key = '/quiet'")
	s.lose("bitmaps", "day = '2024-03-02'")
	s.seal("2024-04-01")
	s.refused([]string{"query", "error", "--format=json"}, "alarm: 4 counts")
}
