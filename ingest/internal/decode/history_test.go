package decode

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
)

// A decoder remembers much, to save work. A replay starts with one that remembers nothing.
func TestEarlierRecordsChangeNoReading(t *testing.T) {
	cfg, err := config.Load("", settings{
		"computed.user": "who", "fields.page": "url", "urls.normalize": true,
		"ignore.bots.field": "agent", "ignore.bots.contains": "bot/", "ignore.bots.except": "cubot",
	})
	must(t, err)
	visitors, err := cfg.Metric("visitors")
	must(t, err)
	newDecoder := func() *Decoder {
		d, err := New([]metric.Definition{visitors}, nil)
		must(t, err)
		return d
	}
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	seasoned, outcomes := newDecoder(), map[string]bool{}
	for range 300 {
		r := &Record{Time: -1, Value: fmt.Appendf(nil, `{"type":"page_view","who":%q,"url":%q,"agent":%q,"ts":%q}`,
			oneOf("alice", " bob ", "undefined", "", upperUUID),
			oneOf("https://a.example/x/?q", "/y#z", "/caf%C3%A9"),
			oneOf("Firefox", "A BOT/2", "Cubot/7", strings.Repeat("x", longestRemembered)+"Bot/"),
			oneOf("2024-03-07T10:00:00Z", "2024-03-07 23:30:00-01:00", "2024-03-07", "2024-03-09T10:00Z", "2024-02-30T10:00:00Z"))}
		want := tell(newDecoder().Read(r, new(Hints)), 0)
		if got := tell(seasoned.Read(r, new(Hints)), 0); got != want {
			t.Fatalf("%s: got %s, want %s", r.Value, got, want)
		}
		outcomes[want] = true
	}
	if len(outcomes) < 20 {
		t.Fatalf("only these outcomes: %v", outcomes)
	}
}
