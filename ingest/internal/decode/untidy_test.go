package decode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/metric"
)

func TestFloatsAndBooleans(t *testing.T) {
	user := func(id, want, reason string) [3]string {
		return [3]string{`{"type":"check_in","user":` + id + `}`, want, reason}
	}
	outcomes(t, nil, [][3]string{
		user("48213.0", "attendance(,,48213,1)", ""), user("2.345678E7", "attendance(,,23456780,1)", ""),
		user("1e+06", "attendance(,,1000000,1)", ""), user("-0.0", "attendance(,,0,1)", ""), user(`"7.0"`, "attendance(,,7.0,1)", ""),
		user("9007199254740991.0", "attendance(,,9007199254740991,1)", ""),
		user("9007199254740992.0", "attendance!", "lost digits"), user("1.2345678901234567E18", "attendance!", "lost digits"),
		user("1.23457e+06", "attendance!", "lost digits"), user("7.5", "attendance!", "a fraction"),
		user("true", "attendance!", "a boolean"),
		{`{"type":"like","item":false,"count":2.0,"site":3.0}`, "likes(3,false,,2)"},
		{`{"type":"like","item":1,"count":"2.0"}`, "likes(,1,,2)"},
	})
}

func TestMissingAndComputed(t *testing.T) {
	outcomes(t, settings{
		"missing": []any{"-", nil, 0}, "fields.user": "uid,visitor,anon", "fields.item": "source", "fields.place": "room",
		"computed.visitor": `ip + "|" + agent`, "computed.page": `replaceRegex(page, "/[0-9]+", "/:id")`,
		"computed.source": `domain(domain) ?? "direct"`, "computed.room": "upper(floor)", "computed.floor": `"f" + storey`,
	}, [][3]string{
		{`{"type":"page_view","page":"/a/1/b/22","uid":" NULL ","ip":"i","agent":"a"}`,
			"views(,/a/:id/b/:id,,1) visitors(,/a/:id/b/:id,i|a,1)"},
		{`{"type":"check_in","uid":0,"ip":"i","agent":"-","anon":"x","storey":"1"}`, "attendance(,F1,x,1)"},
		{`{"type":"check_in","uid":1,"storey":1}`, "attendance!", "computed.floor failed"},
		{`{"type":"page_view","page":"-"}`, "views! visitors!", "page is missing"},
		{`{"type":"like","domain":"HTTPS://me@WWW.xn--Bcher-kva.example.:8443/a?b"}`, "likes(,bücher.example,,1)"},
		{`{"type":"like","domain":"Example.com/a"}`, "likes(,example.com,,1)"},
		{`{"type":"like","domain":"/a"}`, "likes(,direct,,1)"},
		{`{"type":"like","domain":"about:blank"}`, "likes(,direct,,1)"},
		{`{"type":"like"}`, "likes(,direct,,1)"},
	})
}

func TestHostsInAnySpelling(t *testing.T) {
	var cases [][3]string
	for _, host := range []string{"xn--bcher-kva.example", "BÜCHER.example.", `bu\u0308cher。example:443`, "b%C3%BCcher.example"} {
		cases = append(cases, [3]string{`{"type":"page_view","page":"https://` + host + `/a"}`, "views(,bücher.example/a,,1)"})
	}
	outcomes(t, settings{"urls.normalize": true, "urls.keep_host": true}, cases)
}

func TestUnitsToleranceAndParts(t *testing.T) {
	const own = "2024-07-03T09:46:40Z"
	tolerant, inDays := settings{"ts_tolerance": "3d", "fields.ts": "ts,sent"}, settings{"ts_unit": "days", "timezone": "America/Lima"}
	for _, c := range []struct {
		settings     settings
		fields, want string
	}{
		{inDays, `"ts":19789`, "2024-03-07T05:00:00Z"},
		{inDays, `"ts":"19789.5"`, "2024-03-07T17:00:00Z"},
		{inDays, `"ts":"2024-03-07T10:00:00Z"`, "2024-03-07T10:00:00Z"},
		{inDays, `"ts":1709805600000`, "outside"},
		{settings{"ts_unit": "ms"}, `"ts":86400000`, "1970-01-02T00:00:00Z"},
		{settings{"ts_unit": "Seconds"}, `"ts":20240307`, "1970-08-23T06:18:27Z"},
		{tolerant, `"ts":"2141-01-01","sent":"2024-07-01"`, "2024-07-01T00:00:00Z"},
		{tolerant, `"ts":"0001-01-01","sent":-1`, own},
		{tolerant, `"ts":"0000-00-00 00:00:00","sent":"+056154-03-07T00:00:00Z"`, own},
		{tolerant, `"ts":"2024-07-05"`, "2024-07-05T00:00:00Z"},
		{tolerant, `"ts":"soon"`, "is not"},
		{nil, `"ts":[2024,3,7]`, "2024-03-07T00:00:00Z"},
		{nil, `"ts":[2024, 3, 7, 10, 0, 5, 120000000]`, "2024-03-07T10:00:05.12Z"},
		{nil, `"ts":[2024,3,7,10,0,"+01:00"]`, "2024-03-07T09:00:00Z"},
		{nil, `"ts":[2024,3,7,10,0,0,"Asia/Tokyo"]`, "2024-03-07T01:00:00Z"},
		{nil, `"ts":{"year":2024,"month":"MARCH","monthValue":3,"dayOfMonth":7,"hour":10}`, "2024-03-07T10:00:00Z"},
		{nil, `"ts":{"epochSecond":1709805600,"nano":5000}`, "2024-03-07T10:00:00.000005Z"},
		{nil, `"ts":[2024,2,30]`, "is not"},
		{nil, `"ts":[10,0]`, "is an array"},
	} {
		r := decoder(t, c.settings).Decode(&Record{Time: recordTime, Value: []byte(`{"type":"like","item":1,` + c.fields + `}`)})[0]
		got := time.UnixMicro(r.Event.Time).UTC().Format(time.RFC3339Nano)
		if r.Err != nil {
			got = r.Err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %v gives %s, want %s", c.fields, c.settings, got, c.want)
		}
	}
}

func TestTheFirstReaderRejectsWhatItDid(t *testing.T) {
	all := metrics(t, nil)
	all = append(all[1:2], all[1])
	all[0].Reader = metric.Reader1
	d, err := New(all, nil)
	must(t, err)
	const like = `{"type":"like","item":`
	for _, record := range []string{like + "7.0}", like + "true}", like + `7,"count":"2.0"}`, like + `7,"ts":[2024,3,7]}`,
		"[" + like + "7}]", "\x00\x00\x00\x00\x01" + like + "7}"} {
		got := d.Decode(&Record{Time: recordTime, Value: []byte(record)})
		if len(got) != 2 || !strings.Contains(fmt.Sprint(got[0].Err), "headcount metric update") || got[1].Err != nil {
			t.Errorf("%s gives %v", record, got)
		}
	}
	for _, record := range []string{like + "7.5}", "[1"} {
		if reason := d.Decode(&Record{Time: recordTime, Value: []byte(record)})[0].Err.Error(); strings.Contains(reason, "update") {
			t.Error(reason)
		}
	}
}

func TestATimeIsSpelledForASchema(t *testing.T) {
	retime, err := Retimer(metrics(t, settings{"timezone": "Asia/Tokyo"})[0].Input)
	must(t, err)
	for _, ts := range []string{`"2024-03-07 19:00"`, `[2024,3,7,19,0]`, `1709805600`} {
		equal(t, string(retime([]byte(`{"ts":`+ts+`,"a":1}`))), `{"ts":"2024-03-07T10:00:00Z","a":1}`)
	}
}

func TestProtobufsUnsetNumbers(t *testing.T) {
	file := filepath.Join(t.TempDir(), "event.proto")
	must(t, os.WriteFile(file, []byte(`syntax = "proto3";
		message Event { enum T { CHECK_IN = 0; LIKE = 1; } T type = 1; int64 user_id = 2; string anon = 3; int64 ts = 4; int32 count = 5;
			repeated Event events = 6; }`), 0o600))
	s := settings{"format.type": "protobuf", "format.schema_file": file, "fields.user": "userId,anon", "fields.item": "anon"}
	cases := [][3]string{
		{"\x10\x07\x1a\x01a", "attendance(,,7,1)"}, {"\x1a\x01a", "attendance(,,a,1)"}, {"\x10\x00", "attendance(,,0,1)"},
		{"\x08\x01\x1a\x01a", "likes(,a,,1)"}, {"\x1a\x05a", everyMetric, "ends too soon"},
	}
	outcomes(t, s, cases)
	s["events_at"] = "events"
	outcomes(t, s, append(cases, [3]string{"\x32\x02\x10\x07\x32\x03\x1a\x01a", "attendance(,,7,1) attendance(,,a,1)"}))
}
