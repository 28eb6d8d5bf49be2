package decode

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

func describe(readings []Reading, index func(int) int) (all []string) {
	for _, r := range readings {
		if r.Err != nil {
			all = append(all, fmt.Sprint(index(r.Metric), r.Err))
		} else {
			all = append(all, fmt.Sprint(index(r.Metric), r.Event))
		}
	}
	return all
}

// Whatever revisions share in a decoder, each must read a record as it would alone, and only on its own days.
func TestRevisionsReadAsTheyWouldAlone(t *testing.T) {
	const firstDay = 19_800
	variants := []settings{nil, {"fields.type": "event,type"}, {"fields.site": "app"}, {"timezone": "Asia/Tokyo"}, {"fields.ts": "at"},
		{"types.like": "like,fave"}, {"ignore.bots": settings{"field": "user", "equals": "bot"}}}
	var pool []metric.Definition
	for _, overrides := range variants {
		pool = append(pool, metrics(t, overrides)...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 200 {
		var revisions []metric.Definition
		var days []calendar.Span
		var alone []*Decoder
		for range 1 + random.IntN(8) {
			from := calendar.Day(firstDay + random.IntN(3))
			revisions = append(revisions, pool[random.IntN(len(pool))])
			days = append(days, calendar.Span{From: from, To: []calendar.Day{from, from + 1, calendar.Last}[random.IntN(3)]})
			d, err := New(revisions[len(revisions)-1:], nil)
			must(t, err)
			alone = append(alone, d)
		}
		together, err := New(revisions, days)
		must(t, err)
		for range 50 {
			moment := func() string {
				return pick(fmt.Sprint(firstDay*86400+random.IntN(4*86400)), "null", `"never"`, fmt.Sprint(firstDay*86400))
			}
			r := Record{Time: (firstDay + 3) * 86400_000}
			r.Value = fmt.Appendf(nil, `{%q:%q,"ts":%s,"at":%s,"app":%s,"user":%q,"page":1,"item":1%s`,
				pick("type", "event"), pick("like", "fave", "page_view"), moment(), moment(),
				pick("1", "[]"), pick("1", "bot"), pick("}", "}", "}", ""))
			var want []string
			for i, d := range alone {
				own := slices.DeleteFunc(d.Decode(&r), func(r Reading) bool {
					day := calendar.Day(r.Event.Day)
					if day == 0 {
						day = calendar.Last
					}
					return day < days[i].From || day > days[i].To
				})
				want = append(want, describe(own, func(int) int { return i })...)
			}
			isStray := func(r Reading) bool { return errors.Is(r.Err, errStray) }
			got := describe(slices.DeleteFunc(together.Decode(&r), isStray), func(i int) int { return i })
			if slices.Sort(got); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s on %v\n got %v\nwant %v", r.Value, days, got, want)
			}
		}
	}
}

func FuzzResendHeader(f *testing.F) {
	f.Add([]byte("\x02\x20headcount-resend\x64" + `{"letter":"1/2/3","metrics":["likes"],"time":1000}`))
	d := decoder(f, nil)
	f.Fuzz(func(t *testing.T, headers []byte) {
		read := d.Read(&Record{Time: recordTime, Value: []byte(`{"type":"page_view","page":"/","user":1}`), Headers: headers}, new(Hints))
		for _, r := range read.Readings {
			if read.Resent != nil && !slices.Contains(read.Resent.Metrics, d.metrics[r.Metric].name) {
				t.Errorf("%s read a copy that is for %v", d.metrics[r.Metric].name, read.Resent.Metrics)
			}
		}
	})
}
