package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// The embedded engine cannot store what CREATE ROLE makes. So the statements of the files that users run go into its configuration,
// where ClickHouse reads each GRANT itself.

var (
	sqlComment = regexp.MustCompile(`(?m)^--.*`)
	createRole = regexp.MustCompile(`^CREATE ROLE IF NOT EXISTS (\w+)$`)
	grantRoles = regexp.MustCompile(`^GRANT (headcount_[\w, ]+) TO (\w+)$`)
	grant      = regexp.MustCompile(`^GRANT (.+) (ON \S+) TO (.+)$`)
	revoke     = regexp.MustCompile(`^(REVOKE .+) FROM (\w+)$`)
)

// role is what some files give to one.
type role struct {
	grants  []string // each of one privilege
	revokes []string // whole statements
	holds   []string // other roles
}

func sqlStatements(t *testing.T, files ...string) (all []string) {
	for _, file := range files {
		for statement := range strings.SplitSeq(sqlComment.ReplaceAllString(read(t, "deploy/clickhouse/"+file), ""), ";") {
			if statement = strings.TrimSpace(statement); statement != "" {
				all = append(all, statement)
			}
		}
	}
	return all
}

func readRoles(t *testing.T, statements []string) map[string]*role {
	roles := map[string]*role{}
	for _, statement := range statements {
		if m := createRole.FindStringSubmatch(statement); m != nil {
			roles[m[1]] = new(role)
		} else if m := grantRoles.FindStringSubmatch(statement); m != nil {
			roles[m[2]].holds = strings.Split(m[1], ", ")
		} else if m := grant.FindStringSubmatch(statement); m != nil {
			for name := range strings.SplitSeq(m[3], ", ") {
				for privilege := range strings.SplitSeq(m[1], ", ") {
					roles[name].grants = append(roles[name].grants, privilege+" "+m[2])
				}
			}
		} else if m := revoke.FindStringSubmatch(statement); m != nil {
			roles[m[2]].revokes = append(roles[m[2]].revokes, m[1])
		} else {
			t.Fatalf("the test cannot apply %q", statement)
		}
	}
	for _, r := range roles {
		for _, held := range r.holds {
			r.grants = append(r.grants, roles[held].grants...)
		}
	}
	return roles
}

// lacking names the user who has all of a role but one grant.
func lacking(role, grant string) string {
	return role + "_without_" + regexp.MustCompile(`\W+`).ReplaceAllString(grant, "_")
}

// startWithGrants starts a server with a user for each role, one that lacks each grant, and the administrator default.
func startWithGrants(t *testing.T, options stack.ClickHouseOptions, files ...string) *stack.ClickHouse {
	statements := sqlStatements(t, files...)
	users := "<default><password/><profile>default</profile></default>"
	add := func(name string, grants, revokes []string) {
		users += "<" + name + "><password/><profile>default</profile><grants>"
		for _, grant := range append(grants, "USAGE ON *.*") { // with no grant at all, a user would have every one
			users += "<query>GRANT " + grant + "</query>"
		}
		for _, statement := range revokes {
			users += "<query>" + statement + "</query>"
		}
		users += "</grants></" + name + ">"
	}
	for name, r := range readRoles(t, statements) {
		add(name, r.grants, r.revokes)
		for _, grant := range slices.Compact(slices.Sorted(slices.Values(r.grants))) {
			add(lacking(name, grant), slices.DeleteFunc(slices.Clone(r.grants), func(g string) bool { return g == grant }), r.revokes)
		}
	}
	file := (&site{t: t}).file("users.xml", "<clickhouse><profiles><default/></profiles><users>"+users+"</users></clickhouse>")
	options.Config += "<users_config>" + file + "</users_config>"
	server := startWithBackups(t, t.TempDir(), options)
	for _, statement := range statements {
		testrig.Query(t, server.DSN("default"), "EXPLAIN AST "+statement)
	}
	return server
}

// as returns the site with its commands run by a user. The test itself still looks as the administrator.
func (s *site) as(user string) *site { return s.with(s.t, "clickhouse.dsn="+s.dsnOf(user)) }

func (s *site) dsnOf(user string) string { return strings.Replace(s.dsn, "://", "://"+user+"@", 1) }

// doEveryJob runs each command as the role that is meant for it.
func (s *site) doEveryJob() {
	t := s.t
	s.configure(scenarioSettings + "  views: {by: [country], every: 1h}\n  load_time: {kind: histogram, types: [timing], amount: ms}\n" +
		"dedupe: {id: id}\nflush: {interval: 100ms}\n")
	migrator, worker, reader := s.as("headcount_migrator"), s.as("headcount_worker"), s.as("headcount_reader")
	worker.refused([]string{"migrate"}, "CREATE DATABASE ON headcount", "docs/grants.md")
	migrator.run("migrate")
	migrator.run("migrate", "--force")

	s.sendLives(10)
	s.send(`{"type":"timing","ms":412.7,"ts":"2024-03-07"}`)
	s.as(lacking("headcount_worker", "INSERT ON headcount.*")).refused([]string{"run", "--no-migrate"}, "INSERT", "docs/grants.md")
	running := worker.start("run", "--no-migrate", "--rollup.schedule=@every 1s", keepFrom("2024-03-01"), "--http.addr=off")
	s.awaitCell("SELECT countIf(day < '2024-03-01') = 0 AND count() > 0 FROM scores", "1")
	old := s.cell("SELECT metric_id FROM metrics WHERE metric = 'likes'")
	worker.run("metric", "update", "likes", "--from=2024-03-05")
	s.awaitCell("SELECT count() FROM scores WHERE metric_id = "+old, "0")
	running.stop()
	if strings.Contains(running.String(), "privileges") {
		t.Error(running)
	}

	s.as(lacking("headcount_backup", "BACKUP ON headcount.*")).refused([]string{"backup", "Disk('backups', 'a')"}, "grant BACKUP")
	s.as("headcount_backup").run("backup", "Disk('backups', 'b')")
	erase := slices.Concat([]string{"erase", "--all-sites"}, forgotten)
	for _, privilege := range []string{"ALTER DELETE", "ALTER UPDATE"} {
		s.as(lacking("headcount_worker", privilege+" ON headcount.*")).refused(erase, privilege)
	}
	worker.run(erase...)
	if found := s.traces(); found != nil {
		t.Errorf("after the erasure: %q", found)
	}
	worker.run("rollup")
	worker.run("metric", "drop", "fans")

	reader.refused([]string{"rollup"}, "Not enough privileges")
	contains(t, reader.run("query", "quantiles", "--at=0.5"), "412.7") // no release has a histogram yet

	testrig.Exec(t, s.dsn, "DROP DATABASE headcount SYNC")
	s.as("headcount_restore").run("restore", "Disk('backups', 'b')", "--forget-erasures")
	s.want("SELECT uv FROM uv_daily WHERE page = ''", "8")
	worker.run("status")
}

func TestLongLeastGrants(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server := startWithGrants(t, stack.ClickHouseOptions{}, "grants.sql")
	s := bareSite(t, 2).at(server, "headcount")
	s.doEveryJob()
	s.keepsTheSecretIn("registry")
	s.as("headcount_reader").run("status")
}

// keepsTheSecretIn follows doEveryJob.
func (s *site) keepsTheSecretIn(tables ...string) {
	s.as("headcount_worker").run("erase", "ann")
	secret := s.cell("SELECT JSONExtractString(body, 'secret') FROM registry WHERE kind = 'secret'")
	options, err := clickhouse.ParseDSN(s.dsnOf("headcount_reader"))
	noError(s.t, err)
	reader := clickhouse.OpenDB(options)
	defer reader.Close()
	for _, table := range tables {
		for _, column := range s.columns(table) {
			var found uint64
			search := fmt.Sprintf("SELECT countIf(position(toString(%s), '%s') > 0) FROM %s", column[0], secret, table)
			err := reader.QueryRow(search).Scan(&found)
			if refused := err != nil && strings.Contains(err.Error(), "privileges"); found > 0 || refused != (column[0] == "body") {
				s.t.Errorf("a reader finds the secret %d times in %s.%s: %v", found, table, column[0], err)
			}
		}
	}
}

func TestLongLeastGrantsOnACluster(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	port := testrig.FreePort(t)
	const cluster = "<remote_servers><one><shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard></one></remote_servers>"
	server := startWithGrants(t, stack.ClickHouseOptions{NativePort: port, Config: fmt.Sprintf(cluster, port)},
		"grants.sql", "grants-cluster.sql")
	s := bareSite(t, 2).with(t, "clickhouse.cluster=one").at(server, "headcount")
	s.doEveryJob()
	s.keepsTheSecretIn("registry", "registry_local")
}
