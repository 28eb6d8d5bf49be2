package e2e

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
	"github.com/headcount/headcount/test/testrig/registry"
)

// typedEvents returns sound events with their times in milliseconds, and adds them to a recount.
func typedEvents(seed uint64, n int, want *recount.Recount) (events [][]byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range n {
		user, key := any(random.IntN(300)), fmt.Sprint("k", random.IntN(9))
		if random.IntN(3) == 0 {
			user = fmt.Sprint("u", user)
		}
		e := []map[string]any{
			{"type": "page_view", "page": key, "user": user}, {"type": "page_view", "page": key, "site": "shop"},
			{"type": "like", "item": key, "count": random.IntN(3)}, {"type": "unlike", "item": key},
			{"type": "check_in", "user": user, "place": key},
		}[random.IntN(5)]
		seconds := 1709805600 + random.IntN(3*86400)
		e["ts"] = seconds
		text, _ := json.Marshal(e)
		want.Add(text)
		e["ts"] = seconds * 1000
		text, _ = json.Marshal(e)
		events = append(events, text)
	}
	return events
}

// guard puts a login and TLS before a registry. While down is set, it answers as a proxy does that has lost its server.
func (s *site) guard(registryURL string) (down *atomic.Bool) {
	target, _ := url.Parse(registryURL)
	forward, id := httputil.NewSingleHostReverseProxy(target), newIdentity(s.t)
	down = new(atomic.Bool)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case down.Load():
			http.NotFound(w, r)
		case user != "me" || password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	proxy.TLS = id.server()
	proxy.StartTLS()
	s.t.Cleanup(proxy.Close)
	s.set("schema_registry.url", proxy.URL)
	s.set("schema_registry.username", "me")
	s.set("schema_registry.password_file", s.file("password", "hunter2\n"))
	s.set("schema_registry.tls.ca_file", id.certFile)
	return down
}

func TestLongSchemaRegistry(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	address := registry.Start(t)
	formats := []string{"avro", "protobuf", "json"}
	t.Run("every format and version gives the figures of JSON", func(t *testing.T) {
		s, want := newSite(t, 2), recount.New()
		s.configure(registry.Settings)
		down, page := s.guard(address), s.serve()
		s.produce(typedEvents(0, 500, want))
		for i, format := range slices.Concat(formats, formats) {
			s.produce(registry.Serialize(t, address, format, format, 1+i/len(formats), typedEvents(uint64(1+i), 500, want)))
		}
		down.Store(true)
		worker := s.start("run", "--flush.interval=100ms")
		awaitPage(t, page+"/readyz", "ask the Schema Registry")
		down.Store(false)
		s.awaitCell("SELECT sum(counted + ignored + rejected) FROM progress WHERE metric = 'views'", "3500")
		worker.stop()
		if strings.Contains(worker.String()+s.run("config"), "hunter2") {
			t.Error("the password is shown")
		}
		want.Check(t, s.dsn)

		down.Store(true)
		s.run("metric", "rebuild", "views")
		s.replay()
		want.Check(t, s.dsn)
	})
	for _, format := range formats {
		t.Run("the tools speak "+format, func(t *testing.T) { speakFormat(t, address, format) })
	}
	t.Run("an id that comes later", func(t *testing.T) {
		s := newSite(t, 1)
		s.configure(onlyLikes)
		down, like := s.guard(address), "\x08like\x02a"
		next := register(t, address, "first") + 1
		record := string(binary.BigEndian.AppendUint32([]byte{0}, next)) + like
		s.send(record)
		s.drain()
		s.want("SELECT reason LIKE '%has no schema with the id%' FROM dead_letters", "1")
		if id := register(t, address, "second"); id != next {
			t.Fatalf("the registry gave the id %d, not %d", id, next)
		}
		s.send(record)
		s.drain()
		down.Store(true)
		s.replay()
		s.want("SELECT score FROM likes_daily", "1")
		s.run("metric", "rebuild", "likes")
		s.drain()
		s.want("SELECT score, (SELECT count() FROM dead_letters) FROM likes_daily", "2|0")
	})
}

// keepSchemas needs no registry, as an id that none could have is not asked for.
func (s *site) keepSchemas() {
	s.set("schema_registry.url", "http://"+closedAddr(s.t))
	s.send("\x00\xff\x00\x00\x00{}")
	s.drain()
	s.want("SELECT (SELECT count() FROM dead_letters), count() FROM record_schemas", "1|1")
}

func register(t *testing.T, address, subject string) uint32 {
	client, err := sr.NewClient(sr.URLs(address))
	noError(t, err)
	var answer struct{ ID uint32 }
	const fields = `[{"name":"type","type":"string"},{"name":"item","type":"string"}]`
	text := sr.Schema{Schema: fmt.Sprintf(`{"type":"record","name":%q,"fields":%s}`, subject, fields)}
	noError(t, client.Do(t.Context(), http.MethodPost, "/subjects/"+subject+"/versions", text, &answer))
	return answer.ID
}

func speakFormat(t *testing.T, address, format string) {
	s := newSite(t, 1)
	s.configure(onlyLikes + registry.Settings)
	s.set("schema_registry.url", address)
	values := registry.Serialize(t, address, format, format, 1, [][]byte{
		[]byte(`{"type":"like","ts":1709805600000,"user":7}`), []byte(`{"type":"like","ts":1709805600000,"user":48213}`),
		[]byte(`{"type":"like","ts":1709805600000,"user":48213,"item":"cut"}`), []byte(`{"type":"like","ts":1709805600000,"item":"a"}`)})
	cut := len(values[2]) - 1
	s.produce([][]byte{values[0], values[1], values[2][:cut]})
	s.drain()
	s.want("SELECT offset, isValidJSON(payload) FROM dead_letters", "0|1", "1|1", "2|0")
	s.run("erase", "48213", "--flush.interval=10ms")
	s.replay()
	s.want("SELECT offset FROM dead_letters", "0")

	var letter map[string]any
	noError(t, json.Unmarshal([]byte(s.run("dead-letters", "export")), &letter))
	letter["item"] = "a"
	corrected, _ := json.Marshal(letter)
	file := s.file("events.jsonl", fmt.Sprintf("%s\n{\"$base64\":%q}\n%s", corrected, base64.StdEncoding.EncodeToString(values[3]),
		`{"type":"like","ts":1709805600000,"item":"a"}`))
	flags := []string{file, "--subject", format + "-value"}
	if format == "protobuf" {
		s.refused(append([]string{"send"}, flags...), "format.message", "nothing was sent")
		flags = append(flags, "--format.message=Event")
	}
	contains(t, s.run(append([]string{"check", "--strict"}, flags...)...), "3 counted")
	s.run(append([]string{"send"}, flags...)...)
	s.drain()
	s.want("SELECT day, item, score FROM likes_daily", "2024-03-07|a|3")
	s.want("SELECT count() FROM record_schemas FINAL", "2") // so they were framed: the copy as its original, and the last as the latest
}

func TestASchemaFile(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"record","name":"Like","fields":[{"name":"type","type":"string"},{"name":"item","type":["null","string"]},
		{"name":"ts","type":{"type":"int","logicalType":"date"}}]}`
	s := newSite(t, 1)
	s.configure(onlyLikes + "format: {type: avro, schema_file: " + s.file("like.avsc", schema) + "}")
	container := s.file("likes.avro", "")
	file, err := os.Create(container)
	noError(t, err)
	writer, err := ocf.NewWriter(file, avro.MustParse(schema))
	noError(t, err)
	noError(t, writer.Encode(map[string]any{"type": "like", "item": "a", "ts": 19789}))
	noError(t, writer.Close())
	noError(t, file.Close())

	misfit := s.file("misfit.jsonl", `{"type":"like","ts":"2024-03-07","itme":"a"}`)
	s.refused([]string{"send", misfit}, "itme", "nothing was sent")
	s.refused([]string{"check", misfit}, "does not fit the schema")
	s.run("send", container, s.file("likes.csv", "Type;Item;TS\nlike;a;2024-03-07\nlike;;2024-03-07\n"))
	s.send("\x00\x00\x00\x00\x01\x08like")
	s.drain()
	s.want("SELECT day, item, score FROM likes_daily", "2024-03-07|a|2")
	s.want("SELECT offset, reason LIKE '%schema_registry.url%', JSONExtractString(payload, 'ts') FROM dead_letters",
		"2|0|2024-03-07", "3|1|")
}
