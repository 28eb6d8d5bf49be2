package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	contains(t, (&site{t: t}).run("demo"), "within 0.81%", "standard error", "Error against count", "█",
		"Attendance", "article:100", "rejected 1", "No figure changed")
}

func TestDemoOnAnExistingServerLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	s := bareSite(t, 1)
	contains(t, s.run("demo"), "temporary database", "No figure changed")
	s.want("SELECT count() FROM system.databases WHERE name LIKE 'headcount_demo%'", "0")
}

func TestDevKeepsItsData(t *testing.T) {
	t.Parallel()
	kafkaPort, nativePort := testrig.FreePort(t), testrig.FreePort(t)
	s := &site{t: t, dsn: fmt.Sprintf("clickhouse://127.0.0.1:%d/headcount", nativePort)}
	args := []string{"dev", "--dir", t.TempDir(), "--http.addr=127.0.0.1:0", "--flush.interval=50ms", "--clickhouse-http-port=0",
		fmt.Sprint("--kafka-port=", kafkaPort), fmt.Sprint("--clickhouse-port=", nativePort)}
	like := s.file("like.jsonl", `{"type":"like","item":"a"}`)
	brokers := fmt.Sprint("--kafka.brokers=127.0.0.1:", kafkaPort)
	for _, total := range []string{"1", "2"} {
		p := s.start(args...)
		p.await("assigned")
		s.run("send", like, brokers)
		eventually(t, "the like", func() bool { return s.cell("SELECT sum(score) FROM likes_daily") == total })
		madeTopic := strings.Contains(s.told("send", like, "--topic=history", brokers), "made the topic")
		if isFirstStart := total == "1"; madeTopic != isFirstStart {
			t.Errorf("start %s: send made the topic: %v", total, madeTopic)
		}
		p.stop()
	}
}
