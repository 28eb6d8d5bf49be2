package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

func TestExampleFormatsGiveTheSameEvents(t *testing.T) {
	t.Parallel()
	const want = `metric,site,time,key,member,amount
views,,2024-03-07T10:00:00Z,/pricing,,1
visitors,,2024-03-07T10:00:00Z,/pricing,u1,1
likes,,2024-03-07T10:00:00Z,p1,,1
`
	configs, _ := filepath.Glob("../../examples/formats/*.yaml")
	if len(configs) < 5 {
		t.Fatal(configs)
	}
	for _, file := range configs {
		samples, _ := filepath.Glob(strings.TrimSuffix(file, "yaml") + "[jt]s*")
		got := (&site{t: t}).run("check", "--strict", "--events", "--format=csv", "--config", file, samples[0])
		if got != want {
			t.Errorf("%s gives:\n%s", file, got)
		}
	}
}

func TestFieldsFromHeadersKeyAndTopic(t *testing.T) {
	t.Parallel()
	header := func(name, value string) kgo.RecordHeader { return kgo.RecordHeader{Key: name, Value: []byte(value)} }
	for format, record := range map[string]*kgo.Record{
		"cloudevents": {Value: []byte(`{"type":"not this one","user":"u1","page":"/a"}`), Headers: []kgo.RecordHeader{{Key: "empty"},
			header("ce_type", "an earlier one"), header("ce_time", "2024-03-07T10:00:00Z"), header("CE_Type", "com.example.page.viewed")}},
		"connect": {Key: []byte(`{"schema":{"type":"string"},"payload":"u1"}`),
			Value: []byte(`{"schema":{},"payload":{"created_at":1709805600000,"page":"/a"}}`)},
	} {
		s := newSite(t, 1)
		s.set("config", "../../examples/formats/"+format+".yaml")
		s.set("types.page_view", "events,com.example.page.viewed")
		client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.DefaultProduceTopic("events"))
		if err == nil {
			err = client.ProduceSync(t.Context(), record, &kgo.Record{Key: []byte("a tombstone"), Headers: record.Headers}).FirstErr()
			client.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
		s.drain()
		s.want("SELECT day, page, pv, uv FROM uv_daily WHERE page != ''", "2024-03-07|/a|1|1")
		s.says("calendar u1 --metric visitors --day 2024-03-07", "2024-03-07|true")
		s.want("SELECT counted, ignored, rejected FROM progress WHERE metric = 'views'", "1|1|0")
	}
}

func TestProducerExamples(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{"go": {"go", "run", "."}, "kcat": {"sh", "kcat.sh"},
		"python": {"/usr/bin/python3", "producer.py"}} {
		t.Run(name, func(t *testing.T) {
			if name != "python" {
				testrig.Need(t, name)
			} else if os.Getenv("CI") == "" && exec.Command(command[0], "-c", "import confluent_kafka").Run() != nil {
				t.Skip("needs Debian's python3-confluent-kafka")
			}
			s := newSite(t, 2)
			cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], s.kafka.Brokers[0])...)
			cmd.Dir = "../../examples/producers"
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			s.drain()
			s.want("SELECT page, pv, uv FROM uv_daily WHERE page != ''", "/from-"+name+"|1|1")
		})
	}
}

func TestSendTakesCSVWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	file := s.file("export.csv", "\uFEFFLikes in spring\r\n\r\nTYPE;Item;TS\r\nlike;a;13/04/2024\r\n;;\r\nlike;a;03/04/2024\r\n")
	s.refused([]string{"check", file}, "line 6", "03/04/2024", "date_order")
	s.refused([]string{"send", file}, "date_order", "nothing was sent")
	s.run("send", file, "--date_order=dmy")
	s.drain()
	s.want("SELECT day, score FROM likes_daily", "2024-04-03|1", "2024-04-13|1")
}

func TestCheckAndConfigNeedNoServer(t *testing.T) {
	t.Parallel()
	s := &site{t: t}
	file := s.file("a.jsonl", "{\"type\":\"like\",\"item\":1}\n\n{\"type\":\"like\"}\n{\"type\":\"scroll\"}")
	contains(t, s.run("check", file), "likes", "scroll", "│    3 │ item is missing", "1 counted, 1 ignored, 1 rejected")
	s.refused([]string{"check", file, "--strict"}, "rejected")
	contains(t, s.run("version"), "headcount version")
	contains(t, s.run("__complete", "query", "top", "--format", ""), "csv")

	s.configure(s.run("config", "--timezone=Asia/Tokyo", "--kafka.topics=a,b"))
	contains(t, s.run("config"), "timezone: Asia/Tokyo", "a,b")
	for _, yaml := range []string{"clickhouse: {password:hunter2}", "clickhouse: {password: a,hunter2}"} {
		out := s.refused([]string{"config", "--config", s.file("typo.yaml", yaml)}, "clickhouse has no value")
		if strings.Contains(out, "hunter2") {
			t.Error(out)
		}
	}
	s.set("redis.password", "hunter2")
	for _, dsn := range []string{"clickhouse://u:hunter2@h/db", "http://h/db?password=hunter2", "http://h/?password=x@hunter2",
		"u:hun/ter2#hunter2@h", "clickhouse://u:hunter2/db", "redis://h?auth=hunter2"} {
		if out := s.run("config", "--clickhouse.dsn", dsn, "--redis.url", dsn); strings.Contains(out, "hunter2") {
			t.Errorf("%s shows:\n%s", dsn, out)
		}
	}
}

func TestEitherIDOfAVisitorIsErased(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.set("config", "../../examples/formats/segment.yaml")
	const rest = `"timestamp":"2024-03-07T10:00:00Z","properties":{"path":"/a"}}`
	s.send(`{"type":"page","anonymousId":"a1",`+rest, `{"type":"page","anonymousId":"a1","userId":7,`+rest,
		`{"type":"track","event":"Checked In","anonymousId":"a1","userId":7,`+rest,
		`{"type":"page","userId":8,`+rest, `{"type":"screen","name":"Cart","anonymousId":"a2","timestamp":"2024-03-07T10:00:00Z"}`)
	s.drain()
	s.want("SELECT page, pv, uv FROM uv_daily ORDER BY page", "|4|3", "/a|3|2", "Cart|1|1")
	const visited = "calendar %s --metric visitors --day 2024-03-07"
	questions := []string{fmt.Sprintf(visited, "a1"), fmt.Sprintf(visited, "8"), "calendar 7 --day 2024-03-07"}
	for _, question := range questions {
		s.says(question, "2024-03-07|true")
	}
	s.run("erase", "a1", "7", "8")
	for _, question := range questions {
		s.says(question, "2024-03-07|false")
	}
	s.says(fmt.Sprintf(visited, "a2"), "2024-03-07|true")
}
