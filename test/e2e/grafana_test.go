package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// usersWithReader is a server's users: default, and the compose file's reader with the password secret.
func usersWithReader(t *testing.T) string {
	return strings.NewReplacer(`<password from_env="READER_PASSWORD"/>`, "<password>secret</password>", "<profiles>",
		"<profiles><default/>",
		"<users>", "<users><default><password/><profile>default</profile></default>").Replace(read(t, "deploy/clickhouse/reader.xml"))
}

// useServerWithReader gives the site a server of its own, and returns the DSN of the compose file's read-only user.
func (s *site) useServerWithReader() string {
	t := s.t
	server, err := stack.StartClickHouse(t.Context(),
		stack.ClickHouseOptions{Config: "<users_config>" + s.file("users.xml", usersWithReader(t)) + "</users_config>"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	s.dsn = server.DSN("headcount")
	s.set("clickhouse.dsn", s.dsn)
	return "clickhouse://reader:secret@" + server.Native + "/headcount"
}

func TestGrafanaQueriesRunAsTheReadOnlyUser(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	reader := s.useServerWithReader()
	s.run("send", sampleFile)
	s.drain()
	s.run("rollup")

	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ RawSQL string } }
	}
	err := json.Unmarshal([]byte(read(t, "deploy/grafana/dashboards/headcount.json")), &dashboard)
	if err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("no panels:", err)
	}
	site, _, _ := strings.Cut(testrig.Query(t, reader, dashboard.Templating.List[0].Query)[0][0], " ")
	macros := strings.NewReplacer("${site:sqlstring}", "'"+site+"'", "$__fromTime", "toDateTime(1709251200)", "$__toTime",
		"toDateTime(1711929600)")
	for _, panel := range dashboard.Panels {
		if sql := macros.Replace(panel.Targets[0].RawSQL); len(testrig.Query(t, reader, sql)) == 0 {
			t.Errorf("no rows: %s", sql)
		}
	}
	s.set("clickhouse.dsn", reader)
	contains(t, s.run("query", "streaks"), "2024-03")
	s.refused([]string{"metric", "drop", "likes"}, "clickhouse at")
}
