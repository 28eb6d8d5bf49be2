package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/test/testrig"
)

func (p peer) url() string { return "--redis.url=redis://" + p.Options().Addr }

func (p peer) port() string {
	_, port, _ := net.SplitHostPort(p.Options().Addr)
	return port
}

// stop returns once the port is free.
func (p peer) stop() {
	once := redis.NewClient(&redis.Options{Addr: p.Options().Addr, MaxRetries: -1})
	defer once.Close()
	_ = once.ShutdownNoSave(p.t.Context()) // it closes the connection in place of a reply
	eventually(p.t, "Redis to stop", func() bool {
		l, err := net.Listen("tcp", p.Options().Addr)
		return err == nil && l.Close() == nil
	})
}

func (p peer) await(command, words string) {
	eventually(p.t, words, func() bool { return slices.Contains(p.do("%s", command), words) })
}

func importLikes(flags ...string) []string {
	return append([]string{"redis", "import", "likes", "likes:{day}"}, flags...)
}

func TestAnImportReplacesOnlyTheScoresOfItsOwnServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	dir := t.TempDir()
	first, second := peer{testrig.Redis(t, "--dir", dir, "--repl-diskless-sync-delay", "0"), t}, peer{testrig.Redis(t), t}
	const scores = "SELECT toDayOfMonth(day), item, score FROM likes_daily"
	refused := func(server string) {
		t.Helper()
		s.refused(importLikes(server), "likes:20230921", "--source", "--replace")
	}
	first.do("ZADD likes:20230921 5 a")
	s.run(importLikes(first.url())...)

	second.do("ZADD likes:20230921 5 a")
	refused(second.url()) // though the scores are the same
	second.do("ZADD likes:20230921 2 b")
	second.do("ZADD likes:20230922 1 c")
	refused(second.url())
	first.do("COPY likes:20230921 likes:20230921 DB 1")
	refused(first.url() + "/1")
	s.want(scores, "21|a|5")
	s.run(importLikes(second.url(), "--source=second")...)
	s.want(scores, "21|a|10", "21|b|2", "22|c|1")

	first.do("ZINCRBY likes:20230921 1 a")
	s.run(importLikes("--redis.url=redis://localhost:" + first.port() + "/0")...)
	s.want(scores, "21|a|11", "21|b|2", "22|c|1")
	s.run(importLikes(first.url())...)

	// After a restart it cannot be told from another server at that address, unless its scores are the same.
	restart := func() {
		first.do("SAVE")
		first.stop()
		first = peer{testrig.RedisAt(t, first.port(), "--dir", dir, "--repl-diskless-sync-delay", "0"), t}
		first.await("INFO persistence", "loading:0")
	}
	restart()
	s.run(importLikes(first.url())...)
	restart()
	first.do("ZINCRBY likes:20230921 1 a")
	refused(first.url())

	replica := peer{testrig.Redis(t, "--replicaof", "127.0.0.1", first.port()), t}
	replica.await("INFO replication", "master_link_status:up")
	s.run(importLikes(first.url(), "--replace")...)
	replica.do("REPLICAOF NO ONE")
	replica.do("ZINCRBY likes:20230921 1 a")
	s.run(importLikes(replica.url())...)
	s.want(scores, "21|a|13", "21|b|2", "22|c|1")

	// A server that shares no name with the others needs no --source, and gains no right to theirs.
	second.do("RENAME likes:20230921 kept")
	s.run(importLikes(second.url())...)
	second.do("RENAME kept likes:20230921")
	refused(second.url())
	s.want("SELECT score FROM metric_scores(metric = 'likes') WHERE key = ''", "15", "2")
}

func TestScoresThatAReleaseImportedAreNotReplacedUnasked(t *testing.T) {
	t.Parallel()
	s := fixture{t, releasesDir + "/schema3"}.site()
	r := s.redis()
	command := []string{"redis", "import", "votes", "votes:{day}", "--site=redis"}
	r.do("ZADD votes:20240227 7 imported")
	s.refused(command, "--source", "--replace")
	r.do("ZADD votes:20240227 2 other")
	s.run(command...)
	r.do("ZADD votes:20240227 3 other")
	s.run(command...)
	s.want("SELECT key, score FROM metric_scores(metric = 'votes') WHERE site = 'redis'", "|10", "imported|7", "other|3")
}

// redisCluster has two masters, and then a replica of the first.
func redisCluster(t *testing.T) (nodes []peer) {
	var firstBus string
	for i, slots := range []string{"0 8191", "8192 16383", ""} {
		bus := fmt.Sprint(testrig.FreePort(t))
		node := peer{testrig.Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--repl-diskless-sync-delay", "0"), t}
		nodes = append(nodes, node)
		node.do("CLUSTER SET-CONFIG-EPOCH %d", 1+i)
		if slots != "" {
			node.do("CLUSTER ADDSLOTSRANGE %s", slots)
		}
		if i == 0 {
			firstBus = bus
		} else {
			node.do("CLUSTER MEET 127.0.0.1 %s %s", nodes[0].port(), firstBus)
		}
	}
	for _, node := range nodes {
		node.await("CLUSTER INFO", "cluster_known_nodes:3")
		node.await("CLUSTER INFO", "cluster_state:ok")
	}
	nodes[2].do("CLUSTER REPLICATE %s", nodes[0].one("CLUSTER MYID"))
	nodes[2].await("INFO replication", "master_link_status:up")
	return nodes
}

func TestLongRedisClusterMovesWhole(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, nodes := newSite(t, 1), redisCluster(t)
	// do runs a command on the master of its key.
	do := func(format string, args ...any) []string {
		var slot int
		_, err := fmt.Sscan(nodes[0].one("CLUSTER KEYSLOT %s", strings.Fields(fmt.Sprintf(format, args...))[1]), &slot)
		noError(t, err)
		return nodes[slot/8192].do(format, args...)
	}
	for day := 10; day < 30; day++ {
		do("ZADD likes:202309%d %d a", day, day)
		do("PFADD uv:202309%d ann bob", day)
		do("SETBIT sign:%d:202309 1 1", day)
	}
	const totals = "SELECT (SELECT sum(score) FROM likes_daily), (SELECT sum(uniques) FROM metric_uniques(metric = 'visitors')), " +
		"(SELECT sum(users) FROM attendance_daily)"
	s.run(importLikes(nodes[0].url())...)
	s.run("redis", "import", "visitors", "uv:{day}", nodes[1].url())
	s.run("redis", "import", "attendance", "sign:{member}:{month}", nodes[2].url())
	s.want(totals, "390|40|20")

	contains(t, s.run("redis", "export", "likes", "out:likes:{day}", nodes[1].url()), "Exported 20 keys")
	contains(t, s.run("redis", "export", "visitors", "out:uv:{day}", nodes[2].url()), "Exported 20 keys")
	for day := 10; day < 30; day++ {
		got := fmt.Sprint(do("ZSCORE out:likes:202309%d a", day), do("PFCOUNT out:uv:202309%d", day))
		if got != fmt.Sprintf("[%d] [2]", day) {
			t.Errorf("day %d was exported as %s", day, got)
		}
	}

	// The cluster is the same through another node, and after a failover.
	nodes[2].do("CLUSTER FAILOVER TAKEOVER") // a vote could fail, as not all may know of the replica yet
	for _, node := range nodes {
		eventually(t, "the failover", func() bool {
			return slices.Index(node.do("CLUSTER SLOTS"), nodes[2].port()) == 3 // after the first slots' bounds, and their master's host
		})
	}
	nodes[0], nodes[2] = nodes[2], nodes[0]
	for day := 10; day < 30; day++ {
		do("ZINCRBY likes:202309%d 1 a", day)
	}
	s.run(importLikes(nodes[1].url())...)
	s.want(totals, "410|40|20")

	// An import that could have missed keys fails.
	nodes[0].do("ACL SETUSER narrow on >secret ~* +@all -cluster")
	s.refused(importLikes("--redis.url=redis://narrow:secret@"+nodes[0].Options().Addr), "CLUSTER SLOTS")
	nodes[0].do("CLUSTER SETSLOT 0 MIGRATING %s", nodes[1].one("CLUSTER MYID"))
	s.refused(importLikes(nodes[1].url()), "moving slots")
	nodes[0].do("CLUSTER SETSLOT 0 STABLE")
	nodes[1].stop()
	s.refused(importLikes(nodes[0].url()), nodes[1].Options().Addr)
}
