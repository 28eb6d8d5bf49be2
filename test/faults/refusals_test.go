package faults

import (
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

// testRefusals checks the worker's words against a real broker, whose answers differ from kfake's.
func (c apacheCluster) testRefusals(t *testing.T) {
	for _, test := range []struct{ name, password, want string }{
		{"wrong password", "wrong-horse-battery", `refused the login of "` + apache.User + `"`},
		// Only a login that works gets this far.
		{"missing topic", apache.Password, `topic "absent" does not exist`},
	} {
		t.Run(test.name, func(t *testing.T) {
			p, err := testrig.Start([]string{"HEADCOUNT_KAFKA_SASL_PASSWORD=" + test.password}, testrig.Binary(t), "run", "--drain",
				"--kafka.brokers", c.LoginBrokers[0], "--kafka.sasl.mechanism", "PLAIN", "--kafka.sasl.username", apache.User,
				"--kafka.topics", "absent", "--clickhouse.dsn", testrig.ClickHouse(t))
			if err != nil {
				t.Fatal(err)
			}
			err = finish(t.Context(), "headcount", p)
			out := strings.TrimSpace(p.Output())
			if err == nil || !strings.Contains(out, test.want) || strings.Contains(out, "\n") || strings.Contains(out, test.password) {
				t.Errorf("want a failure in one line, with %q and no password; got:\n%s", test.want, out)
			}
		})
	}
}
