package e2e

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

const (
	// secretMark is in every password and survives any escaping, so that a leak can be found.
	secretMark    = "hunter2"
	rightPassword = secretMark + " p@ss/w:rd#?%,="
	wrongPassword = secretMark + "-wrong"
)

// with returns a copy of the site with more settings, each written key=value.
func (s *site) with(t *testing.T, settings ...string) *site {
	c := &site{t: t, kafka: s.kafka, dsn: s.dsn, env: slices.Clone(s.env)}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		c.set(key, value)
	}
	return c
}

func keepsSecrets(t *testing.T, output string) {
	t.Helper()
	if strings.Contains(output, secretMark) {
		t.Errorf("a password shows in:\n%s", output)
	}
}

// countsPrivately takes events from a file to the views, with every command logging all that it can.
func (s *site) countsPrivately() {
	s.t.Helper()
	want := recount.New()
	events := s.file("events.jsonl", string(bytes.Join(recount.NewEvents(5, 2, 100, 10).Take(500, want), []byte("\n"))))
	for _, args := range [][]string{{"send", events}, drain, {"status"}, {"dead-letters"}} {
		out, err := s.command(append([]string{"--log.level=debug"}, args...)...).CombinedOutput()
		if err != nil {
			s.t.Fatalf("headcount %v: %v\n%s", args, err, out)
		}
		keepsSecrets(s.t, string(out))
	}
	want.Check(s.t, s.dsn)
}

var (
	kafkaCommands      = [][]string{{"run"}, {"send", sampleFile}, {"status"}}
	clickHouseCommands = [][]string{{"run"}, {"migrate"}, {"status"}, {"dead-letters"}}
)

// failsInOneLine runs the commands side by side, as each may wait out startup.timeout.
func (s *site) failsInOneLine(commands [][]string, words ...string) {
	var running sync.WaitGroup
	for _, args := range commands {
		cmd := s.command(append([]string{"--log.level=debug", "--startup.timeout=5s"}, args...)...)
		running.Go(func() {
			out, err := cmd.CombinedOutput()
			if err == nil || bytes.Count(out, []byte("\n")) != 1 {
				s.t.Errorf("headcount %v: %v; want a failure in one line:\n%s", args, err, out)
			}
			contains(s.t, string(out), words...)
			keepsSecrets(s.t, string(out))
		})
	}
	running.Wait()
}

// sideBySide runs subtests at once whatever the number of cores, for those that mostly wait.
type sideBySide struct {
	sync.WaitGroup
	t *testing.T
}

func (g *sideBySide) fails(name string, s *site, commands [][]string, settings []string, words ...string) {
	g.Go(func() {
		g.t.Run(name, func(t *testing.T) { s.with(t, settings...).failsInOneLine(commands, words...) })
	})
}

func TestLongKafkaSecurity(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server, client, stranger := newIdentity(t), newIdentity(t), newIdentity(t)
	trust := "kafka.tls.ca_file=" + server.certFile
	secured := func(t *testing.T, mechanism string, opts ...kfake.Opt) *site {
		opts = append(opts, kfake.EnableSASL(), kfake.Superuser(mechanism, "ann", rightPassword))
		return newSite(t, 2, opts...).with(t, "kafka.sasl.mechanism="+mechanism, "kafka.sasl.username=ann")
	}
	password := "kafka.sasl.password=" + rightPassword

	t.Run("TLS", func(t *testing.T) {
		newSite(t, 2, kfake.TLS(server.server())).with(t, trust, "kafka.tls.server_name=server.test").countsPrivately()
	})
	t.Run("mutual TLS", func(t *testing.T) {
		newSite(t, 2, kfake.TLS(server.server(client))).
			with(t, trust, "kafka.tls.cert_file="+client.certFile, "kafka.tls.key_file="+client.keyFile).countsPrivately()
	})
	t.Run("PLAIN", func(t *testing.T) { secured(t, "PLAIN").with(t, password).countsPrivately() })
	t.Run("SCRAM-SHA-256 from a file", func(t *testing.T) {
		s := secured(t, "SCRAM-SHA-256")
		s.with(t, "kafka.sasl.password_file="+s.file("password", rightPassword+"\n")).countsPrivately()
	})
	t.Run("SCRAM-SHA-512 over TLS", func(t *testing.T) {
		secured(t, "SCRAM-SHA-512", kfake.TLS(server.server())).with(t, trust, password).countsPrivately()
	})

	g := sideBySide{t: t}
	defer g.Wait()
	fails := func(name string, s *site, setting string, words ...string) {
		g.fails(name, s, kafkaCommands, []string{setting}, words...)
	}
	plain, private := secured(t, "PLAIN").with(t, password), newSite(t, 1, kfake.TLS(server.server(client)))
	for name, s := range map[string]*site{"PLAIN": plain, "SCRAM": secured(t, "SCRAM-SHA-512")} {
		fails("wrong password, "+name, s, "kafka.sasl.password="+wrongPassword, `login of "ann"`, "kafka.sasl.password")
	}
	fails("missing topic", plain, "kafka.topics=evnets", `topic "evnets" does not exist`)
	closed := closedAddr(t)
	fails("unreachable", plain, "kafka.brokers="+closed, "cannot reach kafka at "+closed)
	fails("untrusted certificate", private, "kafka.tls.ca_file="+stranger.certFile, "unknown authority", "kafka.tls.ca_file")
	fails("no client certificate", private, trust, "kafka.tls.cert_file")
	fails("TLS left off", private, "kafka.tls.enabled=false", "kafka.tls")
}

// startWithUsers starts a server where ann has a password, and a profile that would lose rows in a crash.
func startWithUsers(t *testing.T) *stack.ClickHouse {
	const rest = "<networks><ip>127.0.0.1</ip></networks><quota>default</quota>"
	users := (&site{t: t}).file("users.xml", `<clickhouse>
<profiles><default/><hasty><async_insert>1</async_insert><wait_for_async_insert>0</wait_for_async_insert></hasty></profiles>
<quotas><default/></quotas>
<users>
<default><password/><profile>default</profile>`+rest+`</default>
<ann><password>`+rightPassword+`</password><profile>hasty</profile>`+rest+`</ann>
</users></clickhouse>`)
	server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{Config: "<users_config>" + users + "</users_config>"})
	noError(t, err)
	t.Cleanup(func() { noError(t, server.Close()) })
	return server
}

func TestLongClickHouseSecurity(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	server, id, client := startWithUsers(t), newIdentity(t), newIdentity(t)
	trust := "clickhouse.tls.ca_file=" + id.certFile
	nativeTLS, httpTLS := terminateTLS(t, id.server(), server.Native), terminateTLS(t, id.server(), server.HTTP)
	mutual := terminateTLS(t, id.server(client), server.Native)
	right, wrong := url.UserPassword("ann", rightPassword), url.UserPassword("ann", wrongPassword)
	dsn := func(scheme string, user *url.Userinfo, addr, database string) string {
		return fmt.Sprintf("clickhouse.dsn=%s://%s@%s/%s", scheme, user, addr, database)
	}
	s := bareSite(t, 1)

	for database, settings := range map[string][]string{
		"native": {dsn("clickhouse", right, server.Native, "native")},
		"http":   {dsn("http", wrong, server.HTTP, "http"), "clickhouse.password=" + rightPassword},
		"https":  {dsn("https", right, httpTLS, "https"), trust},
		"mutual": {dsn("clickhouse", url.User("ann"), mutual, "mutual"),
			"clickhouse.password_file=" + s.file("password", rightPassword+"\n"),
			trust, "clickhouse.tls.cert_file=" + client.certFile, "clickhouse.tls.key_file=" + client.keyFile},
	} {
		t.Run(database, func(t *testing.T) {
			s := bareSite(t, 2).with(t, settings...)
			s.dsn = server.DSN(database)
			s.run("migrate")
			// A default is worked out with the settings of the insert.
			testrig.Exec(t, s.dsn, "ALTER TABLE scores ADD COLUMN async UInt8 DEFAULT getSetting('async_insert')")
			s.countsPrivately()
			s.want("SELECT DISTINCT async FROM scores", "0")
		})
	}
	t.Run("the profile does make other inserts asynchronous", func(t *testing.T) {
		asAnn := fmt.Sprintf("clickhouse://%s@%s/default", right, server.Native)
		testrig.Exec(t, asAnn, "CREATE TABLE probe (n UInt8, async UInt8 DEFAULT getSetting('async_insert')) ENGINE = MergeTree ORDER BY n")
		testrig.Exec(t, asAnn, "INSERT INTO probe (n) SELECT 1")
		recount.Same(t, server.DSN("default"), [][]string{{"1"}}, "SELECT async FROM probe")
	})

	g, closed, stranger := sideBySide{t: t}, closedAddr(t), "clickhouse.tls.ca_file="+client.certFile
	fails := func(name string, settings []string, words ...string) {
		g.fails(name, s, clickHouseCommands, settings, words...)
	}
	for scheme, addr := range map[string]string{"clickhouse": server.Native, "http": server.HTTP} {
		fails("wrong password, "+scheme, []string{dsn(scheme, wrong, addr, "db")}, `refused the login of "ann"`, "clickhouse.password")
		fails("unreachable, "+scheme, []string{dsn(scheme, right, closed, "db")}, "cannot reach clickhouse at "+closed)
	}
	for scheme, addr := range map[string]string{"clickhouse": nativeTLS, "https": httpTLS} {
		fails("untrusted certificate, "+scheme, []string{dsn(scheme, right, addr, "db"), stranger}, "unknown authority",
			"clickhouse.tls.ca_file")
	}
	g.Wait()
	fails("no client certificate", []string{dsn("clickhouse", right, mutual, "db"), trust}, "clickhouse.tls.cert_file")
	fails("TLS left off", []string{dsn("clickhouse", right, nativeTLS, "db")}, "clickhouse.tls")
	fails("TLS to a plain port", []string{dsn("https", right, server.HTTP, "db"), trust}, "clickhouse.tls")
	fails("the other protocol's port", []string{dsn("clickhouse", right, server.HTTP, "db")}, "port in clickhouse.dsn")
	fails("HTTP to the native port", []string{dsn("http", right, server.Native, "db")}, "port in clickhouse.dsn")
	g.Wait()

	t.Run("an outage shows no secret", func(t *testing.T) {
		s := s.with(t, dsn("https", right, httpTLS, "outage"), trust)
		probe := s.serve() + "/readyz"
		p := s.start("run", "--log.level=debug", "--flush.interval=50ms")
		awaitPage(t, probe, "ok\n")
		server.Kill()
		s.like(1)
		keepsSecrets(t, awaitPage(t, probe, "clickhouse at "+httpTLS))
		p.await("clickhouse at " + httpTLS)
		keepsSecrets(t, p.String())
	})
}
