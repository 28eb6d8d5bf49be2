package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
	jsonformat "github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/metric"
)

const everyMetric = "attendance! likes! views! visitors!"

func TestSeveralEvents(t *testing.T) {
	const a, b, both = `{"type":"like","item":"\u0061"}`, `{"type":"like","item":"\u0062"}`, "likes(,a,,1) likes(,b,,1)"
	outcomes(t, nil, [][3]string{
		{"[" + a + "," + b + "]", both},
		{"\uFEFF [\n  " + a + ",\n  " + b + "\n]\n", both},
		{a + "\r\n\r\n" + b + "\r\n", both},
		{a + b, both},
		{"[" + a + "]\n[" + b + "]", both},
		{"\x00\x00\x00\x00\x07[" + a + "," + b + "]", both},
		{"[]", ""},
		{"[" + a + ",7," + b + "]", "likes(,a,,1) " + everyMetric + " likes(,b,,1)", "not a JSON object"},
		{a + "\n{\"type\":\n" + b, "likes(,a,,1) " + everyMetric + " likes(,b,,1)", "ends too soon"},
		{`{"type":"like","item":` + "\n" + b, everyMetric + " likes(,b,,1)", "ends too soon"},
		{"[" + a + "," + b, everyMetric, "JSON"},
		{"{\"batch\": [\n" + a + "\n", everyMetric, "ends too soon"},
		{"\x00\x00\x00\x00\x07\x02a", everyMetric, "schema_registry.url"},
		{"[" + strings.Repeat("{},", maxEvents) + "{}]", everyMetric, "over 32768 events"},
		{strings.Repeat("{}\nx\n", maxEvents), everyMetric, "over 32768 events"},
	})
}

func TestALargeRecordsReadingsAreAllocatedOnce(t *testing.T) {
	d := decoder(t, nil)
	record := Record{Time: recordTime, Value: []byte("[" + strings.Repeat("1,", maxEvents-1) + "1]")}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	readings := d.Decode(&record)
	runtime.ReadMemStats(&after)
	needed := uint64(len(readings)) * uint64(reflect.TypeFor[Reading]().Size())
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*needed {
		t.Errorf("%d readings need %d bytes, and took %d", len(readings), needed, allocated)
	}
}

func TestEventsAt(t *testing.T) {
	outcomes(t, settings{"events_at": "data.events"}, [][3]string{
		{`{"site":"s","data":{"events":[{"type":"like","item":1},{"type":"like","item":2,"site":"t"}]}}`, "likes(s,1,,1) likes(t,2,,1)"},
		{`{"data":"{\"events\":[{\"type\":\"like\",\"item\":1},{\"type\":\"like\",\"item\":2}]}"}`, "likes(,1,,1) likes(,2,,1)"},
		{`{"data":{"events":{"type":"like","item":1}}}`, "likes(,1,,1)"},
		{`{"type":"like","item":1}`, "likes(,1,,1)"},
		{`{"type":"like","item":1,"data":{"events":[]}}`, ""},
		{`{"count":2,"data":{"events":[{"type":"like","item":1}]}}`, "likes(,1,,1)"},
		{`{"type":"like","item":1,"count":2}`, "likes(,1,,2)"},
		{`{"data":{"events":7}}`, everyMetric, "no array of events"},
		{`{"page":"` + strings.Repeat("x", 8000) + `","data":{"events":[` + strings.Repeat("{},", 5000) + `{}]}}`, everyMetric, "share"},
	})
}

func TestALetterHoldsItsEventAlone(t *testing.T) {
	d := decoder(t, settings{"events_at": "batch"})
	for record, want := range map[string]string{
		`{"v":1,"batch":[{"type":"like","item":1},{"type":"like"}]}`:    `{"type":"like"}`,
		`{"user":1,"batch":[{"type":"like","item":1},{"type":"like"}]}`: `{"user":1,"batch":[{"type":"like"}]}`,
		`{"type":"like","item":1}` + "\n" + `{"type":"like"}`:           `{"type":"like"}`,
	} {
		read := d.Read(&Record{Time: recordTime, Value: []byte(record)}, new(Hints))
		event, _, _ := read.Alone(&read.Readings[1])
		equal(t, []any{string(event), read.Readings[1].Event.Index, read.Events(0)}, []any{want, uint16(2), 2})
	}
}

func TestTheIDOfARecordStandsForEachOfItsEvents(t *testing.T) {
	distinct := func(id any, record string) int {
		d := decoder(t, settings{"events_at": "batch", "dedupe.id": id, "computed.made": `(site ?? "") + string(n)`})
		read := d.Read(&Record{Time: recordTime, Key: []byte("k"), Value: []byte(record)}, new(Hints))
		hashes := map[uint64]bool{}
		for _, seen := range read.Sightings {
			hashes[seen.Hash] = true
		}
		return len(hashes)
	}
	const shared, own = `{"n":"1","batch":[{},{},{}]}`, `{"batch":[{"n":"1"},{"n":"1"},{"n":"2"},{}]}`
	equal(t, []int{distinct("n", shared), distinct("made", shared), distinct("kafka:key", own)}, []int{3, 3, 4})
	equal(t, distinct("made", `{"n":1,"batch":[{"site":"s"},{"site":"s"}]}`), 2)
	equal(t, distinct("n", `{"batch":[{"n":1.23457e+06},{"n":false}]}`), 0)
	equal(t, []int{distinct("n", own), distinct("made", own)}, []int{2, 2})
}

func TestRevisionsMayDifferInFormat(t *testing.T) {
	likes := func(s settings) metric.Definition { return metrics(t, s)[1] }
	d, err := New([]metric.Definition{likes(nil), likes(settings{"format.type": "tsv", "format.columns": "type,item,ts"})},
		[]calendar.Span{{To: 19789}, {From: 19790, To: calendar.Last}})
	must(t, err)
	for record, want := range map[string]string{
		`{"type":"like","item":"a","ts":"2024-03-07"}`: "1:! 0:a",
		"like\tlate\t2024-03-07":                       "1:!",
		"like\tb\t2024-03-08\r\nlike\nlike\tc\t\n":     "1:b 1:! 1:c",
	} {
		var got []string
		for _, r := range d.Decode(&Record{Time: recordTime, Value: []byte(record)}) {
			if r.Err != nil {
				r.Event.Key = []byte("!")
			}
			got = append(got, fmt.Sprintf("%d:%s", r.Metric, r.Event.Key))
		}
		equal(t, strings.Join(got, " "), want)
	}
}

// FuzzSeveral holds the splitting against encoding/json, and each event's readings against those that it has alone.
func FuzzSeveral(f *testing.F) {
	for _, seed := range []string{"[" + plainView + ", " + escaped + ",[1]]", plainView + "\n" + escaped + "\nx", "[] {}", "[1,]"} {
		f.Add([]byte(seed))
	}
	together, alone := decoder(f, nil), decoder(f, nil)
	var scanner jsonformat.Format
	scanner.Bind(nil)
	spell := func(readings []Reading) (all []string) {
		for _, r := range readings {
			r.Event.Index = 0
			if r.Err != nil {
				r = Reading{Metric: r.Metric, Err: r.Err}
			}
			all = append(all, fmt.Sprint(r))
		}
		return all
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		events, ok := scanner.Several(nil, value, maxEvents)
		var items []json.RawMessage
		if json.Unmarshal(value, &items) == nil && items != nil && bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) < 100 {
			equal(t, ok && slices.EqualFunc(events, items, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }), true)
		}
		if !ok || value[0] == 0 || slices.ContainsFunc(events, func(e []byte) bool { return e[0] != '{' || !json.Valid(e) }) {
			return
		}
		var want []string
		for _, event := range events {
			want = append(want, spell(alone.Decode(&Record{Time: recordTime, Value: event}))...)
		}
		equal(t, spell(together.Decode(&Record{Time: recordTime, Value: value})), want)
	})
}
