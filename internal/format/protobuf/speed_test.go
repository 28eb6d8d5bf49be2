package protobuf

import (
	"strings"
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
	b.Run("Encode", func(b *testing.B) {
		for b.Loop() {
			must(p.m.Encode(text))
		}
	})
	b.Run("AppendJSON", func(b *testing.B) {
		var out []byte
		for b.Loop() {
			out, _ = p.m.AppendJSON(out[:0], record)
		}
	})
}

// usualEvents are those that a serializer writes of the message Rich, beyond the flat one. None may need its JSON.
var usualEvents = []struct{ name, event, paths string }{
	{"floats and accents", `{"user_id":7,"page":"/café","d":12.5,"ok":true,"boxed":3}`, "user_id page d ok boxed"},
	{"nested", `{"child":{"user_id":48151623,"page":"/shoes"},"other":{"kind":"VIEW"}}`, "child.user_id child.page other.kind"},
	{"unwanted", `{"user_id":7,"child":{"page":"/shoes"},"steps":[1,2],"list":[{"u":1},{"u":2}],"tags":{"a":1}}`, "user_id list.u"},
	{"maps", `{"user_id":7,"tags":{"a":1,"B":2,"c":3},"kids":{"1":{"page":"/shoes"}}}`, "user_id tags.a tags.b kids.1.page"},
	{"paths that overlap", `{"user_id":48151623,"page":"/shoes"}`, "user_id userId page page.url"},
	{"groups", `{"new":{"n":1,"next":{"n":2}}}`, "new.n new.next.n"},
}

func TestUsualEventsAreDirect(t *testing.T) {
	m := schema("Rich")
	for _, c := range usualEvents {
		record := must(m.Encode([]byte(c.event)))
		if !newPair(m, strings.Fields(c.paths)...).agree(t, record, must(m.AppendJSON(nil, record)), nil) {
			t.Errorf("%s is not direct", c.name)
		}
	}
}

func BenchmarkUsualEvents(b *testing.B) {
	m := schema("Rich")
	for _, c := range usualEvents {
		p, record := newPair(m, strings.Fields(c.paths)...), must(m.Encode([]byte(c.event)))
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				for _, v := range p.picked {
					*v = format.Value{}
				}
				if err := p.picker.Pick(record); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
