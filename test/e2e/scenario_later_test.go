package e2e

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headcount/headcount/test/testrig/registry"
)

// The scenario's later part adds what the first release lacked: cells, histograms, revisions, repeats, schemas, corrections and erasures.
// It needs a Schema Registry, so it is played only for a fixture. Its events are purchases, which the default metrics ignore.

const laterSettings = scenarioSettings + `  spenders: {kind: zset, types: [purchase], key: user, amount: price, scale: 2}
  revenue: {kind: zset, types: [purchase], key: item, amount: price, scale: 2, every: 1h, by: [country]}
  baskets: {kind: zset, types: [purchase], by: [user], where: 'country == "DE"'}
  buyers: {kind: hll, types: [purchase], key: item, member: user, audit_sample: 1, by: [country], every: 1h}
  pseudonyms: {kind: hll, types: [purchase], member: user, audit_ids: hashed}
  guests: {kind: bitmap, types: [purchase], key: place, member: user, by: [country], every: 1h}
  prices: {kind: histogram, types: [purchase], key: item, amount: price, by: [country], every: 1h}
  owners: {kind: set, types: [purchase], key: item, member: user}
  reviews: {kind: list, types: [purchase], key: item, member: id, author: user, text: country}
computed:
  size: 'price > 5 ? "large" : "small"'
site_timezones:
  - {site: club, timezone: Asia/Shanghai}
dedupe: {id: event_id}
erase: {spare: [item]}
`

const (
	// sharedID is an erased user of two sites, a place, and an item, which is spared.
	sharedID      = "77077"
	returningUser = "back@example.com"
	returnDay     = "2024-03-05"
)

// goneForGood are the erased users of whom no trace may be stored.
var goneForGood = []string{"48213", "gone@example.com", "0badcafe-aaaa-4000-8000-00000000dead"}

// purchase makes the nth of a day.
func purchase(id, day, user string, n int) string {
	return fmt.Sprintf(`{"type":"purchase","event_id":%q,"id":%[1]q,"site":"club","ts":"%sT0%d:30:00Z","user":%q,`+
		`"item":%q,"place":%q,"country":%q,"price":%d.5}`, id, day, 2+n%3, user,
		[]string{"tea", sharedID}[n%2], []string{"north", sharedID}[n/2%2], []string{"DE", "JP", "DE"}[n%3], 1+n)
}

// visitsInMarch are for the default metrics, whose second revisions begin with that month.
func visitsInMarch(fromUser, toUser int) (events []string) {
	for user := fromUser; user < toUser; user++ {
		head := fmt.Sprintf(`{"ts":"2024-03-01T12:00:00Z","user":%d,"type":`, user)
		events = append(events, head+`"page_view","page":"/p/0"}`, head+`"like","item":1}`, head+`"check_in"}`)
	}
	return events
}

// playTheLaterPart follows begin. It returns the settings that it ends with.
func (s *site) playTheLaterPart() string {
	address := registry.Start(s.t)
	s.set("schema_registry.url", address)
	s.configure(laterSettings)
	s.run("metric", "update", "--from=2024-03-01", "--force")
	s.drain()

	users := slices.Concat([]string{"ann", "4200", "00000001-aaaa-4000-8000-000000000000", sharedID, returningUser}, goneForGood)
	var purchases []string
	for _, day := range []string{"2024-01-10", "2024-02-27", "2024-02-28"} {
		for n, user := range users {
			purchases = append(purchases, purchase(fmt.Sprint("p", len(purchases)), day, user, n))
		}
	}
	s.send(purchases...)
	s.send(purchases[8:12]...) // repeats
	s.send(strings.Replace(purchase("elsewhere", "2024-02-27", sharedID, 0), `"club"`, `"gym"`, 1),
		"["+purchase("first", "2024-02-26", "bob", 0)+","+purchase("second", "2024-02-26", "bob", 1)+"]")
	s.sendWithSchemas(address)
	s.sendAndCorrect()
	s.send(visitsInMarch(0, 6)...)

	settings := strings.Replace(laterSettings, "every: 1h, by: [country]", "every: 1h, by: [country, size]", 1)
	s.configure(settings)
	s.run("metric", "update", "revenue", "--from=2024-02-28", "--force")
	s.drain()
	s.run("rollup")

	s.run("erase", sharedID, goneForGood[0])
	s.run("erase", returningUser, goneForGood[1], goneForGood[2])
	s.sealTheArchive()
	// Last, as schema 9's rollups swept the new events of an erased user too.
	s.send(purchase("return", returnDay, returningUser, 0))
	s.drain()
	return settings
}

// sendAndCorrect sends purchases with no price, and corrects bob's. One of those has no event id, and its copy is sent twice.
func (s *site) sendAndCorrect() {
	unpriced := func(id, user string, n int) string {
		return strings.Replace(purchase(id, "2024-02-26", user, n), `"price"`, `"cost"`, 1)
	}
	s.send(unpriced("corrected", "bob", 0), strings.Replace(unpriced("twice", "bob", 4), `"event_id":"twice",`, "", 1),
		unpriced("left", "eve", 0), unpriced("of a spared item", "eve", 1), unpriced("erased", goneForGood[1], 0))
	s.drain()
	var corrected string
	for line := range strings.Lines(s.run("dead-letters", "export")) {
		if strings.Contains(line, `"bob"`) {
			corrected += strings.Replace(line, `"cost"`, `"price"`, 1)
		}
	}
	file := s.file("corrected.jsonl", corrected)
	s.run("send", file, file, "--schema_registry.url=")
	s.drain()
}

// sendWithSchemas sends records that a later reader may take otherwise: a wall-clock time of Debezium's, and a type of Google's.
func (s *site) sendWithSchemas(address string) {
	client, err := sr.NewClient(sr.URLs(address))
	noError(s.t, err)
	frame := func(subject string, schema sr.Schema) []byte {
		var answer struct{ ID uint32 }
		noError(s.t, client.Do(s.t.Context(), http.MethodPost, "/subjects/"+subject+"/versions", schema, &answer))
		return binary.BigEndian.AppendUint32([]byte{0}, answer.ID)
	}
	texts := [][2]string{{"type", "purchase"}, {"site", "club"}, {"user", "cy"}, {"item", "tea"}, {"place", "north"}, {"country", "JP"},
		{"id", "framed"}}
	evening := time.Date(2024, 2, 25, 20, 0, 0, 0, time.UTC).UnixMilli()

	avroFields := `{"name":"price","type":"long"},{"name":"ts","type":{"type":"long","connect.name":"io.debezium.time.Timestamp"}}`
	event := map[string]any{"price": 20, "ts": evening}
	protoFields := "int64 price = 20; int64 ts = 21;"
	message := []byte{0} // the schema's first message
	for i, field := range texts {
		avroFields += fmt.Sprintf(`,{"name":%q,"type":"string"}`, field[0])
		event[field[0]] = field[1]
		protoFields += fmt.Sprintf(" string %s = %d;", field[0], 1+i)
		message = protowire.AppendString(protowire.AppendTag(message, protowire.Number(1+i), protowire.BytesType), field[1])
	}
	message = protowire.AppendVarint(protowire.AppendTag(message, 20, protowire.VarintType), 40)
	message = protowire.AppendVarint(protowire.AppendTag(message, 21, protowire.VarintType), uint64(evening))

	avroSchema := `{"type":"record","name":"Purchase","fields":[` + avroFields + `]}`
	inAvro, err := avro.MustParse(avroSchema).AppendEncode(frame("avro", sr.Schema{Schema: avroSchema}), event)
	noError(s.t, err)
	inProtobuf := func(subject, imports, more string) []byte {
		text := fmt.Sprintf(`syntax = "proto3"; %s message Purchase { %s %s }`, imports, protoFields, more)
		return append(frame(subject, sr.Schema{Type: sr.TypeProtobuf, Schema: text}), message...)
	}
	impossibleID := []byte("\x00\xff\x00\x00\x00") // for which a later revision needs no Schema Registry
	s.produce([][]byte{inAvro, inProtobuf("protobuf", "", ""),
		inProtobuf("money", `import "google/type/money.proto";`, "google.type.Money tip = 22;"), impossibleID})
}

var laterQuestions = []string{
	"top --metric spenders --site club -n 0", "top --metric spenders --site gym", "rank ann --metric spenders --site club",
	"breakdown --metric revenue --site club --by day,country,size", "breakdown --metric baskets --site club --by user",
	"breakdown --metric buyers --site club --by time --day 2024-02-27", "quantiles --metric prices --site club --at 0.5,0.9 --by key",
	"error --metric buyers --site club", "new-users --metric pseudonyms --site club", "uv-range --metric buyers --site club",
	"calendar ann --metric guests --site club --month 2024-02", "members tea --metric owners --site club",
	"comments " + sharedID + " --metric reviews --site club -n 0",
}

func laterViews() []string {
	const open, all = "site = 'club', from = '2024-02-01', to = '2024-03-31'", "site = 'club', from = '2024-01-01', to = '2024-03-31'"
	const byCell, byDay = open + ", by = ['time', 'country', 'key'], filter = []", all + ", by = ['day', 'country'], filter = []"
	return callsFor(map[string][]string{
		"spenders revenue baskets": {"daily_scores(, quick = false)", "metric_rollup()", "top_n(, " + all + ", n = 20)"},
		"revenue": {"breakdown_scores(, " + byCell + ")", "breakdown_scores(, " + byDay + ")",
			"breakdown_scores(, " + all + ", by = ['day', 'size'], filter = [])"},
		"baskets":           {"breakdown_scores(, " + all + ", by = ['day', 'user'], filter = [])"},
		"buyers pseudonyms": {"daily_error(, quick = false)", "metric_members()", "metric_rollup()"},
		"buyers": {"breakdown_uniques(, " + byCell + ")", "breakdown_uniques(, " + byDay + ")",
			"metric_uniques_range(, " + all + ", keys = [])"},
		"guests":  {"daily_members(, quick = false)", "breakdown_members(, " + byCell + ")", "breakdown_members(, " + byDay + ")"},
		"prices":  {"breakdown_quantiles(, " + byCell + ", at = [0.5])", "breakdown_quantiles(, " + byDay + ", at = [0.5, 0.9])"},
		"owners":  {"set_members()"},
		"reviews": {"list_items()"},
	})
}
