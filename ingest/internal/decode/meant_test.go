package decode

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

const lowerUUID, upperUUID = "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c", "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"

// byVersion tells what the metric mine makes of a record: as the second reader, and as the third. It holds each against what it
// gives when both share a decoder.
func byVersion(t *testing.T, s settings, r *Record) (told [2]string) {
	t.Helper()
	cfg, err := config.Load("", s)
	must(t, err)
	mine, err := cfg.Metric("mine")
	must(t, err)
	both := []metric.Definition{mine, mine}
	both[0].Reader = metric.Reader2
	shared, err := New(both, nil)
	must(t, err)
	together := shared.Read(r, new(Hints))
	for i := range both {
		alone, err := New(both[i:i+1], nil)
		must(t, err)
		told[i] = tell(alone.Read(r, new(Hints)), 0)
		equal(t, tell(together, i), told[i])
	}
	return told
}

func tell(read *Result, index int) string {
	var all []string
	for _, r := range read.Readings {
		e := r.Event
		switch {
		case r.Metric != index:
		case r.Err != nil:
			all = append(all, "!"+r.Err.Error())
		default:
			keys := bytes.Join(append([][]byte{e.Key}, e.MoreKeys...), []byte("+"))
			all = append(all, fmt.Sprintf("(%s,%s,%s,%d,%v,%v)", e.Site, keys, e.Member, e.Amount, calendar.Day(e.Day), e.Remove))
		}
	}
	return strings.Join(all, " ")
}

// versions takes cases of a record, a part of what the second reader makes of it, and a part of what the third does.
// An empty part wants no reading.
func versions(t *testing.T, mine, more settings, cases [][3]string) {
	t.Helper()
	s := settings{"metrics.mine.types": "e"}
	for key, value := range mine {
		s["metrics.mine."+key] = value
	}
	maps.Copy(s, more)
	for _, c := range cases {
		got := byVersion(t, s, &Record{Time: recordTime, Value: []byte(c[0])})
		for i, want := range c[1:] {
			if !strings.Contains(got[i], want) || want == "" && got[i] != "" {
				t.Errorf("%.200q in reader %d gives %q, want %q", c[0], i+2, got[i], want)
			}
		}
	}
}

var (
	members = settings{"kind": "bitmap", "key": "place", "member": "user", "optional": "place"}
	ranking = settings{"kind": "zset", "key": "item"}
)

func event(fields string) string { return `{"type":"e",` + fields + `}` }

func TestNamesAreTidy(t *testing.T) {
	versions(t, members, settings{"fields.user": "user,anon"}, [][3]string{
		{event(`"user":"` + upperUUID + `"`), upperUUID, "," + lowerUUID + ","},
		{event(`"user":"Ann-Marie"`), ",Ann-Marie,", ",Ann-Marie,"},
		{event(`"user":"\u00a0 8\t\r\n"`), " 8\t", ",8,"},
		{event(`"user":"   ","anon":"a"`), ",   ,", ",a,"},
		{event(`"user":1,"place":"cafe\u0301 ","site":" ` + upperUUID + `"`), "cafe\u0301 ", "(" + lowerUUID + ",café,1,"},
		{event(`"user":"\u1112\u1161\u11ab"`), "\u1112", ",한,"},
		{`{"type":"E\u200b","user":1}`, "", ",1,"},
	})
	versions(t, settings{"kind": "zset", "key": "page"}, settings{"urls.normalize": true}, [][3]string{
		{event(`"page":"/cafe%CC%81/"`), "/cafe\u0301,", ",/café,"},
	})
	versions(t, members, settings{"site_timezones": upperUUID + "=Pacific/Kiritimati"}, [][3]string{
		{event(`"user":1,"site":"` + upperUUID + `","ts":"2024-03-07T12:00:00Z"`), "03-08", "03-08"},
	})
}

func TestDimensionsAreTidyAndTextsAreNot(t *testing.T) {
	cfg, err := config.Load("", settings{"metrics.views.by": "country"})
	must(t, err)
	d, err := New(cfg.Metrics, nil)
	must(t, err)
	view := d.Decode(&Record{Time: recordTime, Value: []byte(`{"type":"page_view","page":"/","country":"DE "}`)})[0].Event
	equal(t, fmt.Sprintf("%q %q", view.Cell.Values, view.AsSent), `["DE"] ["DE "]`)
	comment := d.Decode(&Record{Time: recordTime,
		Value: []byte(`{"type":"comment","item":1,"id":2,"user":"null","text":" null\n"}`)})[0].Event
	equal(t, fmt.Sprintf("%q %q %q", comment.Author, comment.Text, comment.AsSent), `"" " null\n" []`)
}

func TestPlaceholdersAreNobody(t *testing.T) {
	cases := [][3]string{{event(`"user":"undefined","anon":"a","place":"null"`), "undefined", "(,null,a,"}}
	for _, none := range []string{"undefined", " NULL", "None", "nil", "NaN", "<nil>", "(null)", "N/A", "-", "[object Object]",
		"(not set)", "#N/A", "00000000-0000-0000-0000-000000000000", strings.Repeat("0", 32)} {
		cases = append(cases, [3]string{event(`"user":"` + none + `"`), none, "is missing"})
	}
	for _, somebody := range []string{"0", "Nan", "Nil", "nullable", "-1", "00000000-0000-0000-0000-000000000001"} {
		cases = append(cases, [3]string{event(`"user":"` + somebody + `"`), somebody, "," + somebody + ","})
	}
	versions(t, members, settings{"fields.user": "user,anon"}, cases)
}

func TestRepeatsGoByTidyIDs(t *testing.T) {
	d := decoder(t, settings{"dedupe.id": "n"})
	seen := func(id string) []Sighting {
		return slices.Clone(d.Read(&Record{Time: recordTime, Value: []byte(event(`"n":"` + id + `"`))}, new(Hints)).Sightings)
	}
	equal(t, seen(upperUUID), seen(lowerUUID))
	equal(t, []int{len(seen(lowerUUID)), len(seen("undefined"))}, []int{1, 0})
}

func TestNamesWithDots(t *testing.T) {
	versions(t, members, settings{"fields.user": "a.b.c,anon", "fields.place": "p.q.r.s.t.u.v"}, [][3]string{
		{event(`"a.b.c":1,"a":{"b":{"c":2}}`), ",2,", ",2,"},
		{event(`"a.b.c":1,"anon":2`), ",2,", ",1,"},
		{event(`"A.B":{"c":1}`), "missing", ",1,"},
		{event(`"a":{"b.c":1,"b":{}}`), "missing", ",1,"},
		{event(`"anon":1,"p":{"q":{"r.s.t.u.v":"x"}}`), "(,,1,", "(,x,1,"},
	})
	versions(t, members, settings{"fields.user": "user.id", "format.type": "tsv", "format.columns": "type,user.id"},
		[][3]string{{"e\t7", "missing", ",7,"}, {"e\t7\ne\t8", "missing", ",8,"}})
	versions(t, members, settings{"computed.user": "lower(who.name)"}, [][3]string{{event(`"who.name":"A"`), "missing", ",a,"}})
	r := &Record{Time: recordTime, Value: []byte(event(`"n":1`))}
	r.AddHeader("user.id", []byte("7"))
	equal(t, string(decoder(t, settings{"fields.user": "header:user.id", "types.check_in": "e"}).Decode(r)[0].Event.Member), "7")
}

func TestATimeOfZeroIsNone(t *testing.T) {
	const then, outside = "1970-01-01", "is outside"
	cases := [][3]string{{event(`"item":1,"ts":0`), then, "2024-07-03"}, {event(`"item":1,"ts":1`), then, then}}
	for zero, before := range map[string]string{`0`: then, `"0"`: then, `0.0`: then, `" "`: "is not", `"1970-01-01T00:00:00.000Z"`: then,
		`"1970-01-01 00:00:00"`: then, `"0001-01-01T00:00:00Z"`: outside, `"0000-00-00 00:00:00"`: outside, `-62135596800000`: outside,
		`{"epochSecond":0,"nano":0}`: then, `"1970-01-01T00:00:00-05:00"`: then, `"1970-01-01T00:00:00+09:00"`: then, `-1`: "!",
		`"1969-12-31 19:00:00"`: "!", `"1/1/0001 12:00:00 AM"`: "!", `-6795364578871345152`: "!"} {
		cases = append(cases, [3]string{event(`"item":1,"ts":` + zero + `,"sent":"2024-03-07"`), before, "2024-03-07"})
	}
	versions(t, ranking, settings{"fields.ts": "ts,sent", "timezone": "Asia/Tokyo"}, cases)
}

func TestATimeOfZeroGivesWayToTheWrappers(t *testing.T) {
	var cases [][3]string
	for zero, before := range map[string]string{`0`: "1970-01-01", `"0001-01-01T00:00:00Z"`: "is outside"} {
		cases = append(cases, [3]string{`{"ts":"2024-03-07","batch":[` + event(`"item":1,"ts":`+zero) + `]}`, before, "2024-03-07"},
			[3]string{`{"ts":0,"batch":[` + event(`"item":1,"ts":`+zero) + `]}`, before, "2024-07-03"})
	}
	versions(t, ranking, settings{"events_at": "batch"}, cases)
}

func TestHistoryKeepsItsTimes(t *testing.T) {
	s := settings{"metrics.mine.kind": "zset", "metrics.mine.types": "e", "ts_tolerance": "72h", "fields.ts": "ts,sent"}
	for fields, want := range map[string][2]string{
		`"ts":"2022-03-07"`:                     {"2024-07-03", "2022-03-07"},
		`"ts":"2141-01-01","sent":"2022-03-07"`: {"2024-07-03", "2022-03-07"},
		`"ts":"2141-01-01"`:                     {"2024-07-03", "over a day after"},
		`"n":1`:                                 {"2024-07-03", "2024-07-03"},
	} {
		r := &Record{Time: recordTime, Value: []byte(event(fields))}
		live := byVersion(t, s, r)
		r.AddHeader(metric.OwnTimesHeader, nil)
		marked := byVersion(t, s, r)
		if live[0] != live[1] || marked[0] != marked[1] || !strings.Contains(live[1], want[0]) || !strings.Contains(marked[1], want[1]) {
			t.Errorf("%s gives %q, and %q as history; want %q", fields, live, marked, want)
		}
	}
}

func TestFloatNoise(t *testing.T) {
	const unfit = "more digits"
	versions(t, settings{"kind": "zset", "amount": "price", "scale": 2}, nil, [][3]string{
		{event(`"price":139.92999999999998`), unfit, ",13993,"}, {event(`"price":"-4.9900000000000002"`), unfit, ",-499,"},
		{event(`"price":19.989999771118164`), unfit, ",1999,"}, {event(`"price":12.505000114440918`), unfit, unfit},
		{event(`"price":12.505`), unfit, unfit}, {event(`"price":12.504999999999999`), unfit, unfit},
	})
	versions(t, settings{"kind": "zset", "amount": "line", "scale": 2}, settings{"computed.line": "a - b"}, [][3]string{
		{event(`"a":100.1,"b":100`), unfit, ",10,"},
	})
	versions(t, settings{"kind": "zset", "amount": "n"}, nil, [][3]string{
		{event(`"n":3.0000000000000004`), "a fraction", ",3,"}, {event(`"n":2.5`), "a fraction", "not a whole number"},
	})
}

func TestEventsInAString(t *testing.T) {
	a, b := event(`"item":"a"`), event(`"item":"b"`)
	quote := strconv.Quote
	const update = "metric update"
	versions(t, ranking, nil, [][3]string{
		{quote(a), update, "(,a,"}, {quote(quote(a)), update, "(,a,"}, {quote("[" + a + "," + b + "]"), update, ") (,b,"},
		{quote(a) + "\n" + quote(b), update, ") (,b,"},
		{"[" + a + "," + quote(b) + "]", "false) !the record is not a JSON object", ") (,b,"},
		{`"a"`, "not a JSON object", "not a JSON object"}, {quote(`{"type":`), "not a JSON object", "ends too soon"},
	})
	versions(t, ranking, settings{"events_at": "batch"}, [][3]string{
		{quote(`{"site":"s","batch":[` + quote(a) + `]}`), "not a JSON object", "(s,a,"},
	})
	earlier := metrics(t, settings{"dedupe.id": "item"})[1:2]
	earlier[0].Reader = metric.Reader2
	d, err := New(earlier, nil)
	must(t, err)
	equal(t, len(d.Read(&Record{Time: recordTime, Value: []byte("[" + a + "," + quote(b) + "]")}, new(Hints)).Sightings), 1)
}

func TestEventsUnderNestedArrays(t *testing.T) {
	const untyped = "type is missing"
	a, b := event(`"item":"a"`), event(`"item":"b"`)
	versions(t, ranking, settings{"events_at": "x.y.z"}, [][3]string{
		{`{"site":"s","x":[{"y":[{"z":[` + a + `]},{}]},{"site":"t","y":[{"z":[` + b + `]}]}]}`,
			untyped, "(s,a,,1,2024-07-03,false) (t,b,"},
		{`{"site":"s","x":{"site":"t","y":{"z":[` + a + `]}}}`, "(s,a,", "(t,a,"},
		{`{"x":{"y":{"z":[[` + a + `],[[` + b + `]]]}}}`, "not a JSON object", ") (,b,"},
		{`{"x":{},"x.y":[{"z":` + a + `}]}`, untyped, "(,a,"},
		{`{"x":[{"y":[{"z":[]}]}]}`, untyped, ""},
		{`{"x":[{"y":[{"misspelt":[` + a + `]}]}]}`, untyped, untyped},
		{`{"x":[{"y":7},{"y":[{"z":[` + a + `]}]}]}`, untyped, "no array of events (,a,"},
		{`{"x":[{"y":[{"z":7},{"z":[` + a + `]}]}]}`, untyped, "no array of events (,a,"},
		{`{"x":[` + strings.Repeat(`{"y":{"z":[{},{}]}},`, maxEvents/2) + `{"y":{"z":[{}]}}]}`, untyped, "over 32768 events"},
	})
	d := decoder(t, settings{"events_at": "x.y"})
	read := d.Read(&Record{Time: recordTime, Value: []byte(`{"v":1,"x":[{"y":[]},{"user":2,"y":[[{"type":"like"}],[` + a + `]]}]}`)},
		new(Hints))
	alone, _, _ := read.Alone(&read.Readings[0])
	equal(t, string(alone), `{"v":1,"x":[{"user":2,"y":[[{"type":"like"}]]}]}`)
}

func TestAnEventThatHasNobodyTakesItsWrappersUser(t *testing.T) {
	var cases [][3]string
	for own, before := range map[string]string{`null`: "missing", `"undefined"`: "undefined", `" "`: ", ,"} {
		cases = append(cases, [3]string{`{"user":7,"place":"p","batch":[` + event(`"place":"null","user":`+own) + `]}`,
			before, "(,null,7,"})
	}
	versions(t, members, settings{"events_at": "batch"}, cases)
}

func TestARecordsKeysAreBounded(t *testing.T) {
	const items, events = 2000, 2000
	record := `{"type":"like","item":[` + strings.Repeat("1,2,", items/2) + `3],"batch":[` + strings.Repeat("{},", events-1) + `{}]}`
	d := decoder(t, settings{"events_at": "batch"})
	for range 2 {
		readings := d.Decode(&Record{Time: recordTime, Value: []byte(record)})
		counted := slices.IndexFunc(readings, func(r Reading) bool { return r.Err != nil })
		equal(t, []int{len(readings), counted}, []int{events, maxRecordKeys/(items+1) + 1})
		equal(t, len(d.readers[0].keys), 3*counted)
	}
}

func TestConditionsCompareTidyText(t *testing.T) {
	const counted = "(,1,"
	where := `plan == "pro" or id in ["` + upperUUID + `"] or "vip" in (tags ?? []) or name == "e` + "\u0301" + `" or note == ""`
	versions(t, settings{"kind": "zset", "key": "item", "where": where}, nil, [][3]string{
		{event(`"item":1,"plan":"pro   "`), "", counted}, {event(`"item":1,"plan":"Pro"`), "", ""},
		{event(`"item":1,"id":"` + upperUUID + `"`), counted, counted}, {event(`"item":1,"id":"` + lowerUUID + `"`), "", counted},
		{event(`"item":1,"tags":[" vip"]`), "", counted}, {event(`"item":1,"name":"é"`), "", counted},
		{event(`"item":1,"note":"  "`), "", counted},
	})
	versions(t, settings{"kind": "zset", "key": "item", "where": `upper(id) == "` + upperUUID + `"`}, nil, [][3]string{
		{event(`"item":1,"id":"` + upperUUID + `"`), counted, counted}, {event(`"item":1,"id":"` + lowerUUID + `"`), counted, counted},
	})
}

func TestArraysAsKeys(t *testing.T) {
	const array = "is an array"
	versions(t, ranking, settings{"fields.item": "item,other"}, [][3]string{
		{event(`"item":["b","a"," a",null,"",7,7.0,true,"e\u0301"]`), array, ",7+a+b+true+é,"},
		{event(`"item":[ ],"other":"o"`), array, "(,o,"}, {event(`"item":[null]`), array, "is missing"},
		{event(`"item":["a",{}]`), array, "an object among"}, {event(`"item":[1.5]`), array, "a fraction"},
		{"[" + event(`"item":["\u0061","\u0062"]`) + "," + event(`"item":["\u0063","\u0064"]`) + "," + event(`"item":"x"`) + "]", array,
			"(,a+b,,1,2024-07-03,false) (,c+d,,1,2024-07-03,false) (,x,"},
		{event(`"item":[` + strings.Repeat("1,", maxKeys) + `1]`), array, "over 32768 values"},
	})
	versions(t, ranking, settings{"computed.item": `map(items, .id)`}, [][3]string{
		{event(`"items":[{"id":9007199254740993},{"id":123456789012345678901},{"id":-0}]`), array,
			",0+123456789012345678901+9007199254740993,"},
	})
	versions(t, ranking, settings{"format.type": "tsv", "format.columns": "type,item"}, [][3]string{
		{"e\t[\"b\", \"a\"]", `["b"`, ",a+b,"}, {"e\tc\ne\t[\"b\"]", `["b"`, "(,b,"},
		{"e\t[]", "[]", "is missing"}, {"e\t[draft] a", "[draft] a", ",[draft] a,"},
	})
	versions(t, ranking, settings{"computed.item": `split(tags, ",")`}, [][3]string{{event(`"tags":"a, b"`), array, ",a+b,"}})
}

func TestAnyType(t *testing.T) {
	versions(t, settings{"kind": "set", "member": "user", "types": "*,like", "remove_types": "left"}, nil, [][3]string{
		{`{"type":"opened","user":1}`, "", "false)"}, {`{"type":"Left","user":1}`, "true)", "true)"}, {`{"user":1}`, "missing", "missing"},
	})
	outcomes(t, settings{"types.check_in": "*,like"}, [][3]string{
		{`{"type":"like","item":1,"user":2}`, "attendance(,,2,1) likes(,1,,1)"},
		{`{"type":"page_view","page":1,"user":2}`, "attendance(,,2,1) views(,1,,1) visitors(,1,2,1)"},
	})
}

func TestAnEventsOwnZoneDecidesItsDay(t *testing.T) {
	d := decoder(t, settings{"metrics.attendance.day_zone": "tz", "timezone": "Europe/Prague",
		"site_timezones": []any{map[string]any{"site": "jp", "timezone": "Asia/Tokyo"}}, "types.like": "check_in", "fields.item": "user"})
	for fields, want := range map[string]string{
		`"tz":"America/New_York"`: "03-06", `"tz":"america/new_york"`: "03-06", `"tz":"-05:00"`: "03-06", `"tz":"GMT-5"`: "03-06",
		`"tz":"-05"`: "03-06", `"tz":"Etc/Unknown"`: "03-07", `"tz":"utc"`: "03-07", `"tz":"Z"`: "03-07",
		`"tz":"undefined"`: "03-07", `"n":1`: "03-07",
		`"tz":"Pacific/Kiritimati","ts":"2024-03-07 10:59"`: "03-07", `"tz":"+14:00","ts":"2024-03-07T10:00:00Z"`: "03-08",
		`"tz":"Pacific/Kiritimati","ts":"2024-03-07 11:00"`: "03-08", `"tz":"-11:00","ts":"2024-03-07"`: "03-07",
		`"tz":"+14:00","ts":"2024-03-07 18:59","site":"jp"`: "03-07", `"tz":"+14:00","ts":"2024-03-07 19:00","site":"jp"`: "03-08",
		`"tz":"Mars/Olympus"`: "not a time zone", `"tz":"Local"`: "not a time zone", `"tz":"localtime"`: "not a time zone",
		`"tz":-300`: "not a time zone", `"tz":-5`: "not a time zone",
	} {
		got := d.Decode(&Record{Time: recordTime, Value: []byte(`{"type":"check_in","user":1,"ts":"2024-03-07T01:30:00Z",` + fields + `}`)})
		if told := tell(&Result{Readings: got}, 0); !strings.Contains(told, want) || got[1].Err != nil {
			t.Errorf("%s gives %s, want %s; and for another metric %v", fields, told, want, got[1].Err)
		}
	}
}

func TestRulesOnNetworksAndWithExceptions(t *testing.T) {
	const counted = "(,1,"
	from := func(ip string) string { return event(`"item":1,"ip":"` + ip + `"`) }
	versions(t, ranking, settings{"ignore.office.field": "ip", "ignore.office.networks": "172.16.0.9/12,FC00::/7,::ffff:9.9.9.9",
		"ignore.bots.field": "agent", "ignore.bots.contains": "bot", "ignore.bots.except": "CUBOT",
		"ignore.us.field": "user", "ignore.us.equals": []any{"8", "e\u0301"}}, [][3]string{
		{from("172.31.0.1:80, 8.8.8.8"), "", ""}, {from("::ffff:172.16.0.1"), "", ""}, {from("[FD00::1%eth0]:1"), "", ""},
		{from("9.9.9.9"), "", ""},
		{from("172.32.0.1"), counted, counted}, {from("8.8.8.8, 172.16.0.1"), counted, counted}, {from("none"), counted, counted},
		{event(`"item":1,"agent":"Googlebot"`), "", ""}, {event(`"item":1,"agent":"Android; Cubot X30"`), counted, counted},
		{event(`"item":1,"user":"  8"`), counted, ""}, {event(`"item":1,"user":"é"`), counted, ""},
	})
}

func TestAStepIntoNothingGivesNothing(t *testing.T) {
	versions(t, members, settings{"computed.place": `find(attributes, .key == "place").value`}, [][3]string{
		{event(`"user":1,"attributes":[{"key":"other"}]`), "computed.place failed", "(,,1,"},
	})
}

func TestParamSeesTheQueryOfANormalisedPage(t *testing.T) {
	outcomes(t, settings{"urls.normalize": true, "computed.item": `page + param(page ?? "", "c")`}, [][3]string{
		{`{"type":"like","page":"https://example.com/a/?c=x"}`, "likes(,/ax,,1)"},
	})
}

func TestARecordThatIsNotText(t *testing.T) {
	var zipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression) // which leaves its lines to be seen
	_, _ = w.Write([]byte("\n" + event(`"item":1`) + "\n"))
	must(t, w.Close())
	const pack, packed = "\x82\xa4type\xa1e\xa4item\x01", "not text: it starts with 82 a4 74 79"
	versions(t, ranking, nil, [][3]string{
		{pack, packed, packed}, {zipped.String(), "(,1,", "but gzip: it starts with 1f 8b 08 00"},
		{"\x1f\x8b", "gzip", "gzip"}, {"{\x00\"\x00", "7b 00 22 00", "7b 00 22 00"},
		{"{\"a\":\"\x01\"}", "invalid JSON", "invalid JSON"}, {"plain words", "not a JSON object", "not a JSON object"},
	})
	versions(t, ranking, settings{"format.type": "tsv", "format.columns": "item,type"}, [][3]string{
		{pack, "number of cells", packed}, {"\xe9\te\nb\te", ") (,b,", ") (,b,"}, {"\xc9lise\nb\te", "(,b,", "(,b,"},
	})
	const unknown = "has no schema with the id 7"
	versions(t, ranking, settings{"schema_registry.url": "http://registry.invalid"}, [][3]string{
		{"\x00\x00\x00\x00\x07\x02a", unknown, unknown},
	})
}

// FuzzNested checks that each event under events_at is JSON again when it is put back into its wrappers.
func FuzzNested(f *testing.F) {
	for _, seed := range []string{`{"x":[{"y":[{"a":1},[{"b":2}]]},{"y":{}}]}`, `{"x":"{\"y\":[\"{}\"]}"}`, `"{\"x.y\":[{}]}"`} {
		f.Add([]byte(seed))
	}
	d := decoder(f, settings{"events_at": "x.y", "fields.item": "a,b"})
	f.Fuzz(func(t *testing.T, value []byte) {
		read := d.Read(&Record{Time: recordTime, Value: value}, new(Hints))
		for i := range read.Readings {
			if alone, _, _ := read.Alone(&read.Readings[i]); alone != nil && json.Valid(value) && !bytes.Contains(value, []byte(`\`)) {
				equal(t, json.Valid(alone), true)
			}
		}
	})
}
