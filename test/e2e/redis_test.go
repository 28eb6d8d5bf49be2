package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// peer is a real Redis.
type peer struct {
	*redis.Client
	t *testing.T
}

func (s *site) redis() peer {
	client := testrig.Redis(s.t)
	s.set("redis.url", "redis://"+client.Options().Addr)
	return peer{client, s.t}
}

// do returns the reply to a command, as a flat list.
func (p peer) do(format string, args ...any) []string {
	p.t.Helper()
	var words []any
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		words = append(words, word)
	}
	reply, err := p.Do(p.t.Context(), words...).Result()
	if err != nil {
		p.t.Fatal(words, err)
	}
	return strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(fmt.Sprint(reply)))
}

func (p peer) one(format string, args ...any) string { return p.do(format, args...)[0] }

func (p peer) sorted(format string, args ...any) [][]string {
	return recount.Column(slices.Sorted(slices.Values(p.do(format, args...))))
}

// operate sends random commands to Redis, and their events to us, shuffled.
func operate(s *site, r peer) {
	random := rand.New(rand.NewPCG(6, 6))
	var events []string
	for i := range 12_000 {
		user, key, day := random.IntN(400), random.IntN(3), 1+random.IntN(4)
		emit := func(kind, rest string) {
			events = append(events, fmt.Sprintf(`{"type":%q,"ts":"2024-03-0%dT00:00:00.%06dZ","user":%d%s}`, kind, day, i, user, rest))
		}
		switch op := random.IntN(10); op {
		case 0, 1, 2:
			day = 1
			r.do("%s set%d %d", []string{"SADD", "SADD", "SREM"}[op], key, user)
			emit([]string{"follow", "follow", "unfollow"}[op], fmt.Sprintf(`,"target":"set%d"`, key))
		case 3:
			day = 1
			r.do("SETBIT online %d %d", user, key%2)
			emit([]string{"offline", "online"}[key%2], "")
		case 4:
			day = 1
			r.do("LPUSH list%d %d", key, i)
			emit("comment", fmt.Sprintf(`,"item":"list%d","id":%d`, key, i))
		case 5, 6:
			item, by := fmt.Sprint("item", user%60), random.IntN(9)-3
			if r.one("ZADD likes%d NX %d %s", day, by, item) == "0" {
				r.do("ZINCRBY likes%d %d %s", day, by, item)
			}
			emit("like", fmt.Sprintf(`,"item":%q,"count":%d`, item, by))
		case 7:
			r.do("SETBIT user%d %d 1", user, day)
			r.do("SETBIT day%d %d 1", day, user)
			r.do("HSET hash%d:%d %d 1", day, key, user)
			r.do("SADD place%d:%d %d", day, key, user)
			emit("check_in", fmt.Sprintf(`,"place":"p%d"`, key))
		default:
			user = random.IntN(1e6)
			r.do("PFADD page%d:%d %d", day, key, user)
			emit("page_view", fmt.Sprintf(`,"page":"/%d"`, key))
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	s.send(events...)
	s.drain()
}

func TestLongQueriesAgreeWithRedis(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 3)
	s.set("hll.estimator", "redis")
	r := s.redis()
	operate(s, r)
	column := func(i int, question string) (cells []string) {
		for _, row := range s.ask(strings.Fields(question)...) {
			cells = append(cells, row[i])
		}
		return cells
	}
	same := func(what string, got, want []string) {
		t.Helper()
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	yes := map[string]string{"0": "false", "1": "true"}

	s.answers(r.sorted("SMEMBERS set0"), "members", "set0")
	s.says("members set1 --count", r.one("SCARD set1"))
	for command, names := range map[string][2]string{"SINTER": {"intersect", "intersection"}, "SDIFF": {"diff", "difference"},
		"SUNION": {"union", "union"}} {
		s.answers(r.sorted("%s set2 set0 set1", command), names[0], "set2", "set0", "set1")
		s.answers(r.sorted("%s place1:0 place2:0 place2:1", command), names[0], "--metric=attendance", "2024-03-01@p0", "2024-03-02@p0",
			"2024-03-02@p1")
		testrig.Exec(t, s.dsn, "CREATE OR REPLACE TABLE kept ORDER BY member AS SELECT * FROM set_algebra(metric = 'followers', site "+
			"= '', op = '"+names[1]+"', keys = ['set0', 'set1'])")
		r.do("%sSTORE kept set0 set1", command)
		recount.Same(t, s.dsn, r.sorted("SMEMBERS kept"), "SELECT * FROM kept")
	}
	r.do("BITOP AND both day1 day2")
	s.says("intersect --metric attendance --count 2024-03-01 2024-03-02", r.one("BITCOUNT both"))
	s.says("online --count", r.one("BITCOUNT online"))
	s.says("attendance --day 2024-03-03", "2024-03-03|"+r.one("BITCOUNT day3"))
	s.says("attendance --day 2024-03-02 --place p1", "2024-03-02|"+r.one("HLEN hash2:1"))
	for user := range 5 {
		s.says(fmt.Sprint("is-member set0 ", user), yes[r.one("SISMEMBER set0 %d", user)])
		s.says(fmt.Sprint("online ", user), yes[r.one("GETBIT online %d", user)])
		s.says(fmt.Sprint("calendar --day 2024-03-02 ", user), "2024-03-02|"+yes[r.one("GETBIT user%d 2", user)])
	}
	var month []string
	for user := range 400 {
		if days := r.one("BITCOUNT user%d", user); days != "0" {
			month = append(month, fmt.Sprint(user, "|", days, "|", r.one("BITPOS user%d 1", user)))
		}
	}
	s.want("SELECT user, days, first_day FROM attendance_month(site = '', month = '2024-03-01')", month...)

	same("LRANGE", column(0, "comments list1 -n 0"), r.do("LRANGE list1 0 -1"))
	same("LRANGE", column(0, "comments list2 -n 10 --after "+column(4, "comments list2 -n 10")[9]), r.do("LRANGE list2 10 19"))
	same("ZREVRANGE", column(1, "top -n 30 --day 2024-03-01"), r.do("ZREVRANGE likes1 0 29"))
	ascending := column(1, "scores --min -5 --max 10 --day 2024-03-02")
	slices.Reverse(ascending)
	same("ZRANGEBYSCORE", ascending, r.do("ZRANGEBYSCORE likes2 -5 10"))
	r.do("ZUNIONSTORE likes 4 likes1 likes2 likes3 likes4")
	rank := r.ZRevRank(t.Context(), "likes", "item7").Val() + 1
	s.says("rank item7", fmt.Sprint(rank, "|item7|", r.one("ZSCORE likes item7")))
	same("PFCOUNT", column(3, "uv --page /1 --day 2024-03-04"), r.do("PFCOUNT page4:1"))
	r.do("PFMERGE merged page1:0 page1:2 page2:0 page2:2")
	s.says("uv-range --page /0 --page /2 --to 2024-03-02", r.one("PFCOUNT merged"))
}

func (p peer) visit(key string, from, to int) {
	var users []any
	for user := from; user < to; user++ {
		users = append(users, user)
	}
	p.PFAdd(p.t.Context(), key, users...)
}

func TestHyperLogLogsMoveBothWays(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.set("hll.estimator", "redis")
	r := s.redis()
	r.visit("page1:20230921", 0, 50_000)
	r.visit("page2:2023-09-21", 49_900, 50_200)
	r.do("SET broken:20230921 HYLL000000000000000000")
	r.do("SADD set:20230921 1")
	r.do("SET other:key 1")
	r.visit("page1:20230931", 0, 1)
	for range 2 {
		p := s.start("redis", "import", "visitors", "{key}:{day}")
		p.await("Imported 2 keys, and skipped 4")
		contains(t, p.String(), "broken:20230921", "damaged", "not a string", "does not fit", "20230931")
	}
	var events []string
	for user := 49_000; user < 60_000; user++ {
		events = append(events, fmt.Sprintf(`{"type":"page_view","ts":"2023-09-21","page":"page1","user":%d}`, user))
	}
	s.send(append(events, `{"type":"page_view","ts":"2023-09-21","page":"page2","user":0}`)...)
	s.drain()
	r.visit("page1:20230921", 49_000, 60_000)
	r.visit("page2:2023-09-21", 0, 1)
	one, two, both := r.one("PFCOUNT page1:20230921"), r.one("PFCOUNT page2:2023-09-21"), r.one("PFCOUNT page1:20230921 page2:2023-09-21")
	s.want("SELECT page, uv FROM uv_daily", "page1|"+one, "page2|"+two, "|"+both)
	s.says("error") // the exact side lacks the imported visitors

	contains(t, s.run("redis", "export", "visitors", "out:{key}:{day}"), "Exported 2 keys")
	s.run("redis", "export", "visitors", "site:{day:-}")
	got := fmt.Sprint(r.do("PFCOUNT out:page1:20230921"), r.do("PFCOUNT out:page2:20230921"), r.do("PFCOUNT site:2023-09-21"),
		r.do("PFDEBUG ENCODING out:page1:20230921"), r.do("PFDEBUG ENCODING out:page2:20230921"))
	if want := fmt.Sprintf("[%s] [%s] [%s] [dense] [sparse]", one, two, both); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.visit("out:page2:20230921", 0, 500)
	r.visit("page2:2023-09-21", 0, 500)
	if !slices.Equal(r.do("PFDEBUG GETREG out:page2:20230921"), r.do("PFDEBUG GETREG page2:2023-09-21")) {
		t.Error("an exported key takes PFADD differently")
	}
	s.refused([]string{"redis", "export", "visitors", "out:{key}:{day}"}, "--replace")
	s.refused([]string{"redis", "import", "visitors", "{key}"}, "--day")
	s.refused([]string{"redis", "import", "visitors", "{key}:{day}", "--hll.precision=18"}, "precision 18")
	out := s.refused([]string{"redis", "import", "visitors", "{day}", "--redis.url=redis://u:hunter2@%"}, "redis.url")
	if strings.Contains(out, "hunter2") {
		t.Error(out)
	}
}

func TestSortedSetsAndBitmapsMoveBothWays(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	r := s.redis()
	r.do("ZADD likes:20230921 5 a 3 b -1 c")
	r.do("ZADD likes:20230922 1.5 a")
	for _, bit := range []string{"1001:202309 1", "1001:202309 30", "ann:202309 21", "1002:202309 0", "1003:202309 31", "1001:202310 31"} {
		r.do("SETBIT uid:dateSign:%s 1", bit)
	}
	r.do("SETBIT sign:20230921 70000 1")
	s.send(likeOf("2023-09-21", "b", 4), `{"type":"check_in","ts":"2023-09-02","user":1001}`)
	s.drain()
	s.refused([]string{"redis", "import", "attendance", "uid:dateSign:{user}:{month}"}, "--first-bit 0")
	s.want("SELECT count() FROM attendance_daily", "1")
	r.do("SET sign:20230922 1234")
	for range 2 {
		contains(t, s.run("redis", "import", "likes", "likes:{day}"), "1 keys, and skipped 1")
		contains(t, s.run("redis", "import", "attendance", "uid:dateSign:{user}:{month}", "--first-bit=1"), "3 keys, and skipped 2")
		s.run("redis", "import", "attendance", "sign:{day}")
		s.says("scores", "1|b|7", "2|a|5", "3|c|-1")
		s.want("SELECT user, days, first_day FROM attendance_month(site = '', month = '2023-09-01')", "1001|3|1", "ann|1|21", "70000|1|21")
	}
	s.run("rollup")
	r.do("ZREM likes:20230921 a")
	r.do("ZINCRBY likes:20230921 3 c")
	s.run("redis", "import", "likes", "likes:{day}")
	s.run("rollup")
	s.want("SELECT key, score FROM rollup_top", "b|7", "c|2")

	s.refused([]string{"redis", "import", "likes", "likes:20230921", "--day=today"}, "was imported for 2023-09-21")
	s.run("redis", "export", "likes", "likes:{day}", "--replace")
	contains(t, s.run("redis", "export", "attendance", "u:{member}:{month}"), "4 keys")
	s.run("redis", "export", "attendance", "u:{member}:{month}", "--day=2023-09-02", "--replace")
	contains(t, s.run("redis", "export", "attendance", "d:{day}"), "4 keys, and skipped 1")
	got := fmt.Sprint(r.do("ZREVRANGE likes:20230921 0 -1 WITHSCORES"), r.do("BITCOUNT u:1001:202309"), r.do("GETBIT u:1001:202309 2"),
		r.do("BITPOS u:ann:202309 1"), r.do("BITPOS u:1001:202310 1"), r.do("BITPOS d:20230930 1"))
	if want := "[b 7 c 2 a 0] [3] [1] [21] [31] [1001]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnExportSaysThatItsRowsWentOutOfView(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*site){
		"a rebuild": func(s *site) { s.run("metric", "rebuild", "likes"); s.drain() },
		"a drop":    func(s *site) { s.run("metric", "drop", "likes") },
		"a seal":    func(s *site) { s.retain(); s.drain(); s.retain() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			s.redis()
			s.like(1)
			s.drain()
			changeFirst := func(string) bool { change(s); return true }
			out, err := s.stepping(testrig.ClickHouseHTTP(t), "day_number", changeFirst, "redis", "export", "likes", "likes:{day}")
			if err == nil {
				t.Error("the export succeeded")
			}
			contains(t, out, "during the export", "--replace")
		})
	}
}
