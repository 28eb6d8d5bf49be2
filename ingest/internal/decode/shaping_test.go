package decode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

// outcome is the last reading's key and member, or why there is none.
func outcome(d *Decoder, r Record) string {
	r.Time = recordTime
	readings := d.Decode(&r)
	if len(readings) == 0 {
		return "ignored"
	}
	last := readings[len(readings)-1]
	if last.Err != nil {
		return last.Err.Error()
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s", last.Event.Key, last.Event.Member))
}

func view(page string) Record {
	return Record{Value: fmt.Appendf(nil, `{"type":"page_view","page":%q}`, page)}
}

func TestURLs(t *testing.T) {
	plain := decoder(t, settings{"urls.normalize": true})
	for want, pages := range map[string][]string{
		"/a": {"/a", "/a/", "/a?utm_source=x", "/a#top", "/a/?x=http://b/#c?d", "HTTPS://Example.com:443/a//",
			"/a?" + strings.Repeat("x", 9000)},
		"/":    {"/", "/?x", "#top", "https://example.com", "https://example.com?x=/y"},
		"/A/b": {"/A/b/"}, "Home": {"Home"}, "/café x": {"/caf%C3%a9%20x"}, "/%E9%2F%": {"/%E9%2F%"}, "app://home": {"app://home/"},
		"/to/http://b": {"/to/http://b"},
	} {
		for _, page := range pages {
			equal(t, outcome(plain, view(page)), want)
		}
	}
	full := decoder(t, settings{"urls.normalize": true, "urls.keep_host": true, "urls.keep_query": "q,id", "urls.keep_fragment": true,
		"urls.keep_slash": true})
	equal(t, outcome(full, view("https://u:p@Example.COM:443/a/?q=1&utm=2&id=3#top")), "example.com/a/?id=3&q=1#top")
	equal(t, outcome(decoder(t, nil), view("/a/?x")), "/a/?x")
}

func TestFilters(t *testing.T) {
	d := decoder(t, settings{"ignore": map[string]any{
		"a": map[string]any{"field": "page", "prefix": "/Admin", "matches": `^/\d+$`},
		"b": map[string]any{"field": "http.status", "equals": []any{404, true}},
	}})
	for rest, want := range map[string]string{`"page":"/ADMIN/x"`: "ignored", `"page":"/12"`: "ignored", `"page":"/12a"`: "/12a",
		`"http":{"status":404}`:              "ignored",
		`"page":"/a","http":{"status":true}`: "ignored", `"page":"/a","http":{"status":4040}`: "/a", `"x":1`: "page is missing or empty"} {
		equal(t, outcome(d, Record{Value: []byte(`{"type":"page_view",` + rest + `}`)}), want)
	}
}

func TestKeysAndJSONInStrings(t *testing.T) {
	d := decoder(t, settings{"fields.user": "kafka:key", "fields.place": "p.q.place"})
	for _, c := range [][3]string{
		{"7", `{}`, "7"}, {`"caf\u00e9"`, `{}`, "café"}, {"\x00\x00\x00\x07", `{}`, "0x00000007"},
		{"", `{}`, "user (kafka:key) is missing or empty"},
		{"7", `"{\"q\":\"{\\\"place\\\":\\\"x\\\"}\"}"`, "x 7"},
		{"7", `"{\"q\":{\"place\":\"x\"}"`, "7"},
	} {
		equal(t, outcome(d, Record{Key: []byte(c[0]), Value: []byte(`{"type":"check_in","p":` + c[1] + `}`)}), c[2])
	}
}

func TestOddIDsKeepEveryDigit(t *testing.T) {
	d := decoder(t, nil)
	for id, want := range map[string]string{"-7": "-7", `"-7"`: "-7",
		"340282366920938463463374607431768211457": "340282366920938463463374607431768211457", "\"a\xffb\"": "a\uFFFDb"} {
		equal(t, outcome(d, Record{Value: []byte(`{"type":"check_in","user":` + id + `}`)}), want)
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(`{"id":"7"}`), []byte("\x02\x02t\x12page_view"), []byte(`{"p":"{\"url\":\"http://a/b/?q=1#c\"}"}`))
	d := decoder(f, settings{"fields.type": "header:t", "fields.user": "kafka:key.id,kafka:key", "fields.page": "p.url",
		"urls.normalize": true,
		"ignore.x":       map[string]any{"field": "page", "suffix": ".js"}})
	f.Fuzz(func(t *testing.T, key, headers, value []byte) {
		r := Record{Key: key, Headers: headers, Value: value}
		if got := outcome(d, r); got != strings.ToValidUTF8(got, "") || got != outcome(d, r) {
			t.Errorf("%q is not valid text, or not repeatable", got)
		}
		if page := appendURL(nil, value, &metric.URLRules{}, false); len(page) == 0 || strings.ContainsAny(string(page), "?#") {
			t.Errorf("%q became %q", value, page)
		}
	})
}
