package propose

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
)

var (
	start  = time.Date(2024, 3, 7, 10, 0, 0, 0, time.UTC)
	sentAt = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)
)

func sampleOf(values ...string) (s Sample) {
	for _, value := range values {
		s.Records = append(s.Records, ingest.Record{Topic: "events", Time: sentAt.UnixMilli(), Value: []byte(value)})
	}
	return s
}

// proposed also loads the YAML from a file, as a user would.
func proposed(t testing.TB, s Sample, given map[string]any) (Proposal, *config.Config) {
	t.Helper()
	p, err := For(t.Context(), s, func(keys map[string]any) (*config.Config, error) {
		all := map[string]any{}
		maps.Copy(all, given)
		maps.Copy(all, keys)
		return config.Load("", all)
	})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "headcount.yaml")
	if err := os.WriteFile(file, []byte(p.YAML), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, p.YAML)
	}
	return p, cfg
}

// readings lists what the metrics take of a sample, in order.
func readings(t testing.TB, cfg *config.Config, s Sample) (all []string) {
	decoder, err := ingest.NewDecoder(cfg.Metrics)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range s.Records {
		for _, r := range decoder.Decode(&record) {
			if e := r.Event; r.Err == nil {
				all = append(all, fmt.Sprintf("%s %d %s %s", cfg.Metrics[r.Metric].Name, e.Time/1e6, e.Key, e.Member))
			}
		}
	}
	return all
}

// says takes no notice of where comments are broken into lines.
func says(t *testing.T, p Proposal, words ...string) {
	t.Helper()
	joined := strings.Join(strings.Fields(strings.ReplaceAll(p.YAML, "# ", "")), " ")
	for _, word := range words {
		if !strings.Contains(p.YAML+joined+p.Summary, word) {
			t.Errorf("want %q in:\n%s%s", word, p.YAML, p.Summary)
		}
	}
}

// traffic fills in a shape for 120 events, and returns what views and visitors should take of them.
// VIEW|OTHER is the name of a page view or of another type, and $login is $user, or null for those who have only $anon.
func traffic(shape string) (s Sample, want []string) {
	random := rand.New(rand.NewPCG(1, 2))
	before, rest, typed := strings.Cut(shape, "<")
	names, after, _ := strings.Cut(rest, ">")
	view, other, _ := strings.Cut(names, "|")
	for i := range 120 {
		at, user := start.Add(time.Duration(i)*97*time.Minute), fmt.Sprint(100+random.IntN(30))
		page := []string{"/", "/docs/install", "/pricing"}[random.IntN(3)]
		isView, login, anon := !typed || i%4 > 0, user, "a"+user
		visitor := user
		if strings.Contains(shape, "$anon") {
			visitor = anon
		}
		if visitor == anon && i%3 == 0 {
			login = "null"
		}
		line := before + map[bool]string{true: view, false: other}[isView] + after
		s.Records = append(s.Records, sampleOf(strings.NewReplacer("$user", user, "$login", login, "$anon", anon, "$page", page,
			"$url", "https://shop.example"+page+"?utm_source="+fmt.Sprint(i), "$iso", at.Format(time.RFC3339),
			"$secs", fmt.Sprint(at.Unix()), "$ms", fmt.Sprint(at.UnixMilli()), "$log", at.Format("02/Jan/2006:15:04:05 -0700"),
			"$dmy", at.Format("02/01/2006 15:04"), "$mdy", at.Format("1/2/2006 3:04 PM"),
			"$parts", at.Format("[2006,1,2,")+fmt.Sprint(at.Hour(), ",", at.Minute(), "]"),
			"$uuid", fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), "$n", fmt.Sprint(i),
		).Replace(line)).Records...)
		if isView {
			want = append(want, fmt.Sprintf("views %d %s ", at.Unix(), page), fmt.Sprintf("visitors %d %s %s", at.Unix(), page, visitor))
		}
	}
	return s, want
}

func TestHomeMadeShapesAreCountedRightly(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string]string{
		"the default": `{"type":"<page_view|scroll>","ts":$secs,"user":$user,"page":"$page"}`,
		"camel case": `{"eventType":"<PAGE_VIEWED|CLICK>","occurredAt":"$iso","receivedAt":"2024-09-01T00:00:00Z","userId":$login,` +
			`"anonymousId":"$anon","pageUrl":"$url","referrerUrl":"https://search.example/"}`,
		"nested": `{"meta":{"kind":"<visit|login>","at":$ms},"device":{"type":"phone"},"ctx":{"page":{"href":"$url"},` +
			`"user":{"id":$user,"created_at":"2020-01-01T00:00:00Z"}}}`,
		"no type":     `{"t":$secs,"u":$user,"p":"$page","r":"https://search.example/"}`,
		"a web log":   `{"time_local":"$log","remote_user":"$user","request_uri":"$page?a=$n","http_referer":"https://a.example/"}`,
		"odd names":   `{"art":"<pageview|klick>","zeit":"$iso","uid":"$user","seite":"$page"}`,
		"in a string": `{"Type":"Notification","Message":"{\"action\":\"<view|buy>\",\"customerId\":$user,\"url\":\"$url\",\"time\":$ms}"}`,
		"placeholders": `{"event":"<Page Viewed|Signed Up>","timestamp":$parts,"user_id":"$login","visitor_id":"$anon","path":"$page",` +
			`"page":2,"Site":{"id":1}}`,
		"boxed values": `{"type":"<pv|pp>","userId":{"long":$user},"page":{"string":"$page"},"ts":{"$date":"$iso"}}`,
		"day first":    `{"when":"$dmy","who":$user,"where":"$page"}`,
		"month first":  `{"date":"$mdy","member":$user,"page":"$page"}`,
		"an array":     `[{"event_name":"<page_view|click>","event_time":$secs,"client_id":"$user","page_location":"$url"}]`,
		"a batch":      `{"sent":"2024-09-01","user_id":$user,"events":[{"name":"<pageview|click>","ts":$ms,"url":"$url"}]}`,
		"an order's items": `{"type":"<page_view|purchase>","ts":$secs,"user":$user,"url":"$url",` +
			`"items":[{"type":"book","url":"/b"},{"type":"pen","url":"/c"}]}`,
		"a frame": "\x00\x00\x00\x00\x07" + `{"type":"<view|click>","ts":$secs,"user":$user,"url":"$url"}`,
		"special characters": `{"a.b: [c] #d\n":{"event type":"<- \"x\", {y}: #z\u2028 page view|a\nb: c>"},"@timestamp":"$iso",` +
			`"*user, id":$user,"true":"$page","":"/x","kafka:key":"/y"}`,
		"CloudEvents of one's own": `{"specversion":"1.0","id":"$uuid","type":"<org.shop.page.viewed.v2|org.shop.paid.v1>",` +
			`"time":"$iso","data":{"customerId":$user,"url":"$url"}}`,
		"Connect of one's own": `{"schema":{"type":"struct","fields":[{"field":"a","type":"string"}]},` +
			`"payload":{"visited_at":$ms,"member_id":$user,"path":"$page","type":"phone","event":"<page_view|click>"}}`,
		"serialised twice": `"{\"event\":\"<page_view|click>\",\"ts\":$secs,\"uid\":$user,\"path\":\"$page\"}"`,
		"padded":           `{"type":" <page_view|click> ","ts":" $iso","user_id":"   $user","path":" $page "}`,
		"sessions of events": `{"data":[{"user_id":$user,"time":"2024-03-01T00:00:00Z",` +
			`"events":[[{"name":"<view|click>","time":"$iso","url":"$url"}]]}]}`,
		"OpenTelemetry's logs": `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},` +
			`"scopeLogs":[{"scope":{"name":"web"},"logRecords":[{"timeUnixNano":"$ms000000","observedTimeUnixNano":"1725148800000000000",` +
			`"eventName":"<page_view|click>","attributes":[{"key":"url.path","value":{"stringValue":"$page"}},` +
			`{"key":"user.id","value":{"intValue":"$user"}}]}]}]}]}`,
		"pairs": `{"event_name":"<page_view|scroll>","event_timestamp":$ms000,"user_id":$login,"user_pseudo_id":"$anon",` +
			`"event_params":[{"key":"page_location","value":{"int_value":null,"string_value":"$url"}},{"key":"n","value":3}]}`,
		"Segment's batch": `{"batch":[{"type":"<page|identify>","timestamp":"$iso","userId":$login,"anonymousId":"$anon",` +
			`"properties":{"url":"$url"}}]}`,
	} {
		s, want := traffic(shape)
		p, cfg := proposed(t, s, nil)
		if got := readings(t, cfg, s); !slices.Equal(got, want) {
			t.Errorf("%s: got %.3q, want %.3q, with:\n%s", name, got[:min(len(got), 4)], want[:4], p.YAML)
		}
		says(t, p, fmt.Sprintf("%d counted, %d ignored, 0 rejected", len(want)/2, len(s.Records)-len(want)/2))
	}
}

func TestExampleFormatsAreRecognised(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../../examples/formats/*.yaml")
	if len(files) != len(knownFormats) {
		t.Fatalf("examples/formats has %q", files)
	}
	for _, file := range files {
		samples, _ := filepath.Glob(strings.TrimSuffix(file, "yaml") + "[jt]s*")
		lines, _ := os.ReadFile(samples[0])
		s := sampleOf(strings.Split(strings.TrimSuffix(string(lines), "\n"), "\n")...)
		p, cfg := proposed(t, s, nil)
		says(t, p, "examples/formats/"+filepath.Base(file), " 0 rejected")
		byHand, err := config.Load(file, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := readings(t, cfg, s), readings(t, byHand, s); len(want) < 3 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestWhatCannotBeToldIsCommentedOut(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ shape, key, words string }{
		{`{"type":"page_view","page":"$page","viewer_id":$user,"profile_id":$n}`, "fields.user", "viewer_id, or profile_id"},
		{`{"type":"page_view","page":"$page","session_id":"$user"}`, "fields.user", "It may be session_id"},
		{`{"type":"page_view","a":"$page","b":"/b$n"}`, "fields.page", "It may be a, or b"},
		{`{"type":"page_view","referrer":"$url"}`, "fields.page", "It may be referrer"},
		{`{"type":"page_view","page":"$page","signup_at":"$iso"}`, "fields.ts", "It may be signup_at"},
		{`{"op":"<c|u>","url":"$url"}`, "fields.type", "It may be op, or kafka:topic"},
		{`{"x":"<show|click>","url":"$url"}`, "fields.type", "It may be x"},
		{`{"type":"page_view","by":{"$user":{"url":"$url"}}}`, "fields.page", "the page. No field looks like it"},
		{`{"celsius":$n}`, "fields.type", "No field looks like it"},
		{`{"type":"<ansicht|klick>","page":"$page"}`, "types.page_view", "ansicht (75%), klick (25%)"},
		{`{"type":"<view|visit>","page":"$page"}`, "types.page_view", "view (75%), visit (25%)"},
		{`{"type":"page_view","page":"$page","ts":"03/04/2024"}`, "date_order", "day first"},
		{`{"type":"page_view","page":"$page","user":<0|$user>}`, "missing", "the user 0"},
		{"\x00\x00\x00\x00\x07\x02$user", "schema_registry.url", "name a schema by its id"},
		{"$iso\t$user\t$page", "format.type", "3 tab-separated cells"},
		{"\x0a\x03$user", "format.type", "avro or protobuf"},
	} {
		s, _ := traffic(c.shape)
		p, cfg := proposed(t, s, nil)
		if cfg.Given(c.key) || !strings.Contains(p.Summary, c.key) {
			t.Errorf("%s: %s was not left open:\n%s%s", c.shape, c.key, p.YAML, p.Summary)
		}
		says(t, p, "CANNOT TELL", c.words, "# "+c.key[strings.LastIndex(c.key, ".")+1:]+": ")
	}
}

func TestOnlyAnEventsOwnIDDedupes(t *testing.T) {
	t.Parallel()
	for member, want := range map[string]string{
		`"messageId":"m-$n"`:                        "messageId",
		`"uuid":"$uuid"`:                            "uuid",
		`"event_id":7,"meta":{"insert_id":"$uuid"}`: "meta.insert_id",
		`"uuid":"0000000000000000-$user"`:           "", // the user's
		`"event_id":"0000000000000000$page"`:        "",
		`"event_id":$n`:                             "",
		`"id":"$n-a"`:                               "",
		`"session_id":"$uuid","trace_id":"$uuid"`:   "",
		`"page_view_id":"$uuid"`:                    "", // which the page's other events will have too
		`"<other|message_id>":"$uuid"`:              "",
		`"parent_event_id":"$uuid"`:                 "",
	} {
		s, _ := traffic(`{"type":"page_view","ts":$secs,"user":$user,"page":"$page",` + member + "}")
		if want != "" {
			s.Records = append(s.Records, s.Records[:5]...)
		}
		p, cfg := proposed(t, s, nil)
		got := ""
		if dedupe := cfg.Input.Dedupe; dedupe != nil {
			got = dedupe.ID.Paths[0]
			says(t, p, "120 counted", "repeats: 5")
		}
		if got != want {
			t.Errorf("%s gives:\n%s", member, p.YAML)
		}
	}
}

func TestOtherTypesGetTheirFields(t *testing.T) {
	t.Parallel()
	s := sampleOf(`{"event":"PostLiked","ts":1709805600,"user_id":1,"post_id":5}`, `{"event":"like_removed","user_id":1,"post_id":5}`,
		`{"event":"user.checked-in","ts":1709805600,"user_id":1,"venue":"gym"}`,
		`{"event":"followed","ts":1709805600,"user_id":1,"target_user_id":2}`,
		`{"event":"comment_added","ts":1709805600,"user_id":1,"post_id":5,"comment_id":9,"body":"hi"}`)
	p, cfg := proposed(t, s, nil)
	want := []string{"likes 1709805600 5 ", "attendance 1709805600 gym 1", "followers 1709805600 2 1", "comments 1709805600 5 9"}
	if got := readings(t, cfg, s); !slices.Equal(got, want) {
		t.Errorf("got %q with:\n%s", got, p.YAML)
	}
}

func TestHeadersAndTopicsNameTypes(t *testing.T) {
	t.Parallel()
	s := sampleOf(`{"user":1,"url":"/a"}`, `{"user":1,"item":"x"}`, `{"user":1,"url":"/b"}`)
	s.Records[0].Topic, s.Records[1].Topic = "web.hits", "db.likes"
	s.Records[2].AddHeader("Event.Type", []byte("PageView"))
	p, cfg := proposed(t, s, map[string]any{"kafka.topics": "web.hits,db.likes,events"})
	says(t, p, "type: [header:Event.Type, kafka:topic]", "page_view: [PageView, web.hits]", "like: [db.likes]", "3 counted",
		"takes that of its Kafka record")
	if len(cfg.Kafka.Topics) != 3 {
		t.Error(p.YAML)
	}
}

func TestGivenSettingsStayAndSecretsDoNot(t *testing.T) {
	t.Parallel()
	s := sampleOf("ansicht\talice@example.com\t/private/a", "ansicht\tbob@example.com\t/private/b", "", "junk")
	given := map[string]any{"kafka.brokers": "a:1,b:2", "timezone": "Asia/Tokyo", "rollup.top": "7", "site_timezones": "a=UTC",
		"format.type": "tsv", "format.columns": "a,b,c", "fields.type": "a", "fields.user": "b", "types.page_view": "ansicht",
		"clickhouse.dsn": "clickhouse://me:hunter2@h/db", "id_secret": "hunter2", "redis.password": "hunter2"}
	p, cfg := proposed(t, s, given)
	says(t, p, "page: [c]", "2 counted, 1 ignored, 1 rejected", "no value: 1", "number of cells", "HEADCOUNT_CLICKHOUSE_DSN")
	for _, private := range []string{"hunter2", "example.com", "/private"} {
		if strings.Contains(p.YAML+p.Summary, private) {
			t.Errorf("%s is in:\n%s", private, p.YAML)
		}
	}
	if !slices.Equal(cfg.Kafka.Brokers, []string{"a:1", "b:2"}) || cfg.Timezone != "Asia/Tokyo" || cfg.Rollup.Top != 7 {
		t.Error(p.YAML)
	}
}

func TestWhatTheDecoderKnowsNeedsNoSetting(t *testing.T) {
	t.Parallel()
	const view = `{"type":"page_view","page":"$page",`
	for rest, want := range map[string]string{
		`"ts":$secs,<"user.id":$user|"user":{"id":$user}>}`:                       "user: [user.id]",
		`"ts":$secs,"user_id":"<$user|[object Object]>","anonymous_id":"a$user"}`: "user: [user_id, anonymous_id]",
		`"ts":$secs,"user":"<$user| NaN>","event_id":"<$uuid|undefined>"}`:        "id: [event_id]",
		`"user":$user,"ts":<0|$secs>,"received":"$iso"}`:                          "ts: [ts, received]",
		`"user":$user,"time":"<0001-01-01T00:00:00Z|$iso>","sent":$ms}`:           "ts: [time, sent]",
		`"user":$user,"ts":0}`: "takes that of its Kafka record",
	} {
		s, _ := traffic(view + rest)
		p, cfg := proposed(t, s, nil)
		says(t, p, want, "120 counted")
		if cfg.Given("missing") || strings.Contains(p.YAML, "CANNOT TELL") {
			t.Errorf("%s gives:\n%s", rest, p.YAML)
		}
	}
	s, _ := traffic(view + `<"user":$user,"ts":$secs|"user":"Guest","ts":"N/A">}`)
	p, _ := proposed(t, s, nil)
	says(t, p, `missing: [guest, n/a]`, "120 counted")
}
