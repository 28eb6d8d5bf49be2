package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/older"
	"github.com/headcount/headcount/test/testrig/recount"
)

// backupConfig lets a server keep backups in a folder, which is also its disk "backups".
func backupConfig(folder string) string {
	return fmt.Sprintf("<backups><allowed_path>%s</allowed_path><allowed_disk>backups</allowed_disk></backups><storage_configuration>"+
		"<disks><backups><type>local</type><path>%[1]s/</path></backups></disks></storage_configuration>", folder)
}

func startWithBackups(t *testing.T, folder string, options stack.ClickHouseOptions) *stack.ClickHouse {
	options.Config += backupConfig(folder)
	server, err := stack.StartClickHouse(t.Context(), options)
	noError(t, err)
	t.Cleanup(func() { server.Kill(); _ = server.Close() })
	return server
}

// at returns the site with another database.
func (s *site) at(server *stack.ClickHouse, database string) *site {
	c := s.with(s.t, "clickhouse.dsn="+server.DSN(database))
	c.dsn = server.DSN(database)
	return c
}

// stepping runs a command over HTTP, and returns its output. Before each statement that has a word, it calls step in the
// test's goroutine. If that returns false, the statement fails.
func (s *site) stepping(httpAddr, word string, step func(statement string) bool, args ...string) (string, error) {
	held, verdicts := make(chan string), make(chan bool)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: httpAddr})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(word)) {
			held <- string(body)
			if !<-verdicts {
				http.Error(w, string(body), http.StatusBadGateway)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	defer close(verdicts)
	p := s.with(s.t, "clickhouse.dsn="+proxy.URL+"/"+s.database()).start(args...)
	ended := make(chan error, 1)
	go func() { ended <- p.cmd.Wait() }()
	for {
		select {
		case statement := <-held:
			verdicts <- step(statement)
		case err := <-ended:
			return p.String(), err
		}
	}
}

func TestLongBackupUnderLoadEqualsARecount(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const partitions = 3
	folder := t.TempDir()
	first, second := startWithBackups(t, folder, stack.ClickHouseOptions{}), startWithBackups(t, folder, stack.ClickHouseOptions{})
	s, want, events := bareSite(t, partitions).at(first, "live"), recount.New(), recount.NewEvents(21, 3, 2000, 40)
	events.Countries = true
	s.configure("flush: {interval: 100ms}\ndedupe: {id: id_of_event}\n" + recount.CellSettings)
	s.run("migrate")
	worker := s.start("run")
	var likes [][]byte
	count := func() {
		// The last likes come again, and only the stored trail can tell that.
		copies := likes
		want.Ignored += len(copies)
		like := fmt.Appendf(nil, `{"type":"like","item":"twice","ts":1709200000,"country":"DE","id_of_event":%d}`, want.Counted)
		likes = slices.Repeat([][]byte{like}, partitions)
		for range likes {
			want.Add(like)
		}
		s.produce(slices.Concat(copies, likes, events.Take(900, want)))
		s.awaitCell("SELECT min(counted + ignored + rejected) FROM progress", fmt.Sprint(want.Counted+want.Ignored+want.Rejected))
	}
	count()
	s.run("rollup")

	// Flushes and a rollup land between any two stages. In the first try an update also goes live, and the old rows are deleted.
	const place = "Disk('backups', 'it''s monday')"
	out, err := s.stepping(first.HTTP, "BACKUP", func(statement string) bool {
		count()
		s.run("rollup")
		if strings.Contains(statement, "try-1/2-") {
			old := s.cell("SELECT metric_id FROM metrics WHERE metric = 'likes'")
			s.run("metric", "rebuild", "likes")
			s.awaitCell("SELECT count() FROM scores WHERE metric_id = "+old, "0")
		}
		return true
	}, "backup", place)
	noError(t, err)
	contains(t, out, "the backup begins again", "Backed up to")
	count()
	worker.stop()
	s.refused([]string{"backup", place}, "a folder of its own")

	restored := s.at(second, "restored")
	contains(t, restored.run("restore", place, "--erasures-from", s.dsn), "Repeated 0 erasures", "last checkpoint")
	restored.want("SELECT min(counted) > 0 FROM progress WHERE metric = 'likes'", "1")
	restored.drain()
	if out := restored.told("rollup"); strings.Contains(out, "WARN") {
		t.Error(out)
	}
	want.Check(t, restored.dsn)
	want.CheckCells(t, restored.dsn)
	want.CheckRollups(t, restored.dsn, 100)
	restored.want("SELECT count() FROM gaps", "0")
}

func TestLongRestoreKeepsErasedUsersErased(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const others, before, during = 100, "File('before')", "File('during')"
	server := startWithBackups(t, t.TempDir(), stack.ClickHouseOptions{})
	s := bareSite(t, 2).at(server, "live")
	s.configure(withUsersAsKeys)
	s.sendLives(others)
	s.drain()
	s.seal("2024-03-01")
	// Old letters must be swept too. So must parts that were mutated, which ClickHouse passes over after a restore.
	testrig.Exec(t, s.dsn, "ALTER TABLE rejections UPDATE written_at = written_at - INTERVAL 20 DAY WHERE 1 SETTINGS mutations_sync = 1")
	// An import leaves rows on a day that no event has, and a note in the registry.
	testrig.Exec(t, s.dsn, "INSERT INTO scores SELECT * REPLACE (toDate('2024-04-20') AS day) FROM scores "+
		"WHERE key IN ('"+strings.Join(forgotten, "', '")+"')")
	s.want("SELECT count() > 0 FROM scores WHERE day = '2024-04-20'", "1")
	testrig.Exec(t, s.dsn, "INSERT INTO registry (kind, name, epoch, id) SELECT DISTINCT 'bookkeeping', "+
		"concat('import into ', toString(metric_id)), toUInt16(day) + 1, 1 FROM scores WHERE day = '2024-04-20'")
	s.run("backup", before)
	// This backup has the erasure, and all that it is about to delete.
	taken := false
	_, err := s.stepping(server.HTTP, "sent_hashes", func(string) bool {
		if !taken && s.cell("SELECT count() FROM erasures") != "0" { // the first searches only decide whose the ids are
			s.run("backup", during)
			taken = true
		}
		return true
	}, slices.Concat([]string{"erase", "--all-sites", "--flush.interval=100ms"}, forgotten)...)
	noError(t, err)

	s.refused([]string{"restore", before, "--forget-erasures"}, `database "live" is not empty`)
	restored := s.at(server, "restored")
	restored.refused([]string{"restore", before}, "would come back", "--erasures-from", "--forget-erasures")
	restored.refused([]string{"restore", before, "--erasures-from=lvie"}, `"lvie"`, "does not exist")
	restored.refused([]string{"restore", before, "--erasures-from=restored"}, "the database to restore into")
	s.at(server, "remade").run("migrate")
	restored.refused([]string{"restore", before, "--erasures-from=remade"}, "no record of this backup")
	const repeated = "Repeated 2 erasures that" // one of the long ids, and one of the short
	contains(t, restored.run("restore", before, "--erasures-from=live"), repeated)
	restored.hasForgotten(others)
	restored.replay()
	if found := restored.traces(); found != nil {
		t.Errorf("after a replay: %q", found)
	}

	// A restored database is as good a witness as the one that it came from.
	again := s.at(server, "again")
	contains(t, again.run("restore", before, "--erasures-from=restored"), repeated)
	midway := s.at(server, "midway")
	contains(t, midway.run("restore", during, "--forget-erasures"), "may be back", "headcount erase")
	midway.hasForgotten(others)

	// One that may have missed erasures vouches only for its own backups.
	last := s.at(server, "last")
	last.refused([]string{"restore", during, "--erasures-from=midway"}, "no record of this backup")
	midway.run("backup", "File('after')")
	last.run("restore", "File('after')", "--erasures-from=midway")
}

func TestLongRestoreKeepsWorkersOutUntilItIsWhole(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server := startWithBackups(t, t.TempDir(), stack.ClickHouseOptions{})
	s := bareSite(t, 1).at(server, "live")
	s.like(10)
	probe := s.work("--flush.interval=100ms") + "/readyz"
	s.awaitCell(totalLikes, "10")
	s.run("backup", "File('whole')")
	s.like(5)
	s.awaitCell(totalLikes, "15")
	s.expire(12)

	failAt := func(word string, args ...string) string {
		out, err := s.stepping(server.HTTP, word, func(string) bool { return false }, args...)
		if err == nil {
			t.Fatal(out)
		}
		return out
	}
	failAt("3-done", "backup", "File('half')")
	out := failAt("S3(", "backup", "S3('http://127.0.0.1:1/bucket', 'id', '"+secretMark+"')") // the proxy answers, and quotes it
	contains(t, out, "[hidden]")
	keepsSecrets(t, out)
	s.refused([]string{"backup", "File('/elsewhere')"}, "backups.allowed_path")
	s.refused([]string{"backup", "File('monday.zip')"}, "not an archive")
	s.refused([]string{"backup", "File('x')", "--clickhouse.cluster=c", "--clickhouse.replicated"}, "clickhouse.replicated")

	testrig.Exec(t, server.DSN("default"), "RENAME DATABASE live TO old")
	restore := []string{"restore", "File('whole')", "--erasures-from=old"}
	s.refused([]string{"restore", "File('half')", "--erasures-from=old"}, "no backup that `headcount backup` finished")
	for _, word := range []string{"1-progress", "WHERE layout = "} { // with only the rows back, and at its last step
		failAt(word, restore...)
		testrig.Exec(t, s.dsn, "DETACH TABLE scores SYNC") // as if it had died while it reloaded that
		s.refused([]string{"run", "--drain", "--clickhouse.timeout=1s", "--http.addr=off"}, "is being restored")
	}
	s.refused([]string{"migrate", "--force"}, "is being restored")
	s.refused([]string{"rollup"}, "is being restored")
	awaitPage(t, probe, "is being restored")
	s.run(restore...)
	s.awaitCell(totalLikes, "13")
	s.awaitCell("SELECT any((first_offset, records)) = (10, 2) FROM gaps", "1")
}

func TestLongRestoreOfAPlainBackup(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server := startWithBackups(t, t.TempDir(), stack.ClickHouseOptions{})
	s := bareSite(t, 2).at(server, "live")
	s.like(10)
	s.drain()
	// Its checkpoints and marks are copied a flush and a rollup later than its other tables.
	testrig.Exec(t, s.dsn, "BACKUP DATABASE live EXCEPT TABLES checkpoints, rolled TO File('earlier')")
	s.like(10)
	s.drain()
	s.run("rollup")
	testrig.Exec(t, s.dsn, "BACKUP TABLE live.checkpoints, TABLE live.rolled TO File('later')")
	for _, part := range []string{"earlier", "later"} {
		testrig.Exec(t, s.dsn, "RESTORE DATABASE live AS skewed FROM File('"+part+"')")
	}
	testrig.Exec(t, s.dsn, "BACKUP DATABASE skewed TO File('plain.tar')")

	restored := s.at(server, "restored")
	restored.refused([]string{"restore", "File('plain.tar')", "--plain=other", "--forget-erasures"}, "no plain backup")
	restored.refused([]string{"restore", "File('earlier')", "--forget-erasures"}, "add --plain")
	remade, own := s.at(server, "remade"), s.at(server, "own")
	remade.run("migrate")
	restored.refused([]string{"restore", "File('plain.tar')", "--plain=skewed", "--erasures-from=remade"}, "no record of this backup")
	testrig.Exec(t, s.dsn, "BACKUP DATABASE remade TO File('unused')")
	restored.refused([]string{"restore", "File('unused')", "--plain=remade", "--erasures-from=live"}, "nothing by which to tell")

	restore := []string{"restore", "File('plain.tar')", "--plain=skewed", "--erasures-from=live"}
	testrig.Exec(t, s.dsn, "CREATE DATABASE own")
	testrig.Exec(t, s.dsn, "CREATE TABLE own.tickets ENGINE = MergeTree ORDER BY () AS SELECT 1 AS seat")
	own.refused(restore, "tickets would be replaced")
	testrig.Exec(t, s.dsn, "DROP VIEW remade.progress")
	testrig.Exec(t, s.dsn, "RENAME TABLE own.tickets TO remade.progress")
	remade.refused(restore, "progress would be replaced")
	contains(t, restored.run(restore...), "cannot be trusted")
	restored.drain()
	restored.run("rollup")
	restored.want(totalLikes, "20")
	restored.want("SELECT sum(score) FROM metric_rollup(metric = 'likes') WHERE key = ''", "20")

	s.like(4)
	s.expireIn(0, 11)
	late := s.at(server, "late")
	late.run(restore...)
	late.drain()
	late.want("SELECT partition, first_offset, records FROM gaps", "0|10|1")
}

func TestLongRestoreOfAReleasedSchema(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	eachRelease(t, func(t *testing.T, f fixture) {
		server := startWithBackups(t, t.TempDir(), stack.ClickHouseOptions{})
		released := bareSite(t, scenarioPartitions)
		released.dsn = "http://" + server.HTTP + "/released"
		f.load(released, "CREATE ")
		if f.hasTheLaterPart() { // for a week, sweeps of that release's erasures also take what a user did after coming back
			released.post("ALTER TABLE erasures UPDATE erased_at = erased_at - INTERVAL 30 DAY WHERE 1 SETTINGS mutations_sync = 1", nil)
		}
		released.post("BACKUP DATABASE released TO File('plain')", nil)

		restored := released.at(server, "restored")
		restored.run("restore", "File('plain')", "--plain=released", "--forget-erasures")
		restored.drain()
		answers := f.answers()
		// The rest tell of the replay.
		maps.DeleteFunc(answers, func(inquiry string, _ []string) bool { return !strings.HasPrefix(inquiry, "headcount query ") })
		restored.inBatch(func() { restored.stillAnswers(answers) })
	})
}

func TestLongBackupOfTwoShards(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	folder := t.TempDir()
	nodes := startPair(t, func(_ int, ports [2]int) string {
		const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
		return backupConfig(folder) + fmt.Sprintf("<remote_servers><pair>"+shard+shard+"</pair></remote_servers>", ports[0], ports[1])
	})
	s, want, events := bareSite(t, 2).through(nodes[0], nodes[1]), recount.New(), recount.NewEvents(22, 3, 500, 20)
	s.produce(events.Take(2000, want))
	s.send(`{"type":"check_in","site":"gone","ts":"2024-02-29","user":"gone@example.com"}`)
	s.drain()
	s.run("backup", "File('both')")
	s.run("erase", "gone@example.com", "--flush.interval=100ms")
	s.expireIn(0, 1000) // so the figures must come from the backup
	s.expireIn(1, 1000)
	s.produce(events.Take(500, want))

	restored := s.with(t, fmt.Sprintf("clickhouse.dsn=clickhouse://%s,%s/restored", nodes[1].Native, nodes[0].Native))
	restored.dsn = nodes[0].DSN("restored")
	contains(t, restored.run("restore", "File('both')", "--erasures-from=db"), "Repeated 1 erasure that")
	restored.drain()
	want.Check(t, restored.dsn)
}

func TestOlderServersBackUpAndRestore(t *testing.T) {
	if !*olderServers {
		t.Skip("it runs only with -older")
	}
	for release := range older.Releases {
		t.Run(release, func(t *testing.T) {
			s := bareSite(t, 2)
			t.Chdir(filepath.Dir(s.file("config.xml", "<clickhouse>"+backupConfig(t.TempDir())+"</clickhouse>"))) // the engine looks there
			server := older.Start(t, release)
			on := func(database string) *site {
				c := s.with(t, "clickhouse.dsn="+server.DSN(database))
				c.dsn = server.DSN(database)
				return c
			}
			s.configure(withUsersAsKeys)
			first, restored, plain := on("live"), on("restored"), on("plain")
			first.sendLives(10)
			first.drain()
			first.seal("2024-03-01")
			first.run("backup", "File('own')")
			first.post("BACKUP DATABASE live TO File('plain')", nil)
			first.eraseTheForgotten()

			restored.run("restore", "File('own')", "--erasures-from=live")
			restored.hasForgotten(10)
			plain.run("restore", "File('plain')", "--plain=live", "--erasures-from=live")
			plain.drain()
			plain.want("SELECT uv FROM uv_daily WHERE page = ''", "8")
		})
	}
}
