package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/eventfile"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

const sampleFile = "../../testdata/events.jsonl"

var (
	eventFiles = flag.String("events", sampleFile, "files, with commas, to hold against a plain recount")
	update     = flag.Bool("update", false, "rewrite the golden results")
)

// sendFiles counts the files of -events, and returns their recount.
func sendFiles(s *site) *recount.Recount {
	files, want := strings.Split(*eventFiles, ","), recount.New()
	cfg, _ := config.Load("", nil)
	for _, name := range files {
		file, err := os.Open(name)
		if err == nil {
			err = eventfile.Reader{Config: cfg, Warn: func(string) {},
				Each: func(_ int, value []byte) error { want.Add(value); return nil }}.Read(file)
			_ = file.Close()
		}
		if err != nil {
			s.t.Fatal(err)
		}
	}
	contains(s.t, s.run(append([]string{"send"}, files...)...), fmt.Sprintf("Sent %d events", want.Counted+want.Ignored+want.Rejected))
	s.drain()
	return want
}

func TestFilesEqualARecountAndRedis(t *testing.T) {
	t.Parallel()
	redis, s := testrig.Redis(t), newSite(t, 4)
	s.set("hll.estimator", "redis")
	want := sendFiles(s)
	want.PFCount = func(members []string) uint64 {
		pipe := redis.Pipeline()
		pipe.Del(t.Context(), "uv")
		if len(members) > 0 {
			pipe.PFAdd(t.Context(), "uv", members)
		}
		count := pipe.PFCount(t.Context(), "uv")
		if _, err := pipe.Exec(t.Context()); err != nil {
			t.Fatal(err)
		}
		return uint64(count.Val())
	}
	t.Log("rows compared:", want.Check(t, s.dsn))
	t.Log("totals:", testrig.Query(t, s.dsn, "SELECT site, day, exact, approx FROM uv_error WHERE page = '' ORDER BY ALL"))
}

func TestSampleEqualsGoldenResults(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.run("send", sampleFile)
	s.drain()
	const week = "site = '', from = '2024-03-04', to = '2024-03-10'"
	var got strings.Builder
	for _, from := range []string{
		"* FROM uv_daily", "* FROM uv_range(" + week + ", pages = [])", "* FROM uv_error", "* FROM likes_daily",
		"* FROM top_n(metric = 'likes', " + week + ", n = 3)", "* FROM attendance_daily",
		"* FROM attendance_month(site = '', month = '2024-03-01')", "reason, payload FROM dead_letters",
	} {
		fmt.Fprintf(&got, "SELECT %s\n", from)
		for _, row := range testrig.Query(t, s.dsn, "SELECT "+from+" ORDER BY ALL") {
			fmt.Fprintf(&got, "  %q\n", row)
		}
	}
	const golden = "../../testdata/events.golden"
	if *update {
		_ = os.WriteFile(golden, []byte(got.String()), 0o644)
	}
	if want, _ := os.ReadFile(golden); got.String() != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestSendKeysByUserAndChecksFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	s.refused([]string{"send", sampleFile, "missing.jsonl"}, "missing.jsonl")
	// Without a page these are dead letters, which show their partition and key.
	cmd := s.command("send", "-")
	cmd.Stdin = strings.NewReader(strings.Repeat("{\"type\":\"page_view\",\"user\":7}\r\n\n{\"type\":\"page_view\",\"user\":\"7\"}\n", 20))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	s.drain()
	s.want("SELECT count(), uniqExact(partition), any(key) FROM dead_letters", "40|1|7")
	s.want("SELECT count() FROM uv_daily", "0")
}
