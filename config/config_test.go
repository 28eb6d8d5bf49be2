package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

// load reads a file under the variables, given without their prefix, and none of the developer's own.
func load(t *testing.T, yaml string, overrides map[string]any, env ...string) (*Config, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, envPrefix) {
			t.Setenv(name, "") // restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(envPrefix+name, value)
	}
	return Load(writeFile(t, yaml), overrides)
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "settings.yaml")
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func definition(t *testing.T, c *Config, name string) string {
	t.Helper()
	i := slices.IndexFunc(c.Metrics, func(m Metric) bool { return m.Name == name })
	if i < 0 {
		return ""
	}
	m := c.Metrics[i]
	m.Inherit(&Metric{Input: metric.Input{Reader: metric.Reader1}, Estimator: metric.Redis}) // as the first release stored it
	return m.Stored()
}

const common = `"fields.type":{"paths":["type"]},"fields.ts":{"paths":["ts"],"optional":true},` +
	`"fields.site":{"paths":["site"],"optional":true},`

func TestDefaults(t *testing.T) {
	c, err := load(t, "", nil)
	must(t, err)
	expect(t, "[127.0.0.1:9092] [events] headcount 30s clickhouse://127.0.0.1:9000/headcount UTC 5s 1073741824 127.0.0.1:8080",
		c.Kafka.Brokers, c.Kafka.Topics, c.Kafka.Group, c.Kafka.SessionTimeout, string(c.ClickHouse.DSN),
		c.Location, c.Flush.Interval, c.Memory.Limit, c.HTTP.Addr)

	// These are stored. If one changes, every existing database refuses the release.
	for name, want := range map[string]string{
		"views": `{"kind":"zset","types":["pageview"],` + common +
			`"key":{"paths":["page"]},"optional":[{"paths":["user"],"optional":true}],"timezone":"UTC","limits.window_keys":5000000}`,
		"visitors": `{"kind":"hll","types":["pageview"],` + common +
			`"key":{"paths":["page"]},"member":{"paths":["user"],"optional":true},` +
			`"timezone":"UTC","hll.precision":14,"audit.sample":0.0625}`,
		"likes": `{"kind":"zset","types":["like"],"remove_types":["unlike"],` + common +
			`"key":{"paths":["item"]},"amount":{"paths":["count"],"optional":true},` +
			`"optional":[{"paths":["user"],"optional":true}],"timezone":"UTC","limits.window_keys":5000000}`,
		"attendance": `{"kind":"bitmap","types":["checkin"],` + common +
			`"key":{"paths":["place"],"optional":true},"member":{"paths":["user"]},"timezone":"UTC"}`,
	} {
		expect(t, want, definition(t, c, name))
	}
}

func TestPrecedence(t *testing.T) {
	c, err := load(t, "{kafka: {group: file, cluster: file, topics: [file]}, timezone: UTC, flush: {interval: 1s}}",
		map[string]any{"kafka.group": "flag", "memory.limit": "64MiB"},
		"KAFKA_GROUP=env", "KAFKA_CLUSTER=env", "KAFKA_TOPICS=b, a,,b", "KAFKA_BROKERS=127.0.0.1:1,127.0.0.1:2",
		"CLICKHOUSE_MIGRATE=false", "LIMITS_WINDOW_KEYS=9", "LOG_LEVEL=debug", "PORT=tcp://127.0.0.1:80", "COLOR=red")
	must(t, err)
	expect(t, "flag env 1s [a b] [127.0.0.1:1 127.0.0.1:2] 67108864 false 9 DEBUG", c.Kafka.Group, c.Kafka.Cluster, c.Flush.Interval,
		c.Kafka.Topics, c.Kafka.Brokers, c.Memory.Limit, c.ClickHouse.Migrate, c.Limits.WindowKeys, c.Log.Level)
	expect(t, "true true true false", c.Given("timezone"), c.Given("kafka.brokers"), c.Given("memory.limit"), c.Given("http.addr"))
	expect(t, "[unknown environment variable HEADCOUNT_COLOR]", c.Warnings)
}

func TestAStrayOptionalNameIsTold(t *testing.T) {
	for optional, want := range map[string]int{"user": 0, "shop, user": 0, "place": 0, "usr": 1, "User": 1, "shops, user, geo.city": 2} {
		c, err := load(t, "metrics: {buyers: {kind: hll, types: [order], key: shop, member: user, optional: ["+optional+"]}}", nil)
		must(t, err)
		if got := strings.Count(strings.Join(c.Warnings, "\n"), "metrics.buyers.optional"); got != want {
			t.Errorf("%s: %q", optional, c.Warnings)
		}
	}
}

func TestErrorsNameTheKey(t *testing.T) {
	for _, c := range [][3]string{ // file, variable, part of the error
		{"kafka: {brokerz: a}", "", "unknown key kafka.brokerz"},
		{"flsh: {interval: 1s}", "", "unknown key flsh"},
		{"metrics: {likes: {amont: n}}", "", "unknown key metrics.likes.amont"},
		{"fields: {usr: uid}", "", "unknown key fields.usr"},
		{"types: {lik: fav}", "", "unknown key types.lik"},
		{"location: UTC", "", "unknown key location"},
		{"given: {a: true}", "", "unknown key given"},
		{"", "KAFKA_BROKER=a", "HEADCOUNT_KAFKA_BROKER"},
		{"flush: {interval: 5}", "", "flush.interval: want a duration with a unit"},
		{"", "KAFKA_SESSION_TIMEOUT=30", "kafka.session_timeout: want a duration with a unit"},
		{"clickhouse: {delete_delay: 1h}", "", "clickhouse.delete_delay: want 10m or less"},
		{"flush: 5s", "", "flush:"},
		{"kafka: localhost", "", "kafka:"},
		{"metrics: {likes: false}", "", "metrics.likes:"},
		{"metrics: [likes]", "", "metrics:"},
		{"timezone: {name: UTC}", "", "timezone:"},
		{"kafka: {group: [a]}", "", "kafka.group:"},
		{"clickhouse: {migrate: maybe}", "", "clickhouse.migrate:"},
		{"hll: {precision: 14.5}", "", "hll.precision:"},
		{"", "HLL_PRECISION=high", "hll.precision:"},
		{"", "HLL_PRECISION=19", "hll.precision:"},
		{"", "HLL_ESTIMATOR=best", "hll.estimator: want likelihood or redis"},
		{"metrics: {visitors: {estimator: pfcount}}", "", "metrics.visitors.estimator:"},
		{"metrics: {views: {estimator: redis}}", "", "metrics.views.estimator:"},
		{"", "AUDIT_SAMPLE=NaN", "audit.sample:"},
		{"", "MEMORY_LIMIT=lots", "memory.limit:"},
		{"", "LOG_LEVEL=loud", "log.level:"},
		{"", "KAFKA_SASL_USERNAME=u", "kafka.sasl:"},
		{"kafka: {sasl: {mechanism: oauthbearer}}", "", "kafka.oauth.client_id"},
		{"kafka: {sasl: {mechanism: oauthbearer}, oauth: {token_url: login.example.com}}", "", "kafka.oauth.token_url"},
		{"kafka: {sasl: {mechanism: oauthbearer}, oauth: {extensions: [extension_logicalCluster=a]}}", "", "kafka.oauth.extensions"},
		{"kafka: {oauth: {client_id: a}}", "", "needs kafka.sasl.mechanism"},
		{"kafka: {sasl: {mechanism: aws_msk_iam, username: a, password: b}}", "", "kafka.sasl:"},
		{"timezone: Local", "", "timezone:"},
		{"metrics: {mine: {kind: hll, types: [a]}}", "", "metrics.mine.member:"},
		{"metrics: {mine: {kind: tree, types: [a]}}", "", "metrics.mine.kind:"},
		{"metrics: {mine: {kind: zset, types: [a], precision: 14}}", "", "metrics.mine.precision:"},
		{"metrics: {views: {kind: bitmap, member: user}}", "", "metrics.views.kind:"},
	} {
		// Viper walks maps, so one run can pass by luck.
		for range 5 {
			if _, err := load(t, c[0], nil, strings.Fields(c[1])...); err == nil || !strings.Contains(err.Error(), c[2]) {
				t.Errorf("%q: got %v", c, err)
				break
			}
		}
	}
}

func TestCustomMetrics(t *testing.T) {
	c, err := load(t, `
fields: {user: [userId, anon.id], country: geo.Country}
types: {page_view: [Page-Viewed, hit]}
metrics:
  likes: {enabled: false}
  by_country: {kind: hll, types: [page_view], key: country, member: user, audit_sample: 0, audit_keys: [DE, CZ]}
`, nil, "HLL_PRECISION=16")
	must(t, err)
	expect(t, "", definition(t, c, "likes"))
	expect(t, `{"kind":"hll","types":["hit","pageviewed"],`+common+
		`"key":{"paths":["geo.Country"]},"member":{"paths":["userId","anon.id"]},`+
		`"timezone":"UTC","hll.precision":16,"audit.pages":["CZ","DE"]}`, definition(t, c, "by_country"))
}

func TestSecretsStayHidden(t *testing.T) {
	const secret = "8675309"
	c, err := load(t, "kafka: {sasl: {mechanism: plain, username: u}}",
		map[string]any{"clickhouse.password_file": writeFile(t, secret+"\n")},
		"KAFKA_SASL_PASSWORD="+secret, "CLICKHOUSE_DSN=clickhouse://u:"+secret+"@127.0.0.1/db")
	must(t, err)
	expect(t, secret+" "+secret, string(c.ClickHouse.Password), string(c.Kafka.SASL.Password))

	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+[1]v %#[1]v %q\n", *c, c.ClickHouse.DSN)
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("settings", "all", c, "dsn", c.ClickHouse.DSN)
	}
	for _, yaml := range []string{
		"clickhouse: {password: %s}", "clickhouse: {password: [x%s]}", "clickhouse: {password: {a: x%s}}", "clickhouse: {pasword: x%s}",
		"clickhouse: {password: x%s, password_file: f}", "clickhouse: 'clickhouse://u:%s@127.0.0.1'", "clickhouse: {password: *x%s}",
		"kafka: {brokers: 'u:%s@127.0.0.1:1'}", "kafka: {sasl: {password: x%s}}", "%s",
	} {
		_, err := load(t, fmt.Sprintf(yaml, secret), nil)
		if err == nil {
			t.Errorf("took %s", yaml)
		}
		fmt.Fprintln(&out, err)
	}
	for line := range strings.Lines(out.String()) {
		if strings.Contains(line, secret) {
			t.Errorf("shown in %.200s", line)
		}
	}
}

func TestAFilesExtensionMayBeInCapitals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "SETTINGS.YAML")
	must(t, os.WriteFile(file, []byte("kafka: {group: mine}"), 0o600))
	c, err := Load(file, nil)
	must(t, err)
	expect(t, "mine", c.Kafka.Group)
}
