package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/older"
)

// There is an id of each sort that a bitmap stores in its own way. Every other text of a user starts with zq.
const (
	privateNumber = "7654321987654"
	privateUUID   = "0badcafe-aaaa-4000-8000-00000000dead"
	privateName   = "zqann"
)

// privateTraces also has the number's word, and the text as a cursor spells it.
var privateTraces = []string{"zq", privateNumber, "119598781057", privateUUID, hex.EncodeToString([]byte("zqnote"))}

func (s *site) countPrivateEvents() {
	s.configure(`metrics:
  views: {by: [referrer], every: 1h}
  visitors: {by: [referrer]}
  attendance: {by: [referrer]}
  load_time: {kind: histogram, types: [page_view], key: page, amount: ms, by: [referrer]}
`)
	var records []string
	add := func(day int, typ, user, more string) {
		records = append(records, fmt.Sprintf(`{"type":%q,"ts":"2024-03-0%d","user":%q,%s}`, typ, day, user, more))
	}
	for i, user := range []string{privateNumber, privateUUID, privateName} {
		add(4, "page_view", user, fmt.Sprintf(`"page":"/zqpage","ms":5,"referrer":"zqref%d"`, i))
		add(4, "check_in", user, fmt.Sprintf(`"place":"zqhome","referrer":"zqref%d"`, i))
		add(4, "follow", user, `"target":"zqstar"`)
		add(4, "comment", user, fmt.Sprintf(`"item":"zqitem","id":"zqnote%d"`, i))
	}
	add(4, "page_view", "1", `"page":"/other","ms":5,"referrer":"zqref0"`)
	add(5, "check_in", privateName, `"place":"zqhome"`)
	add(5, "check_in", "1", `"place":"zqwork"`)
	add(4, "follow", privateName, `"target":"zqmoon"`)
	add(4, "online", privateName, `"place":""`)
	add(4, "like", "1", `"item":"zqitem"`)
	add(4, "like", "1", `"item":"zqitem","count":"zqbad"`)
	s.send(records...)
	s.drain()
}

// askPrivately asks each question that takes a user's text: by the site's commands, and of a server.
func (s *site) askPrivately(a api) {
	const (
		days      = " --from 2024-03-04 --to 2024-03-05"
		home      = " --metric attendance --place zqhome" + days
		operands  = " --metric attendance 2024-03-04@zqhome 2024-03-05@zqhome"
		everybody = privateUUID + " " + privateNumber + " " + privateName
	)
	for _, c := range []struct{ question, column, want string }{
		{"calendar " + privateNumber + home, "present", "true false"},
		{"calendar " + privateUUID + days, "present", "true false"},
		{"calendar " + privateName + home, "present", "true true"},
		{"streaks " + privateName + days, "longest_streak", "2"},
		{"streaks" + home, "longest_streak", "2 1 1"},
		{"attendance" + home, "users", "3 1"},
		{"full-attendance" + home, "user", privateName},
		{"retention --after 1" + home, "retained", "1"},
		{"new-users" + home, "new", "3 0"},
		{"intersect" + operands + " 2024-03-05@zqhome", "member", privateName},
		{"diff" + operands, "member", privateUUID + " " + privateNumber},
		{"union" + operands + " 2024-03-05@zqwork --count", "count", "4"},
		{"members zqstar", "member", everybody},
		{"is-member zqmoon " + privateName, "present", "true"},
		{"is-member zqmoon " + privateNumber, "present", "false"},
		{"online " + privateName, "present", "true"},
		{"intersect zqstar zqmoon", "member", privateName},
		{"diff zqstar zqmoon", "member", privateUUID + " " + privateNumber},
		{"rank zqitem", "score", "1"},
		{"uv --page /zqpage", "uv", "3"},
		{"uv-range --page /zqpage --filter referrer=zqref0", "uv", "1"},
		{"top --metric views --filter referrer=zqref1", "key", "/zqpage"},
		{"breakdown --by time --filter referrer=zqref0", "value", "2"},
		{"breakdown --metric attendance --by day --filter key=zqhome --filter referrer=zqref0 --filter referrer=zqref1", "value", "2"},
		{"quantiles --filter key=/zqpage", "count", "3"},
		{"dead-letters --reason count --summary", "records", "1"},
		{"dead-letters --reason count", "topic", "events"},
		{"dead-letters --reason zqnone --summary", "records", ""},
		{"dead-letters --reason zqnone", "topic", ""},
	} {
		words := strings.Fields(c.question)
		a.says(strings.TrimPrefix(asPath(words), "/api/v1/"), c.column, c.want)
		if isLookup(words[0]) {
			s.sameAsCommands(a, "json", c.question)
		}
	}

	cursor := "&cursor=" + base64.RawURLEncoding.EncodeToString([]byte("2 "+privateNumber))
	for question := range strings.FieldsSeq("members?key=zqstar union?key=zqstar&key=zqmoon union?metric=attendance&key=2024-03-04") {
		a.says(question+cursor, "member", privateName)
	}
	newest, _ := a.page("/api/v1/comments?item=zqitem&limit=1", "cursor")
	a.says("comments?item=zqitem&after="+strings.Join(newest, ""), "id", "zqnote1 zqnote0")
	reasons, _ := a.page("/page/reasons", "reason")
	contains(s.t, a.get("/page/examples?reason="+url.QueryEscape(strings.Join(reasons, ""))).body, "zqbad")
	contains(s.t, s.run("dead-letters", "export", "--reason=count"), "zqbad")
	found := s.run("dead-letters", "export", "--reason=zqnone") + a.get("/page/examples?reason=zqnone").body
	if strings.Contains(found, "zq") {
		s.t.Errorf("another reason found %s", found)
	}
}

// A server logs what it is asked, and a shard also what the first server asks of it.
func TestLongNoUserIsInTheQueryLog(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := bareSite(t, 1)
	users := s.file("users.xml", usersWithReader(t))
	nodes := startPair(t, func(_ int, ports [2]int) string {
		const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
		return fmt.Sprintf("<remote_servers><pair>"+shard+shard+"</pair></remote_servers><users_config>%s</users_config>"+
			"<query_log><database>system</database><table>query_log</table></query_log>", ports[0], ports[1], users)
	})
	s = s.with(t, "clickhouse.cluster=pair", "clickhouse.dsn=clickhouse://"+nodes[0].Native+","+nodes[1].Native+"/headcount")
	s.dsn = nodes[0].DSN("headcount")
	s.countPrivateEvents()
	const crowd = 300_000
	for _, node := range nodes {
		testrig.Exec(t, node.DSN("headcount"), `INSERT INTO memberships_local (metric_id, site, key, member, version)
			SELECT (SELECT metric_id FROM metrics WHERE metric = 'followers'), '', 'crowd', toString(number), 1 FROM numbers(?)`, crowd)
		testrig.Exec(t, node.DSN("headcount"), `INSERT INTO bitmaps_local (metric_id, day, site, key, word, bits)
			SELECT (SELECT metric_id FROM metrics WHERE metric = 'attendance'), '2024-03-04', '', 'crowd', number, 1
			FROM numbers(?)`, crowd)
	}

	reader := s.with(t, "clickhouse.dsn=clickhouse://reader:secret@"+nodes[0].Native+"/headcount")
	overHTTP := reader.serveAPI("--clickhouse.dsn=http://reader:secret@" + nodes[1].HTTP + "/headcount")
	reader.askPrivately(overHTTP)
	const amongTheCrowd = "calendar 64 --place crowd --day 2024-03-04"
	reader.says(amongTheCrowd, "2024-03-04|true")
	reader.sameAsCommands(overHTTP, "json", amongTheCrowd)
	overHTTP.says("is-member?key=crowd&user=64", "present", "true")

	s.run("erase", privateUUID, "--flush.interval=10ms")
	// Either would let a guess be tried.
	ofTheErasure := []string{fmt.Sprint(erasure.Key{}.Hash([]byte(privateUUID))),
		s.cell("SELECT JSONExtractString(body, 'secret') FROM registry WHERE kind = 'secret'")}

	for _, node := range nodes {
		log := &site{t: t, dsn: node.DSN("system")}
		testrig.Exec(t, log.dsn, "SYSTEM FLUSH LOGS")
		const asked = " FROM query_log WHERE initial_user = 'reader'"
		log.want("SELECT DISTINCT is_initial_query"+asked, "0", "1")
		for _, trace := range privateTraces {
			log.want("SELECT DISTINCT right(query, 300)" + asked + " AND position(toString(tuple(*)), '" + trace + "')")
		}
		log.want("SELECT count() > 0 FROM query_log WHERE query LIKE '%ALTER TABLE%DELETE%'", "1")
		for _, trace := range append(ofTheErasure, privateUUID) {
			const byHeadcount = " FROM query_log WHERE current_database != 'system'"
			log.want("SELECT DISTINCT right(query, 300)" + byHeadcount + " AND position(toString(tuple(*)), '" + trace + "')")
		}
		// What is sent along must reach the primary key.
		log.want(fmt.Sprint("SELECT right(query, 300)", asked, " AND is_initial_query AND read_rows > ", crowd/2,
			" AND match(query, 'found_members|bitmaps|memberships')"))
	}
}

func TestOlderServersTakeWhatIsSentAlong(t *testing.T) {
	if !*olderServers {
		t.Skip("it runs only with -older")
	}
	t.Parallel()
	for release := range older.Releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			s := siteAt(t, older.Start(t, release).DSN("headcount"), 1)
			s.countPrivateEvents()
			s.askPrivately(s.serveAPI())
		})
	}
}
