package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// loadAs takes the format from the text's start: a brace and a quote for JSON, and a bracket for TOML.
func loadAs(t *testing.T, text string) (*Config, error) {
	t.Helper()
	name := "settings.yaml"
	if start := strings.TrimPrefix(text, "\uFEFF"); strings.HasPrefix(start, `{"`) {
		name = "settings.json"
	} else if strings.HasPrefix(start, "[") {
		name = "settings.toml"
	}
	file := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return Load(file, nil)
}

func TestAnEmptyOrAmbiguousValueIsNamedByItsKey(t *testing.T) {
	for text, want := range map[string]string{
		"timezone:":                                     "timezone: it has no value; give it one, or remove it to have the default, UTC",
		"timezone: {}":                                  "timezone: it has no value",
		"fields:\n  page: #anchor":                      "fields.page: it has no value",
		"metrics: {views: {key: }}":                     "metrics.views.key: it has no value",
		"metrics: {mine: {kind: zset, key: ~}}":         "metrics.mine.key: it has no value",
		"metrics: {mine: {}}":                           "metrics.mine: it has no value",
		"fields: {user: }":                              "fields.user: it has no value",
		"computed: {x: }":                               "computed.x: it has no value",
		"ignore:\n  bots:":                              "ignore.bots: it has no value",
		"kafka:\n  brokerz:":                            "kafka.brokerz: it has no value",
		"site_timezones: [{site: a, timezone: }]":       "site_timezones.1.timezone: it has no value",
		"kafka:\n  topics:\n  - a\n  -":                 "kafka.topics: entry 2 is empty",
		"types: {like: [a, '']}":                        "types.like: entry 2 is empty",
		"types: {like: []}":                             "types.like: it is empty",
		"missing:\n- a\n-":                              "missing: entry 2 is empty",
		"missing:\n- -":                                 "missing: entry 1 is a list",
		"ignore: {a: {field: x, prefix: [a: b]}}":       "ignore.a.prefix: entry 1 has a colon",
		`{"audit": {"sample": null}}`:                   "audit.sample: it has no value",
		`{"kafka": {"grop": null}}`:                     "kafka.grop: it has no value",
		`{"missing": [9007199254740993]}`:               "missing: a number is so large",
		`{"kafka": {"group": "caf` + "\xe9" + `"}}`:     "not UTF-8",
		"[metrics.mine]":                                "metrics.mine: it has no value",
		"[urls]\nkeep_query = ['']":                     "urls.keep_query: entry 1 is empty",
		"timezone: UTC\nTimezone: Asia/Tokyo":           "timezone: it is there twice",
		"kafka.group: a\nkafka: {group: b}":             "kafka.group: it is there twice",
		"kafka: {group: a}\n---\ntimezone: Asia/Tokyo":  "both sides of a line ---",
		"types: {like: [“Post Liked”]}":                 "types.like: it is in curly quotes",
		"memory:\n  limit: 1,5GiB":                      "memory.limit: want a size",
		"clickhouse: {migrate: no}":                     "clickhouse.migrate: want true or false",
		"audit: {sample: 25%}":                          "audit.sample: want a number",
		"retention: {days: 90d}":                        "retention.days: want a whole number",
		"timezone: UTC\nclickhouse: {password:hunter2}": "line 2: an unknown key in clickhouse has no value",
		"{id_secret: a,hunter2}":                        "an unknown key in the file has no value",
		"http: {token: a,hunter2,hunter2}":              "mapping key [hidden] already defined",
		"fields: {password:hunter2}":                    "an unknown key in fields has no value",
	} {
		if _, err := loadAs(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAnEmptyValueThatChangesNothingLoads(t *testing.T) {
	c, err := load(t, "---\nignore:\n  # bots: {}\ncomputed:\nmetrics: {views: }\nkafka:\n  tls:\n  rack:\n  group:\n  topics:\n---\n",
		map[string]any{"kafka.group": "flag"}, "KAFKA_TOPICS=env", "TIMEZONE=", "REDIS_PASSWORD=")
	must(t, err)
	expect(t, "flag [env] UTC", c.Kafka.Group, c.Kafka.Topics, c.Timezone)
	expect(t, "[kafka.rack: it has no value, so it is not set timezone: the variable HEADCOUNT_TIMEZONE is empty, so it is passed over]",
		c.Warnings)
}

func TestValuesAreReadAsTheyWereWritten(t *testing.T) {
	c, err := load(t, `
retention: {days: 010}
limits: {window_keys: 2e+06, combinations: 1_000}
memory: {limit: "1,024MiB"}
kafka: {group: " shop "}
redis: {password: " a "}
missing: [007, null, -999.0, 1e+06]
fields: {user: [a,`+"\u00a0"+`b, " c"]}
ignore:
  a: &rule {field: x, equals: [0042, 1.10, 2024-03-07, True, 12345678901234567890123], prefix: [10.0, " a"]}
  b: {<<: *rule, field: y}
`, map[string]any{"rollup.top": "010"})
	must(t, err)
	printed, err := yaml.Marshal(c.Effective())
	must(t, err)
	again, err := load(t, string(printed), map[string]any{"redis.password": " a "})
	must(t, err)
	for _, c := range []*Config{c, again} {
		expect(t, "10 10 2000000 1000 1073741824 0",
			c.Retention.Days, c.Rollup.Top, c.Limits.WindowKeys, c.Limits.Combinations, c.Memory.Limit, len(c.Warnings))
		expect(t, `"shop" " a " ["-999" "007" "1000000" "null"] ["a" "b" " c"]`,
			fmt.Sprintf("%q %q %q %q", c.Kafka.Group, string(c.Redis.Password), c.Input.Missing, c.Fields["user"]))
		expect(t, `["0042" "1.10" "2024-03-07" "true" "12345678901234567890123"] ["10.0" " a"]`,
			fmt.Sprintf("%q %q", c.Input.Ignore[1].Equals, c.Input.Ignore[1].Prefix))
	}
}

func TestEachFormatIsReadAsWindowsSavesIt(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("calendar:\r\n  holidays: [2024-03-11]\r\n")
	must(t, err)
	const json, toml = `{"calendar": {"holidays": ["2024-03-11"]}}`, "[calendar]\r\nholidays = [2024-03-11]"
	for _, text := range []string{wide, "\uFEFF" + json, "\uFEFF" + toml} {
		c, err := loadAs(t, text)
		must(t, err)
		expect(t, "[2024-03-11]", c.Calendar.Holidays)
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add("a: &x {b: [007, ~, [c]], <<: *x}\n---\n", "yaml")
	f.Add("? [a]\n: {b, c: }", "yaml")
	f.Add(`{"missing": [1e300, null, {"a": {}}]}`, "json")
	f.Add("[a]\nb = [2024-03-11, nan, {c = 07:00:00}]", "toml")
	f.Fuzz(func(t *testing.T, text, extension string) {
		settings, _, err := parseFile([]byte(text), extension)
		if err != nil {
			return
		}
		if _, err := yaml.Marshal(gather(settings, nil).AllSettings()); err != nil {
			t.Errorf("what was read cannot be printed: %v", err)
		}
	})
}
