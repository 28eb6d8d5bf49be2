package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSpellingsOfOneDefinition(t *testing.T) {
	clean, err := load(t, `
day_starts: "04:00"
site_timezones: [{site: JP.example.com, timezone: Asia/Tokyo}]
metrics: {views: {by: [country, device], every: 1h, where: a > 1}}`, nil)
	must(t, err)
	untidy, err := load(t, `metrics: {views: {by: "device, country", every: 60m, where: " a > 1\n"}}`,
		map[string]any{"day_starts": "4 AM"}, "SITE_TIMEZONES=JP.example.com=Asia/Tokyo")
	must(t, err)
	expect(t, definition(t, clean, "views"), definition(t, untidy, "views"))

	unset, err := load(t, "", nil)
	must(t, err)
	same, err := load(t, `{day_starts: "00:00", site_timezones: [], limits: {combinations: 7}, metrics: {views: {by: [], where: ""}}}`, nil)
	must(t, err)
	expect(t, definition(t, unset, "views"), definition(t, same, "views"))
}

func TestMistakesInCellsAndDays(t *testing.T) {
	for yaml, want := range map[string]string{
		`metrics: {views: {every: 1d}}`:                            "want 1m, 5m, 15m, 30m or 1h",
		`metrics: {views: {by: [a, b, c, d, e, f, g, h, i]}}`:      "up to 8",
		`metrics: {views: {by: [a, A]}}`:                           "twice",
		`metrics: {views: {by: [Day]}}`:                            "another name under fields",
		`metrics: {followers: {by: [a]}}`:                          "a set metric has none",
		`metrics: {views: {scale: 2}}`:                             "needs an amount",
		`metrics: {likes: {scale: 10}}`:                            "want 0 to 9",
		`metrics: {m: {kind: histogram, types: [a]}}`:              "amount: a histogram metric needs it",
		`metrics: {views: {where: 'plan = "paid"'}}`:               "metrics.views.where: unexpected token",
		`day_starts: "24:30"`:                                      "a time of day",
		`site_timezones: [{site: a, timezone: Mars}]`:              `for "a", want an IANA name`,
		`site_timezones: [{site: a, zone: UTC}]`:                   "unknown key",
		`site_timezones: [{site: a, timezone: UTC}, {site: a}]`:    "twice",
		`site_timezones: {jp.example.com: {timezone: Asia/Tokyo}}`: "site_timezones",
	} {
		if _, err := load(t, yaml, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}
