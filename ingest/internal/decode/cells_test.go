package decode

import (
	"fmt"
	"testing"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// ownDecoder has every metric, and not only the default ones.
func ownDecoder(t *testing.T, overrides settings) *Decoder {
	cfg, err := config.Load("", overrides)
	must(t, err)
	d, err := New(cfg.Metrics, nil)
	must(t, err)
	return d
}

// shown is what a metric of the type x makes of a record with some more fields.
func shown(d *Decoder, fields string, show func(metric.Event) any) string {
	sent := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	readings := d.Decode(&Record{Time: sent.UnixMilli(), Value: []byte(`{"type":"x",` + fields + `}`)})
	switch {
	case len(readings) == 0:
		return "ignored"
	case readings[0].Err != nil:
		return readings[0].Err.Error()
	}
	return fmt.Sprint(show(readings[0].Event))
}

func TestAmounts(t *testing.T) {
	money := ownDecoder(t, settings{"metrics.m": settings{"kind": "zset", "types": "x", "amount": "n", "scale": 2, "optional": "n"}})
	times := ownDecoder(t, settings{"metrics.m": settings{"kind": "histogram", "types": "x", "amount": "n", "optional": "n"}})
	const noNumber = "n is not a number such as 12.50, with a point and with no commas or currency"
	for text, want := range map[string][2]string{
		`0.29`: {"29", "0.29"}, `" -7.250"`: {"-725", "-7.25"}, `1.25E1`: {"1250", "12.5"}, `null`: {"0", "ignored"},
		`1.005`:   {"n has more digits after the point than scale: 2 allows", "1.005"},
		`1e19`:    {"n is not within 10000000000 of zero", "n is not within 1e+18 of zero"},
		`"12,50"`: {noNumber, noNumber}, `"NaN"`: {noNumber, noNumber},
	} {
		equal(t, shown(money, `"n":`+text, func(e metric.Event) any { return e.Amount }), want[0])
		equal(t, shown(times, `"n":`+text, func(e metric.Event) any { return e.Measure }), want[1])
	}
}

func TestWhere(t *testing.T) {
	d := ownDecoder(t, settings{"fields.buyer": "actor,user", "metrics.m": settings{"kind": "zset", "types": "x", "key": "page",
		"where": `buyer.plan != "" and (total > 9.5 or "vip" in tags)`}})
	const failed = "where failed: invalid operation: string > float64, at line 1, column 29"
	for fields, want := range map[string]string{
		`"page":"/","User":{"plan":"pro"},"total":10`:                "/",
		`"page":"/","actor":{"plan":"a"},"total":1.5,"tags":["vip"]`: "/",
		`"actor":{"plan":""},"total":10`:                             "ignored",
		`"total":10`:                                                 "page is missing or empty",
		`"page":"/","total":"10","user":{"plan":"a"},"tags":[]`:      failed,
	} {
		equal(t, shown(d, fields, func(e metric.Event) any { return string(e.Key) }), want)
	}
}

func TestDaysAndPeriods(t *testing.T) {
	d := ownDecoder(t, settings{"timezone": "Europe/Prague", "day_starts": "04:00", "site_timezones": "in=Asia/Kolkata",
		"metrics.m": settings{"kind": "zset", "types": "x", "every": "1h"}})
	show := func(e metric.Event) any {
		return fmt.Sprint(calendar.Day(e.Day), " ", time.Unix(60*int64(e.Cell.Period), 0).UTC().Format("02 15:04"))
	}
	for fields, want := range map[string]string{
		`"ts":"2024-03-08 03:59"`:              "2024-03-07 08 02:00",
		`"ts":"2024-03-08 04:00"`:              "2024-03-08 08 03:00",
		`"ts":"2024-03-08"`:                    "2024-03-08 08 03:00",
		`"ts":"8 March 2024"`:                  "2024-03-08 08 03:00",
		`"ts":"2024-10-27T00:30:00Z"`:          "2024-10-26 27 00:00",
		`"ts":"2024-10-27T01:30:00Z"`:          "2024-10-26 27 01:00",
		`"ts":"2024-03-08 04:10","site":"in"`:  "2024-03-08 07 22:30",
		`"ts":"2024-03-07T22:29Z","site":"in"`: "2024-03-07 07 21:30",
	} {
		equal(t, shown(d, fields, show), want)
	}
}
