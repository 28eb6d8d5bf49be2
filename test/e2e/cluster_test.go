package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// startPair starts two servers. config is given a server's number and both native ports.
func startPair(t *testing.T, config func(node int, ports [2]int) string) (nodes [2]*stack.ClickHouse) {
	ports := [2]int{testrig.FreePort(t), testrig.FreePort(t)}
	for i, port := range ports {
		node, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{NativePort: port, Config: config(i, ports)})
		noError(t, err)
		t.Cleanup(func() { node.Kill(); _ = node.Close() })
		nodes[i] = node
	}
	return nodes
}

func startShards(t *testing.T) [2]*stack.ClickHouse {
	return startPair(t, func(_ int, ports [2]int) string {
		const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
		return fmt.Sprintf("<remote_servers><pair>"+shard+shard+"</pair></remote_servers>", ports[0], ports[1])
	})
}

// through names both servers. A worker talks to the first for as long as that is up.
func (s *site) through(first, second *stack.ClickHouse) *site {
	c := s.with(s.t, "clickhouse.cluster=pair",
		fmt.Sprintf("clickhouse.dsn=clickhouse://%s,%s/db", first.Native, second.Native))
	c.dsn = first.DSN("db")
	return c
}

func TestLongRunOfTwoShardsAndTwoWorkers(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	nodes := startShards(t)
	s, want, events := bareSite(t, 4), recount.New(), recount.NewEvents(6, 3, 2000, 40)
	a, b := s.through(nodes[0], nodes[1]), s.through(nodes[1], nodes[0])

	// Both make the schema at once, each starting with another server.
	probes := []string{a.serve(), b.serve()}
	workers := []*process{a.start("run", "--flush.interval=200ms"), b.start("run", "--flush.interval=200ms")}
	for _, probe := range probes {
		eventually(t, "two partitions each", func() bool {
			_, body := get(probe + "/metrics")
			return strings.Count(body, "headcount_lag_records{") == 2
		})
	}
	s.produce(events.Take(10_000, want))
	a.awaitCell("SELECT sum(p) = 2500 * 4 * uniqExact(metric_id) AND uniqExact(metric_id) = (SELECT count() FROM metrics) "+
		"FROM (SELECT metric_id, max(position) AS p FROM checkpoints GROUP BY metric_id, partition)", "1")
	for _, worker := range workers {
		worker.stop()
		if strings.Contains(worker.String(), "stopped counted=0 ") {
			t.Error("a worker counted nothing")
		}
	}
	want.Check(t, a.dsn)
	for _, node := range []*site{a, b} {
		for _, table := range []string{"scores", "sketches", "bitmaps", "packs", "checkpoints"} {
			node.want(fmt.Sprintf("SELECT count() > 0 FROM %s_local", table), "1")
		}
		testrig.Exec(t, node.dsn, "TRUNCATE TABLE checkpoints_local")
	}

	s.produce(events.Take(1000, want))
	out, err := b.command(drain...).CombinedOutput()
	noError(t, err)
	contains(t, string(out), fmt.Sprintf("counted=%d ", want.Counted))
	want.Check(t, b.dsn)

	a.run("rollup")
	want.CheckRollups(t, b.dsn, 100)
	contains(t, b.run("rollup"), "No day")
	b.answersAll(want.Answers()[:16])
	b.answers(a.ask("members", "0"), "intersect", "0", "0")
	contains(t, b.run("query", "comments", "0"), "no. ")

	const likesID = "SELECT metric_id FROM metrics WHERE metric = 'likes'"
	old := a.cell(likesID)
	a.run("metric", "rebuild", "likes")
	b.drain()
	want.Check(t, a.dsn)
	gone := []string{"87654321", "0badcafe-aaaa-4000-8000-00000000dead", "gone@example.com"}
	for _, user := range gone {
		for i := range 8 { // so that both shards have some
			s.send(fmt.Sprintf(`{"type":"check_in","site":"gone","place":"%d","user":%q,"ts":"2024-02-29"}`, i, user),
				fmt.Sprintf(`{"type":"follow","site":"gone","target":%q,"user":"fan %d"}`, user, i), `{"user":"`+user)
		}
	}
	b.drain()
	b.run("rollup")
	a.run(append([]string{"erase"}, gone...)...)
	if found := testrig.Traces(t, b.dsn, gone...); found != nil {
		t.Errorf("after the erasure: %q", found)
	}
	want.Check(t, b.dsn)
	want.CheckRollups(t, a.dsn, 100)
	b.run("metric", "drop", "attendance")
	a.want("SELECT count() FROM attendance_daily", "0")
	a.awaitCell("SELECT count() FROM bitmaps WHERE metric_id NOT IN (SELECT metric_id FROM metrics WHERE metric != 'attendance')", "0")
	a.awaitCell("SELECT count() FROM scores WHERE metric_id = "+old, "0")

	a.seal("2024-04-01")
	b.want("SELECT count() FROM scores", "0")
	b.want("SELECT uniqExact(day) FROM rollup_uv", "3")

	other := bareSite(t, 2).through(nodes[1], nodes[0])
	other.set("clickhouse.dsn", fmt.Sprintf("clickhouse://%s,%s/cells", nodes[1].Native, nodes[0].Native))
	other.dsn = nodes[0].DSN("cells")
	other.newStory(2000).tell()
}

// startZooKeeper returns the port of a server that ends when this process does.
func startZooKeeper(t *testing.T) int {
	const jar = "/usr/share/java/zookeeper.jar"
	if _, err := os.Stat(jar); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err, "(on Debian, apt-get install zookeeper)")
		}
		t.Skip(err, "(on Debian, apt-get install zookeeper)")
	}
	java, dir, port := testrig.Need(t, "java"), t.TempDir(), testrig.FreePort(t)
	config := filepath.Join(dir, "zoo.cfg")
	noError(t, os.WriteFile(config, fmt.Appendf(nil,
		"dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\ntickTime=500\nadmin.enableServer=false\nforceSync=no\n", dir, port),
		0o600))
	cmd := exec.Command("sh", "-c", `"$@" & read -r _; kill -9 $!; wait`, "sh",
		java, "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", jar, "org.apache.zookeeper.server.ZooKeeperServerMain",
		config)
	alive, err := cmd.StdinPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() {
		_ = alive.Close()
		_ = cmd.Wait()
	})
	// It listens before it has a database, and a connection in between can leave it deaf.
	eventually(t, "ZooKeeper", func() bool {
		_, err := os.Stat(filepath.Join(dir, "version-2", "snapshot.0"))
		return err == nil
	})
	return port
}

// startReplicas starts the two servers of one shard. more is given a server's number.
func startReplicas(t *testing.T, more func(node int) string) [2]*stack.ClickHouse {
	return startPair(t, func(node int, ports [2]int) string {
		// Each server prefers itself, as one that knows its own port would.
		const replica = "<replica><host>127.0.0.1</host><port>%d</port><priority>%d</priority></replica>"
		return more(node) + fmt.Sprintf("<remote_servers><pair><shard><internal_replication>true</internal_replication>"+
			replica+replica+"</shard></pair></remote_servers>", ports[0], 1+node, ports[1], 2-node)
	})
}

// The embedded engine has no interserver port, so its Replicated tables stay read-only.
func TestTheReplicatedSchema(t *testing.T) {
	t.Parallel()
	keeper := startZooKeeper(t)
	nodes := startReplicas(t, func(node int) string {
		return fmt.Sprintf("<zookeeper><node><host>127.0.0.1</host><port>%d</port></node></zookeeper>"+
			"<macros><shard>1</shard><replica>r%d</replica></macros>", keeper, node)
	})
	s := bareSite(t, 1).with(t, "clickhouse.replicated=true").through(nodes[1], nodes[0])
	// One replica has these tables as a release made them, and the other must join them.
	testrig.Exec(t, nodes[0].DSN("default"), "CREATE DATABASE db")
	testrig.Exec(t, nodes[0].DSN("db"), `CREATE TABLE tokens_local (metric_id UInt64, day Date, site String, key String, token UInt64,
		scattered SimpleAggregateFunction(max, Bool))
		ENGINE = ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
		PARTITION BY toYYYYMM(day) ORDER BY (metric_id, day, site, key, token)`)
	testrig.Exec(t, nodes[0].DSN("db"), `CREATE TABLE bitmaps_local (metric_id UInt64, day Date, site String, key String,
		name String, word UInt64, bits SimpleAggregateFunction(groupBitOr, UInt64), scattered SimpleAggregateFunction(max, Bool))
		ENGINE = ReplicatedAggregatingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
		PARTITION BY toYYYYMM(day) ORDER BY (metric_id, day, site, key, name, word)`)
	s.run("migrate")
	s.want("SELECT name FROM clusterAllReplicas('pair', system.tables) WHERE partition_key = 'toYYYYMM(day)' ORDER BY name",
		"bitmaps_local", "bitmaps_local", "tokens_local", "tokens_local")
	s.refused([]string{"migrate", "--repartition"}, "cannot repartition bitmaps_local")
	s.want("SELECT DISTINCT startsWith(engine, 'Replicated') FROM system.tables WHERE database = 'db' AND endsWith(name, '_local')", "1")
	s.want("SELECT zookeeper_path, replica_name FROM clusterAllReplicas('pair', system.replicas) WHERE table = 'scores_local'",
		"/clickhouse/tables/1/db/scores_local|r0", "/clickhouse/tables/1/db/scores_local|r1")
	s.want("SELECT count() FROM uv_daily", "0")
}

// The replicas' tables do not replicate, so each has only the rows that were sent to it.
func TestLongRunWithAStaleReplica(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	nodes := startReplicas(t, func(int) string { return "" })
	s, want, events := bareSite(t, 1), recount.New(), recount.NewEvents(7, 3, 500, 20)
	fresh, stale := s.through(nodes[0], nodes[1]), s.through(nodes[1], nodes[0])

	s.produce(events.Take(2000, want))
	fresh.drain()
	var tables []string
	for _, row := range testrig.Query(t, stale.dsn, "SELECT name FROM system.tables WHERE database = 'db' AND endsWith(name, '_local')") {
		tables = append(tables, strings.TrimSuffix(row[0], "_local"))
	}
	stale.want("SELECT count() FROM scores", "0")
	// The views of a plain database that holds both replicas' rows show what they would once the parts had copied.
	union := s.with(t, "clickhouse.dsn="+nodes[1].DSN("joined"))
	union.dsn = nodes[1].DSN("joined")
	union.run("migrate")
	check := func() {
		t.Helper()
		for _, table := range tables {
			testrig.Exec(t, union.dsn, fmt.Sprintf("INSERT INTO %s SELECT * FROM clusterAllReplicas('pair', db.%[1]s_local)", table))
		}
		want.Check(t, union.dsn)
	}

	// Or a worker that saw no checkpoint would be right too, by counting from the start.
	s.expire(2000)
	s.produce(events.Take(500, want))
	stale.drain()
	stale.want("SELECT count() > 0 FROM scores_local", "1")
	check()

	const latest = "SELECT max(as_of) FROM scores_local"
	before, probe := stale.cell(latest), stale.serve()+"/readyz"
	// The restore is to fail before a flush does, as only one failure in half a minute is logged.
	p := stale.start("run", "--flush.interval=5s")
	awaitPage(t, probe, "ok\n")
	nodes[0].Kill()
	s.produce(events.Take(500, want))
	p.await("restore totals")
	awaitPage(t, probe, "clickhouse at ")
	stale.want(latest, before)
	noError(t, nodes[0].Restart(t.Context()))
	stale.awaitCell("SELECT min(p) FROM (SELECT max(position) AS p FROM clusterAllReplicas('pair', db.checkpoints_local) GROUP BY "+
		"metric_id)", "3000")
	p.stop()
	check()
}
