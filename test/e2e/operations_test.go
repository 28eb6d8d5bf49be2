package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// serve gives the site's workers an HTTP address, and returns its URL.
func (s *site) serve() string {
	addr := fmt.Sprint("127.0.0.1:", testrig.FreePort(s.t))
	s.set("http.addr", addr)
	return "http://" + addr
}

func get(url string) (status int, body string) {
	res, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer res.Body.Close()
	content, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(content)
}

func awaitPage(t *testing.T, url, words string) (body string) {
	t.Helper()
	eventually(t, words+" at "+url, func() bool {
		_, body = get(url)
		return strings.Contains(body, words)
	})
	return body
}

func TestEveryRecordHasOneOutcome(t *testing.T) {
	t.Parallel()
	s, want := newSite(t, 3), recount.New()
	url := s.serve()
	s.produce(append(recount.NewEvents(3, 3, 100, 10).Take(4999, want), nil))
	want.Add(nil)
	s.start("run", "--flush.interval=50ms")
	awaitPage(t, url+"/metrics", "headcount_records_read_total 5000\n")
	contains(t, awaitPage(t, url+"/metrics", `headcount_lag_records{partition="2",topic="events"} 0`),
		fmt.Sprintf("headcount_records_total{outcome=\"counted\"} %d\n", want.Counted),
		fmt.Sprintf("headcount_records_total{outcome=\"ignored\"} %d\n", want.Ignored),
		fmt.Sprintf("headcount_records_total{outcome=\"rejected\"} %d\n", want.Rejected),
		"headcount_flush_seconds_count", "headcount_flush_age_seconds", "headcount_window_bytes", "headcount_gap_records_total 0")
	s.run("metric", "rebuild", "attendance")
	s.awaitCell("SELECT count() > 0 FROM attendance_daily", "1")
	s.like(1)
	awaitPage(t, url+"/metrics", "headcount_records_read_total 5001\n")
	for _, probe := range []string{"/healthz", "/readyz"} {
		if status, body := get(url + probe); status != http.StatusOK {
			t.Errorf("%s: %d %s", probe, status, body)
		}
	}

	s.drain("--http.addr=off")
	var rows []struct{ Lag, Read, Counted, Ignored, Rejected int }
	if err := json.Unmarshal([]byte(s.run("status", "--format=json")), &rows); err != nil || len(rows) == 0 {
		t.Fatal(rows, err)
	}
	for _, r := range rows {
		if r.Lag != 0 || r.Read != 5001 || r.Counted+r.Ignored+r.Rejected != 5001 {
			t.Errorf("status: %+v, want 5001 read and no lag", r)
		}
	}
}

func TestTheFlushAgeGrowsWhileFetchesFail(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	url := s.serve()
	s.kafka.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.kafka.KeepControl()
		return nil, io.EOF, true
	})
	s.start("run", "--flush.interval=50ms")
	awaitPage(t, url+"/readyz", "fetch events/0")
	age := func() (seconds float64) {
		const series = "\nheadcount_flush_age_seconds "
		_, value, _ := strings.Cut(awaitPage(t, url+"/metrics", series), series)
		_, err := fmt.Sscan(value, &seconds)
		noError(t, err)
		return seconds
	}
	first := age()
	eventually(t, "the age to grow by 40 flush intervals", func() bool { return age() > first+2 })
}

func TestDeadLettersStayText(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send("=1+1", "\x1b[2J", `{"type":"like"}`)
	s.drain()
	contains(t, s.run("dead-letters"), `"\x1b[2J"`, "item is missing")
	contains(t, s.run("dead-letters", "--format=csv"), ",'=1+1")
	contains(t, s.run("dead-letters", "--summary", "--format=csv"), "the record is not a JSON object,1,", "the record is not text,1,")
	var letters []struct {
		Offset  int
		Payload string
	}
	err := json.Unmarshal([]byte(s.run("dead-letters", "--reason=item is", "--format=json")), &letters)
	if err != nil || len(letters) != 1 || letters[0].Offset != 2 || letters[0].Payload != `{"type":"like"}` {
		t.Error(letters, err)
	}
}
