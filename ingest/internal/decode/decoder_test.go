package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
)

const (
	recordTime = 1_720_000_000_000 // 2024-07-03T09:46:40Z
	plainView  = `{"type":"page_view","site":"shop","page":"/items/1234","user":"u-123456","ts":1719999999123}`
	escaped    = `{"type":"Page-View","p\u0061ge":"\/caf\u00e9\/\ud83d\ude00","user":"用户","ts":"2024-07-03 08:00:00"}`
)

type settings = map[string]any

func metrics(t testing.TB, overrides settings) []metric.Definition {
	t.Helper()
	cfg, err := config.Load("", overrides)
	must(t, err)
	return slices.DeleteFunc(cfg.Metrics, func(m metric.Definition) bool {
		return !slices.Contains([]string{"attendance", "likes", "views", "visitors"}, m.Name)
	})
}

func decoder(t testing.TB, overrides settings) *Decoder {
	t.Helper()
	d, err := New(metrics(t, overrides), nil)
	must(t, err)
	return d
}

// outcomes spells each reading as metric(site,key,member,amount), or metric! if it is rejected.
func outcomes(t *testing.T, overrides settings, cases [][3]string) {
	t.Helper()
	all, d := metrics(t, overrides), decoder(t, overrides)
	for _, c := range cases {
		var got []string
		for _, r := range d.Decode(&Record{Time: recordTime, Value: []byte(c[0])}) {
			name, e := all[r.Metric].Name, r.Event
			if r.Err != nil {
				got = append(got, name+"!")
				if !strings.Contains(r.Err.Error(), c[2]) {
					t.Errorf("%.99s: %q does not say %q", c[0], r.Err, c[2])
				}
				continue
			}
			if e.Remove {
				name = "-" + name
			}
			got = append(got, fmt.Sprintf("%s(%s,%s,%s,%d)", name, e.Site, e.Key, e.Member, e.Amount))
		}
		if strings.Join(got, " ") != c[1] {
			t.Errorf("%.99s: got %s, want %s", c[0], got, c[1])
		}
	}
}

func TestEvents(t *testing.T) {
	const all, like = "attendance! likes! views! visitors!", `{"type":"like","item":`
	outcomes(t, nil, [][3]string{
		{plainView, "views(shop,/items/1234,,1) visitors(shop,/items/1234,u-123456,1)"},
		{escaped, "views(,/café/😀,,1) visitors(,/café/😀,用户,1)"},
		{`{"type":"page_view","page":"/"}`, "views(,/,,1)"},
		{`{"type":"PAGE VIEW","page":"/","user":"","site":null}`, "views(,/,,1)"},
		{`{"type":"pageView","page":"/","user":null}`, "views(,/,,1)"},
		{`{"type":"page_view","user":1}`, "views! visitors!", "page is missing"},
		{`{"type":"page_view","page":""}`, "views! visitors!", "page is missing"},
		{`{"type":"page_view","page":"/","user":1.5}`, "views! visitors!", "user is a fraction"},
		{`{"type":"check_in","user":7}`, "attendance(,,7,1)"},
		{`{"type":"check_in","user":"7","place":"gym"}`, "attendance(,gym,7,1)"},
		{`{"type":"check_in","user":"007"}`, "attendance(,,007,1)"},
		{`{"type":"check_in","user":18446744073709551615}`, "attendance(,,18446744073709551615,1)"},
		{`{"type":"check_in","place":"gym"}`, "attendance!", "user is missing"},
		{`{"type":"check_in","user":1,"place":{}}`, "attendance!", "place is an object"},
		{`{"type":"unlike","item":"a","count":"2"}`, "-likes(,a,,2)"},
		{like + `1}`, "likes(,1,,1)"},
		{like + `1,"count":0}`, "likes(,1,,0)"},
		{like + `1,"count":5,"user":"u"}`, "likes(,1,,5)"},
		{like + `1,"count":"many"}`, "likes!", "count is not a whole number"},
		{like + `1,"count":10000000001}`, "likes!", "count is not a whole number"},
		{like + `1,"user":{}}`, "likes!", "user is an object"},
		{like + `1,"site":true}`, "likes!", "site is a boolean"},
		{like + `1,"ts":true}`, "likes!", "ts is a boolean"},
		{like + `1,"ts":"soon"}`, "likes!", "ts is not"},
		{like + `1,"ts":"2200-01-01"}`, "likes!", "ts is outside"},
		{like + `1,"ts":1720086400000}`, "likes(,1,,1)"},
		{like + `1,"ts":1720086400001}`, "likes!", "over a day after"},
		{like + `null}`, "likes!", "item is missing"},
		{like + `"` + strings.Repeat("x", metric.MaxKeyBytes+1) + `"}`, "likes!", "item is over"},
		{like + `1,"item":2,"ITEM":3,"x":{"item":4}}`, "likes(,2,,1)"},
		{like + "\"\xff\\ud800\"}", "likes(,\uFFFD\uFFFD,,1)"},
		{"\uFEFF" + ` {"Type":"like","ITEM":1} `, "likes(,1,,1)"},
		{`{"type":"purchase","ts":"soon"}`, ""},
		{``, ""},
		{`{}`, all, "type is missing"},
		{`7`, all, "not a JSON object"},
		{like + `1`, all, "ends too soon"},
		{like + `01}`, all, "invalid JSON at byte 24"},
		{like + `1}x`, all, "invalid JSON"},
		{like + strings.Repeat("[", 1000), all, "nested"},
		{like + `1}` + strings.Repeat(" ", maxRecordBytes), all, "over 4 MiB"},
	})
}

func TestRemappedFields(t *testing.T) {
	outcomes(t, settings{
		"fields.type": []string{"event"}, "types.page_view": []string{"hit"},
		"fields.page": []string{"ctx.page.path", "url"}, "fields.user": []string{"user.id", "anon", "ANON"},
	}, [][3]string{
		{`{"event":"hit","url":"b","ctx":{"page":{"path":"a"}},"user":{"id":1},"anon":2}`, "views(,a,,1) visitors(,a,1,1)"},
		{`{"event":"hit","url":"b","ctx":{"page":{"path":""}},"user":{"id":null},"anon":2}`, "views(,b,,1) visitors(,b,2,1)"},
		{`{"event":"hit","url":"b","ctx":[{"page":{"path":"a"}}],"user":1}`, "views(,b,,1)"},
		{`{"event":"hit","url":"b","ctx":{"page":{"path":"a"}},"ctx":{}}`, "views(,b,,1)"},
		{`{"event":"hit","url":"b","anon":null,"ANON":3}`, "views(,b,,1) visitors(,b,3,1)"},
		{`{"event":"hit","path":"a"}`, "views! visitors!", "page (ctx.page.path or url) is missing"},
		{`{"event":"page_view","url":"b"}`, ""},
	})
}

func TestRecordTimeIsTheDefault(t *testing.T) {
	d, value := decoder(t, nil), []byte(`{"type":"like","item":1}`)
	r := d.Decode(&Record{Time: recordTime, Value: value})[0]
	equal(t, []any{r.Err, r.Event.Time, r.Event.Day}, []any{nil, int64(recordTime * 1000), uint16(19907)})
	equal(t, fmt.Sprint(d.Decode(&Record{Time: -1, Value: value})[0].Err), "ts is missing, and the record has no time")
}

func BenchmarkDecode(b *testing.B) {
	r := &Record{Time: recordTime, Value: []byte(plainView)}
	b.Run("Decoder", func(b *testing.B) {
		d := decoder(b, nil)
		b.ReportAllocs()
		for b.Loop() {
			d.Decode(r)
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		var event struct {
			Type, Site, Page, User string
			TS                     int64
		}
		b.ReportAllocs()
		for b.Loop() {
			if err := json.Unmarshal(r.Value, &event); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{plainView, escaped, `{"page":"\ud800\u0041\n","x":[1e-3,-0.5,true,false,null,{}],"page":-7}`,
		"{\"page\":\"\xff\"}", `{"page": "a", "n": 10, "o":{"page":"b"},"n":01}`} {
		for n := range len(seed) + 1 {
			f.Add([]byte(seed[:n]))
		}
	}
	d, pick := decoder(f, nil), Picker(metric.Input{}, metric.Field{Paths: []string{"page"}})
	f.Fuzz(func(t *testing.T, value []byte) {
		record := &Record{Time: recordTime, Value: value}
		for _, r := range d.Decode(record) {
			if e := r.Event; r.Err == nil && (!utf8.Valid(e.Site) || !utf8.Valid(e.Key) || !utf8.Valid(e.Member)) {
				t.Fatalf("not UTF-8: %+v", e)
			}
		}
		err := d.readers[0].body.Read(value)
		if err != nil && strings.Contains(err.Error(), "nested more than") {
			return
		}
		var fields map[string]json.RawMessage
		valid := json.Unmarshal(bytes.TrimPrefix(value, []byte("\uFEFF")), &fields) == nil && fields != nil
		equal(t, err == nil, valid)
		var want string
		if raw := fields["page"]; valid && json.Unmarshal(raw, &want) == nil && len(want) <= metric.MaxKeyBytes {
			equal(t, string(pick(value)), want)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
