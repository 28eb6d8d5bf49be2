package protobuf

import (
	"testing"

	"github.com/headcount/headcount/internal/format"
)

const flatEvent = `{"type":"VIEW","time":"2024-03-07T10:20:30.123Z","user":48151623,"page":"/products/red-shoes","country":"DE"}`

func flat() (p *pair, record []byte) {
	m := must(Compile(`syntax = "proto3"; import "google/protobuf/timestamp.proto"; enum Type { NONE = 0; VIEW = 1; }
		message Event {
		  Type type = 1; google.protobuf.Timestamp time = 2; optional int64 user = 3; string page = 4; string country = 5;
		  optional string item = 6; optional double amount = 7;
		}`, nil, format.Latest)).top[0]
	return newPair(m, "type", "time", "user", "page", "item", "amount"), must(m.Encode([]byte(flatEvent)))
}

func TestPickDoesNotAllocate(t *testing.T) {
	p, record := flat()
	if !p.agree(t, record, []byte(flatEvent), nil) {
		t.Error("it is not direct")
	}
	if n := testing.AllocsPerRun(100, func() { _ = p.picker.Pick(record) }); n > 0 {
		t.Errorf("it allocates %v times", n)
	}
}

func BenchmarkFlatEvent(b *testing.B) {
	p, record := flat()
	text := []byte(flatEvent)
	b.Run("Pick", func(b *testing.B) {
		for b.Loop() {
			_ = p.picker.Pick(record)
		}
	})
	b.Run("json.Read", func(b *testing.B) {
		for b.Loop() {
			_ = p.scanner.Read(text)
		}
	})
	b.Run("AppendJSON", func(b *testing.B) {
		var out []byte
		for b.Loop() {
			out, _ = p.m.AppendJSON(out[:0], record)
		}
	})
}
