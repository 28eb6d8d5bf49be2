package propose

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

// FuzzAnyRecordsGiveSettingsThatLoad also holds a figure of the report against the file as it is loaded. Loading makes it slow.
func FuzzAnyRecordsGiveSettingsThatLoad(f *testing.F) {
	f.Add(`{"event":"page view","a.b":{"url":"/a"},"ts":[2024,3,7]}`, `{"batch":[{"type":"pv","uid":"-"}]}`, "ce_type", "like")
	f.Add(`{"data":"{\"type\":\"x\\n: y\"}"}`, "\x00\x00\x00\x00\x01{}", "", "")
	f.Add("a\tb", `[{"specversion":1,"site":{},"when":"1/2/24","id":1}]`, "type", "\"view\"")
	f.Fuzz(func(t *testing.T, first, second, header, content string) {
		s := sampleOf(first, second, first)
		s.Records[0].Key = []byte(content)
		s.Records[1].AddHeader(header, []byte(content))
		p, cfg := proposed(t, s, nil)
		views := len(where(readings(t, cfg, s), func(r string) bool { return strings.HasPrefix(r, "views ") }))
		if views > 0 && cfg.Input.Dedupe == nil {
			says(t, p, fmt.Sprint("views ", views))
		}
	})
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{"true", "007", "1e3", "a: b", "~", "a\nb: c", "\u2028#", "2024-03-07", "null", "0x1f", "a,b", "\ufeff"} {
		f.Add(text)
	}
	f.Add("<<")
	f.Add("")
	f.Add(strings.Repeat("long,  and, #cut ", 20))
	f.Fuzz(func(t *testing.T, text string) {
		valid := strings.ToValidUTF8(text, "?")
		written := settings{{key: "a.b", value: []string{valid, valid}, comment: text}, {key: "c", value: valid, off: true}}.String()
		got, err := parse(written)
		if want := map[string]any{"a.b": []any{valid, valid}}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %q, %v", written, got, err)
		}
	})
}

func FuzzGuessing(f *testing.F) {
	cfg, err := config.Load("", nil)
	if err != nil {
		f.Fatal(err)
	}
	c, err := newClocks(cfg.Input)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(`{"uid":"-","events":[{"type":"pv","url":"https://a/?b","at":[2024,3,7]},{"type":"like","item":1,"eid":"a"}]}`)
	f.Add(`{"data":"{\"event\":\"comment\",\"id\":1e3}","date":"1/2/24"} {"site":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		g := &guesser{cfg: cfg, clocks: c}
		g.findEvents([]record{{Record: sampleOf(text).Records[0], objects: objectsIn([]byte(text))}})
		g.guessAll()
		keys, err := parse(g.out.String())
		for _, s := range g.out {
			if err != nil || s.off != (keys[s.key] == nil) {
				t.Fatalf("%s: %v:\n%s", s.key, err, g.out)
			}
		}
	})
}

func FuzzTheDecoderFindsWhatTheSurveySaw(f *testing.F) {
	f.Add("a.b", `c\.d`, "x", true)
	f.Add("a.b.c.d.e", "f.g", " X ", false)
	f.Add(".a", "b..c", "x", false)
	f.Add("header:a", "kafka:key", "\n", false)
	f.Fuzz(func(t *testing.T, outer, inner, text string, inString bool) {
		var member any = object{inner: text}
		if inString {
			encoded, _ := json.Marshal(member)
			member = string(encoded)
		}
		encoded, _ := json.Marshal(object{outer: member})
		for _, c := range newSurvey([]record{{objects: objectsIn(encoded)}}, "").columns {
			for _, v := range c.values {
				got := ingest.FieldPicker(metric.Input{}, metric.Field{Paths: []string{c.path}})(encoded)
				if v.kind == format.String && v.isPresent() && len(v.text) < 1000 && string(got) != v.text {
					t.Errorf("%q of %s is %q, not %q", c.path, encoded, got, v.text)
				}
			}
		}
	})
}

func TestGivenDatesAndMapsArePrintedAsGiven(t *testing.T) {
	given, err := parse("{calendar: {holidays: [2024-03-11]}, site_timezones: [{site: a.jp, timezone: Asia/Tokyo}]}")
	if err != nil {
		t.Fatal(err)
	}
	_, cfg := proposed(t, sampleOf(`{"type":"page_view","page":"/"}`), given)
	if got := fmt.Sprint(cfg.Calendar.Holidays, cfg.Days.Sites); got != "[2024-03-11] map[a.jp:Asia/Tokyo]" {
		t.Error(got)
	}
}
