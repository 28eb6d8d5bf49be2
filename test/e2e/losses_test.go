package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// backUp copies the rows of all tables but some, and returns what puts them back.
func (s *site) backUp(except ...string) (restore func()) {
	copies := map[string][]byte{}
	for _, table := range s.tables() {
		if !slices.Contains(except, table) {
			copies[table] = s.post("SELECT * FROM "+table+" FORMAT Native", nil)
		}
	}
	return func() {
		for table, rows := range copies {
			s.post("TRUNCATE TABLE "+table, nil)
			if len(rows) > 0 {
				s.post("INSERT INTO "+table+" FORMAT Native", rows)
			}
		}
	}
}

// makeAgain has another worker set the database up, and die before it has counted anything.
func (s *site) makeAgain() {
	other := s.start("run", "--kafka.group=other", "--flush.interval=1h", "--http.addr=off")
	other.await("assigned")
	other.kill()
}

func TestLongDatabaseThatLosesRowsIsCountedAgain(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for name, prepare := range map[string]func(*site) (lose func()){
		"dropped": func(s *site) func() {
			return func() {
				testrig.Exec(s.t, s.dsn, "DROP DATABASE "+s.database()+" SYNC")
				s.makeAgain()
			}
		},
		"emptied": func(s *site) func() {
			return func() {
				for _, table := range s.tables() {
					s.post("TRUNCATE TABLE "+table, nil)
				}
				s.makeAgain()
			}
		},
		"restored, and counted again by another": func(s *site) func() {
			restore := s.backUp()
			return func() {
				restore()
				s.drain("--kafka.group=other", "--http.addr=off")
			}
		},
		"restored":                  func(s *site) func() { return s.backUp() },
		"restored, but for tickets": func(s *site) func() { return s.backUp("tickets") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 2)
			address := s.serve()
			s.like(10)
			worker := s.start("run", "--flush.interval=100ms", "--kafka.session_timeout=2m")
			awaitPage(t, address+"/metrics", "headcount_records_read_total 10\n")
			lose := prepare(s)
			s.like(20)
			awaitPage(t, address+"/metrics", "headcount_records_read_total 30\n")

			_ = worker.cmd.Process.Signal(syscall.SIGSTOP)
			lose()
			_ = worker.cmd.Process.Signal(syscall.SIGCONT)
			if name != "restored" { // an idle worker must notice too
				s.send(`{"type":"like","item":"b","ts":"2024-03-08"}`, `{"type":"unlike","item":"b","ts":"2024-03-08"}`)
			}
			s.awaitCell(totalLikes, "30")
			worker.await("rows that this worker wrote are gone")
			awaitPage(t, address+"/metrics", "headcount_database_losses_total 1\n")
		})
	}
}

func TestAWorkerWithNoDatabaseSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(3)
	address := s.work("--flush.interval=50ms")
	s.awaitCell(totalLikes, "3")
	testrig.Exec(t, s.dsn, "DROP DATABASE "+s.database()+" SYNC")
	awaitPage(t, address+"/readyz", "headcount migrate")
	s.run("migrate")
	s.awaitCell(totalLikes, "3")
}

// relay puts the shared server's HTTP interface behind a function that sees each request first.
func (s *site) relay(see func(*http.Request)) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testrig.ClickHouseHTTP(s.t)})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		see(r)
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	s.set("clickhouse.dsn", server.URL+"/"+s.database()+"?select_sequential_consistency=0")
}

// ClickHouse Cloud cannot run here, so this only shows that it is asked for current rows.
func TestRestoresAskForSequentialConsistency(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var mu sync.Mutex
	asked := map[string]bool{}
	s.relay(func(r *http.Request) {
		body := rewriteBody(r, strings.NewReplacer())
		mu.Lock()
		defer mu.Unlock()
		for _, read := range []string{"(day, partition) IN", "LIMIT 1 BY metric_id"} {
			if strings.Contains(body, read) {
				asked[fmt.Sprintf("%q %s", read, r.URL.Query().Get("select_sequential_consistency"))] = true
			}
		}
	})
	for range 2 {
		s.like(2)
		s.drain()
	}
	s.want(totalLikes, "4")
	if got := fmt.Sprint(asked); got != `map["(day, partition) IN" 1:true "LIMIT 1 BY metric_id" 1:true]` {
		t.Errorf("the checkpoints and the scores were read so: %s", got)
	}
}

func TestLongRebuildAsksBeforeItDiscardsAnImport(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	r := s.redis()
	r.do("PFADD uv:a:20240301 1")
	r.do("ZADD likes:20240301 1 a")
	r.do("SETBIT sign:20240301 7 1")
	s.like(1)
	s.drain()
	for metric, pattern := range map[string]string{"visitors": "uv:{key}:{day}", "likes": "likes:{day}", "attendance": "sign:{day}"} {
		s.refused([]string{"redis", "import", metric, "nothing:{day}"}, "no key was moved")
		s.run("redis", "import", metric, pattern)
		s.refused([]string{"metric", "rebuild", metric}, "redis import", "--force")
		s.want("SELECT min(day) FROM metric_days(metric = '"+metric+"')", "2024-03-01")
	}
}

func TestARebuildKnowsTheImportsOfSchema3(t *testing.T) {
	t.Parallel()
	s := fixture{t, releasesDir + "/schema3"}.site()
	s.run("migrate")
	for metric, words := range map[string]string{"readers": "it holds what", "votes": "it holds what", "badges": "it may hold what"} {
		s.refused([]string{"metric", "rebuild", metric}, words)
	}
	for _, metric := range []string{"visitors", "likes"} {
		if out := s.refused([]string{"metric", "rebuild", metric}, "retention.days"); strings.Contains(out, "redis") {
			t.Error(out)
		}
	}
}

func TestLongDrainAfterARebuildTellsWhatItCounted(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for _, history := range []int{7, 120_000} { // on the others' lane, and on its own
		s := newSite(t, 1)
		s.like(history)
		s.drain()
		s.run("metric", "rebuild", "likes")
		s.send(`{"type":"check_in","user":1}`)
		contains(t, s.told(drain...), fmt.Sprintf("counted=%d ignored=0 ", history+1))
	}
}
