package e2e

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/registry"
)

// avroOf gives a record's schema, whose fields are strings unless they are spelled out.
func avroOf(fields ...string) string {
	for i, name := range fields {
		if !strings.HasPrefix(name, "{") {
			fields[i] = fmt.Sprintf(`{"name":%q,"type":"string"}`, name)
		}
	}
	return `{"type":"record","name":"Event","fields":[` + strings.Join(fields, ",") + `]}`
}

func inAvro(texts ...string) (record string) {
	for _, text := range texts {
		record += string(binary.AppendVarint(nil, int64(len(text)))) + text
	}
	return record
}

func framed(id uint32, record string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + record
}

// confluentSite has a stand-in for Confluent's registry, in which the id 1 stands for different schemas in two contexts.
type confluentSite struct {
	*site
	guid         uuid.UUID
	stopRegistry func()
}

func newConfluentSite(t *testing.T) confluentSite {
	const localTime = `{"name":"ts","type":{"type":"long","connect.name":"io.debezium.time.Timestamp"}}`
	guid := uuid.New()
	server := registry.StandIn(t,
		registry.Entry{ID: 1, Subject: "orders-value", Schema: avroOf("type", "user", "item")},
		registry.Entry{ID: 1, Subject: "events-Event", Context: ".shop", Schema: avroOf("type", "item", "user")},
		registry.Entry{ID: 2, Subject: "priced", Type: "PROTOBUF", Schema: `syntax = "proto3"; import "google/type/money.proto";
			message Event { string type = 1; string item = 2; google.type.Money price = 3; }`},
		registry.Entry{ID: 3, Subject: "changed", Schema: avroOf("type", "item", localTime)},
		registry.Entry{ID: 4, Subject: "headed", GUID: guid.String(), Schema: avroOf("type", "item")})
	s := newSite(t, 1)
	s.configure(onlyLikes + "timezone: Asia/Shanghai\nts_timezone: Asia/Shanghai\n")
	s.set("schema_registry.url", server.URL)
	return confluentSite{s, guid, server.Close}
}

func (s confluentSite) likeUnder(guid uuid.UUID, item string) {
	header := kgo.RecordHeader{Key: "__value_schema_id", Value: append([]byte{1}, guid[:]...)}
	testrig.ProduceRecords(s.t, s.kafka.Brokers, &kgo.Record{Value: []byte(inAvro("like", item)), Headers: []kgo.RecordHeader{header}})
}

// likeInEachWay names each item for the way in which its record is written.
func (s confluentSite) likeInEachWay() {
	evening := binary.AppendVarint(nil, time.Date(2024, 3, 7, 20, 0, 0, 0, time.UTC).UnixMilli())
	s.send(framed(2, "\x00\x0a\x04like\x12\x05money"), framed(3, inAvro("like", "local")+string(evening)))
	s.likeUnder(s.guid, "guid")
	s.send(framed(1, inAvro("like", "context", "ann")))
}

// likedWhen has a day only for the record that has a time of its own.
const likedWhen = "SELECT item, if(day < '2025-01-01', toString(day), '') FROM likes_daily"

func TestLongRecordsAsConfluentAndDebeziumWriteThem(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newConfluentSite(t)
	s.likeInEachWay()
	s.likeUnder(s.guid, "")
	s.likeUnder(uuid.New(), "unknown")
	s.drain()
	s.want(likedWhen, "context|", "money|", "local|2024-03-07", "guid|")
	s.want("SELECT offset, reason LIKE '%no schema with the GUID%', isValidJSON(payload) FROM dead_letters", "4|0|1", "5|1|0")
	letter, _, _ := strings.Cut(s.run("dead-letters", "export"), "\n")
	s.run("send", s.file("letter.jsonl", strings.Replace(letter, `"item":""`, `"item":"corrected"`, 1)))
	s.drain()

	testrig.Exec(t, s.dsn, "TRUNCATE TABLE checkpoints")
	s.with(t, "schema_registry.context=.").refused(drain, `was stored from the context ".shop"`)
	s.stopRegistry()
	s.replay()
	s.want(likedWhen, "context|", "money|", "local|2024-03-07", "guid|", "corrected|")
}

func TestLongTheSecondReaderKeepsItsOutcomesUntilItIsUpdated(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newConfluentSite(t)
	s.drain()
	// What version 2 stored: its definitions, and the default context's schema for the id 1.
	s.post(`INSERT INTO registry (kind, name, epoch, id, body)
		SELECT kind, name, epoch + 1, id, replaceOne(body, '"reader":3', '"reader":2') FROM registry WHERE kind = 'metric'`, nil)
	stored := fmt.Sprintf(`{"type":"avro","source":%q}`, avroOf("type", "user", "item"))
	s.post(fmt.Sprintf(`INSERT INTO record_schemas (source_id, id, body)
		SELECT toUInt64(JSONExtractString(body, 'id')), 1, unhex('%x') FROM registry WHERE kind = 'source'`, stored), nil)
	s.send(framed(1, inAvro("like", "earlier", "bob")))
	s.with(t, "schema_registry.url=http://"+closedAddr(t)).drain()
	s.likeInEachWay()
	s.refused(drain, `metric "likes" is not counted`, `".shop"`, "headcount metric update likes")
	s.want(likedWhen, "bob|", "local|2024-03-08")
	s.want("SELECT offset FROM dead_letters WHERE reason LIKE '%headcount metric update%'", "1", "3")

	contains(t, s.told("metric", "update"), "from version 2 of the reader to version 3", "Debezium")
	s.drain()
	s.want(likedWhen, "earlier|", "context|", "money|", "local|2024-03-07", "guid|")
	s.want("SELECT count() FROM dead_letters", "0")
}

func TestLongAMetricThatReadsAnEncryptedFieldWaits(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const secretUser = `{"name":"user","type":"string","confluent:tags":["PII"]}`
	server := registry.StandIn(t,
		registry.Entry{ID: 1, Subject: "events-value", Schema: avroOf("type", "page", secretUser, "device"),
			RuleSet: []byte(`{"domainRules":[{"name":"a","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT","tags":["PII"]}]}`)},
		registry.Entry{ID: 2, Subject: "sealed", Schema: avroOf("type"),
			RuleSet: []byte(`{"encodingRules":[{"name":"a","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT_PAYLOAD"}]}`)})
	const metrics = "metrics: {likes: &off {enabled: false}, attendance: *off, followers: *off, online: *off, comments: *off"
	const counted = "SELECT metric, counted FROM progress"
	s := newSite(t, 1)
	s.configure(metrics + "}")
	s.set("schema_registry.url", server.URL)
	s.send(`{"type":"page_view","page":"/","user":"ann","device":"a"}`,
		framed(1, inAvro("page_view", "/", "q83vEjRW", "a")), framed(1, inAvro("page_view", "/", "eJq83vEj", "a")))
	s.refused(drain, `metric "visitors" is not counted`, "the field user encrypted", "headcount metric update visitors")
	s.want(counted, "views|3", "visitors|1")
	s.refused([]string{"send", s.file("plain.jsonl", `{"type":"page_view","page":"/","user":"ann","device":"a"}`)}, "encrypted")

	page, worker := s.serve(), s.start("run", "--flush.interval=50ms")
	awaitPage(t, page+"/readyz", "the field user encrypted")
	reader := api{t: t, url: page}
	reader.awaitWarning("uv-range", "new events of visitors are not counted")
	if others := reader.warnings("top?metric=views"); others != "" {
		t.Errorf("a metric that goes on has the warnings %s", others)
	}
	s.configure(metrics + ", visitors: {member: device}}")
	s.run("metric", "update", "visitors")
	s.awaitCell("SELECT counted FROM progress WHERE metric = 'visitors'", "3")
	worker.stop()
	s.drain()
	s.want("SELECT (SELECT count() FROM dead_letters), uv FROM uv_daily WHERE page = '/'", "0|1")

	s.send(framed(2, "\x9f\x01\x07"))
	s.refused(drain, `metric "views" is not counted`, "all of a record encrypted")
	s.want("SELECT count() FROM dead_letters", "0")
}
