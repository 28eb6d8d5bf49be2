package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
	"github.com/headcount/headcount/test/testrig/registry"
)

// TestLongInitsOutputCountsRightly has one topic for each format, and gives each a database and a worker of its own.
func TestLongInitsOutputCountsRightly(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const pages, likes = "SELECT day, page, pv, uv FROM uv_daily WHERE page != ''", "SELECT day, item, score FROM likes_daily"
	count := func(t *testing.T, lines string) *site {
		s := newSite(t, 1)
		s.send(strings.Split(strings.TrimSuffix(lines, "\n"), "\n")...)
		s.configure(s.run("init"))
		s.drain()
		s.want("SELECT count() FROM dead_letters", "0")
		return s
	}
	for _, file := range []string{"cloudevents.jsonl", "connect.jsonl", "posthog.jsonl", "segment.jsonl", "snowplow.tsv"} {
		t.Run(file, func(t *testing.T) {
			s := count(t, read(t, "examples/formats/"+file))
			s.want(pages, "2024-03-07|/pricing|1|1")
			s.want(likes, "2024-03-07|p1|1")
		})
	}
	for name, lines := range map[string]string{
		"flat": `{"eventType":"PAGE_VIEWED","at":"2024-03-07T10:00:00Z","userId":7,"anonymousId":"a","url":"https://x.example/a?b=1"}
{"eventType":"PAGE_VIEWED","at":"2024-03-07T11:00:00Z","userId":null,"anonymousId":"b","url":"https://x.example/a/"}
{"eventType":"PAGE_VIEWED","at":"2024-03-07T12:00:00Z","userId":7,"anonymousId":"b","url":"https://x.example/a#top"}
{"eventType":"CLICKED","at":"2024-03-07T12:00:00Z","userId":8,"anonymousId":"d","url":"https://x.example/a"}`,
		"batched": `{"user":{"id":7},"events":[{"name":"view","t":1709805600000,"path":"/a"},{"name":"view","t":1709805601000,"path":"/a"}]}
{"user":{"id":8},"events":[{"name":"view","t":1709805602000,"path":"/a"},{"name":"buy","t":1709805603000,"path":"/a"}]}`,
		"untyped": `{"t":1709805600,"visitor":"a","href":"/a","referrer":"/b"}
{"t":1709805601,"visitor":"b","href":"/a","referrer":"/b"}
{"t":1709805602,"visitor":"a","href":"/a"}`,
	} {
		t.Run(name, func(t *testing.T) { count(t, lines).want(pages, "2024-03-07|/a|3|2") })
	}
}

func TestLongInitReadsRegisteredSchemas(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	address, s, want := registry.Start(t), newSite(t, 2), recount.New()
	for i, format := range []string{"avro", "protobuf", "json"} {
		s.produce(registry.Serialize(t, address, format, format, 1, typedEvents(uint64(i), 200, want)))
	}
	contains(t, s.told("init"), "66% of the records hold", "for you to fill in: schema_registry.url")
	proposal := s.run("init", "--schema_registry.url", address)
	contains(t, proposal, "600 counted")
	s.configure(proposal)
	s.drain()
	want.Check(t, s.dsn)
}

var logTime = regexp.MustCompile(`time=\S+`)

func withoutLogTimes(output string) string {
	return logTime.ReplaceAllString(strings.TrimSpace(output), "")
}

func TestWalkthrough(t *testing.T) {
	t.Parallel()
	s, dir := bareSite(t, 1), t.TempDir()
	if err := s.kafka.CreateTopic("clicks", 4, nil); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	page := strings.NewReplacer("127.0.0.1:9092", s.kafka.Brokers[0], "clickhouse://127.0.0.1:9000/shop", s.dsn).
		Replace(read(t, "docs/walkthrough.md"))
	if commands := follow(t, dir, page, nil); commands < 8 {
		t.Errorf("only %d commands were found", commands)
	}
}
