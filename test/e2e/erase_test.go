package e2e

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/test/testrig"
)

// forgotten has an id of each sort that is stored in its own way. The last two are spelled with escapes in JSON.
var forgotten = []string{"87654321", "9876543210987654321", "0badcafe-aaaa-4000-8000-00000000dead", "0BADCAFE-AAAA-4000-8000-00000000BEEF",
	"gone@example.com", "Zoë/ünal"}

const withUsersAsKeys = `
audit: {sample: 1}
metrics:
  posters: {kind: zset, types: [comment], key: user}
  profile_views: {kind: hll, types: [follow], key: target, member: user}
  pseudonyms: {kind: hll, types: [page_view], key: page, member: user, audit_ids: hashed}
`

// liveAs makes a user do a little of everything on two days, and a little wrong.
func liveAs(user string) (records []string) {
	id := fmt.Sprintf("%+q", user)
	for _, day := range []string{"2024-02-10", "2024-03-07"} {
		head := `{"ts":"` + day + `","user":` + id + `,"type":`
		records = append(records, head+`"page_view","page":"/a"}`, head+`"like","item":"a"}`, head+`"check_in","place":"north"}`,
			head+`"follow","target":"star"}`, head+`"online"}`,
			head+fmt.Sprintf(`"comment","item":"a","id":"c%x","text":"hi"}`, crc32.ChecksumIEEE([]byte(user))),
			`{"ts":"`+day+`","user":"fan","type":"follow","target":`+id+`}`, head+`"like"}`, head)
	}
	return records
}

// sendLives adds a place where only the forgotten go, and enough others to sort the packs.
func (s *site) sendLives(others int) {
	records := slices.Concat(liveAs("87654322"), liveAs("stays"))
	for _, user := range forgotten {
		records = append(records, liveAs(user)...)
		records = append(records, fmt.Sprintf(`{"ts":"2024-03-07","user":%q,"type":"check_in","place":"hideout"}`, user),
			fmt.Sprintf(`{"ts":"2024-03-08","user":%q,"type":"check_in"}`, user))
	}
	const inCrowd = `{"ts":"2024-03-07","user":%q,"type":"check_in","site":"crowd"}`
	var crowd []string
	for i := range others {
		crowd = append(crowd, fmt.Sprintf(inCrowd, fmt.Sprintf("%08x-aaaa-4000-8000-000000000000", i)))
	}
	for _, user := range forgotten {
		crowd = append(crowd, fmt.Sprintf(inCrowd, user))
	}
	s.send(append(records, crowd...)...)
}

func (s *site) traces() []string {
	spellings := append(slices.Clone(forgotten), `Zo\\u00eb`)
	for _, id := range forgotten { // a guess could be tried against its hash with no key
		spellings = append(spellings, fmt.Sprint(erasure.Key{}.Hash([]byte(id))))
	}
	return testrig.Traces(s.t, s.dsn, spellings...)
}

// hasForgotten holds the figures against those of sendLives, less the forgotten.
func (s *site) hasForgotten(others int) {
	s.t.Helper()
	if found := s.traces(); found != nil {
		s.t.Errorf("the ids are still there: %q", found)
	}
	const day = " WHERE day = '2024-03-07'"
	for _, view := range []string{"uv_daily", "rollup_uv"} {
		s.want("SELECT page, pv, uv FROM "+view+day, "|8|8", "/a|8|8")
	}
	for _, view := range []string{"attendance_daily", "rollup_attendance"} {
		s.want("SELECT site, place, users FROM "+view+" WHERE day >= '2024-03-07'", "||2", "|north|2", fmt.Sprint("crowd||", others))
	}
	s.want("SELECT key, score FROM rollup_top"+day+" AND metric IN ('posters', 'likes')", "87654322|1", "stays|1", "a|8")
	s.want("SELECT key, score FROM metric_scores(metric = 'posters')"+day, "|8", "87654322|1", "stays|1")
	for _, metric := range []string{"visitors", "pseudonyms"} {
		s.want("SELECT members FROM metric_members(metric = '"+metric+"')"+day, "2", "2")
		for _, view := range []string{"metric_error", "metric_rollup_error"} {
			s.want("SELECT exact, approx, alarm FROM "+view+"(metric = '"+metric+"')"+day, "8|8|false", "8|8|false")
		}
	}
	s.want("SELECT key, exact, approx FROM metric_error(metric = 'profile_views')"+day, "|9|9", "star|8|8", "87654322|1|1", "stays|1|1")
	s.want("SELECT target, user FROM followers", "star|87654322", "star|stays", "87654322|fan", "stays|fan")
	s.want("SELECT user FROM comments", "87654322", "stays")
	s.want(letters, "8")
}

func (s *site) eraseTheForgotten() string {
	file := s.file("ids.csv", "\ufeffRequests\r\nDate;User ID\r\n\r\n1.3.;"+strings.Join(forgotten[1:], "\r\n1.3.;"))
	return s.told("erase", forgotten[0], "--file", file, "--all-sites", "--flush.interval=100ms")
}

func TestLongErasedUserStaysErased(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const others = 2500
	s := newSite(t, 2)
	s.configure(withUsersAsKeys)
	s.sendLives(others)
	s.drain()
	s.seal("2024-03-01")
	if found := s.traces(); len(found) < 9 {
		t.Fatalf("the search finds too little before the erasure: %q", found)
	}
	contains(t, s.eraseTheForgotten(), "Erased 6 ids. The figures had 6 of them. Deleted 24 dead letters")
	s.hasForgotten(others)
	s.want("SELECT count() FROM sweep_keys", "0")
	s.want("SELECT key FROM rollup_top WHERE metric = 'posters' AND day = '2024-02-10'", "87654322", "stays")
	if out := s.told("rollup"); strings.Contains(out, "WARN") {
		t.Error(out)
	}

	for _, metric := range []string{"visitors", "attendance", "followers", "online", "comments", "posters", "profile_views", "pseudonyms"} {
		s.run("metric", "rebuild", metric, "--force")
	}
	s.drain()
	s.post("ALTER TABLE rejections DELETE WHERE reason LIKE '%retention.days%' SETTINGS mutations_sync = 1", nil)
	s.run("rollup")
	s.hasForgotten(others)

	// What a user does afterwards is new.
	s.send(`{"type":"check_in","ts":"2024-03-09","user":87654321}`, `{"type":"online","ts":"2024-03-09","user":87654321}`)
	s.drain()
	s.run("rollup")
	s.says("attendance --day 2024-03-09", "2024-03-09|1")
	s.says("online 87654321", "true")
}

func TestLongFrozenWorkersRowsAreSwept(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for _, fate := range []string{"goes on", "is stopped", "dies", "dies during a rollup"} {
		t.Run(fate, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			s.configure(withUsersAsKeys)
			s.sendLives(1)
			// It has found the registry unchanged, and is about to write its rows.
			frozen, wake, written := make(chan struct{}), make(chan struct{}), make(chan struct{})
			var lettersSent atomic.Bool
			freeze, finish := sync.OnceFunc(func() { close(frozen) }), sync.OnceFunc(func() { close(written) })
			slow := s.with(t, "kafka.group=frozen", "kafka.session_timeout=2m")
			slow.relay(func(r *http.Request) {
				switch statement := r.URL.Query().Get("query") + rewriteBody(r, strings.NewReplacer()); {
				case strings.Contains(statement, "INSERT INTO milestones"):
					freeze()
					<-wake
				case strings.Contains(statement, "INSERT INTO rejections"):
					lettersSent.Store(true)
				case lettersSent.Load() && strings.HasPrefix(fate, "dies"):
					finish()
					<-r.Context().Done()
				}
			})
			run := []string{"run", "--drain", "--flush.interval=1h"}
			if fate == "is stopped" {
				run = []string{"run", "--flush.interval=2s"}
			}
			worker := slow.start(run...)
			<-frozen
			s.eraseTheForgotten()
			s.drain()
			s.run("rollup")
			wakeAndDie := func() {
				close(wake)
				<-written
				worker.kill()
				if len(s.traces()) < 7 {
					t.Fatalf("the worker was to store the ids again, and stored %q", s.traces())
				}
			}
			switch fate {
			case "dies":
				wakeAndDie()
			case "dies during a rollup":
				s.rollUpPausingAfterItsSweep(wakeAndDie)
			case "is stopped":
				noError(t, worker.cmd.Process.Signal(syscall.SIGTERM))
				close(wake)
				noError(t, worker.cmd.Wait())
				// A busy machine may leave it too little time.
				if found := s.traces(); found != nil && !strings.Contains(worker.String(), "the next rollup will sweep") {
					t.Errorf("the worker neither swept nor said so: %q", found)
				}
			default:
				close(wake)
				noError(t, worker.cmd.Wait())
				if found := s.traces(); found != nil {
					t.Errorf("the worker did not sweep after itself: %q", found)
				}
			}
			s.run("rollup")
			s.hasForgotten(1)
		})
	}
}

// rollUpPausingAfterItsSweep relies on the job listing the tables' partitions twice: for its sweep, and then for its rollups.
func (s *site) rollUpPausingAfterItsSweep(pause func()) {
	listings := 0
	out, err := s.stepping(testrig.ClickHouseHTTP(s.t), "mergeTreeIndex", func(string) bool {
		listings++
		if listings == 2 {
			pause()
		}
		return true
	}, "rollup")
	if err != nil || listings != 2 {
		s.t.Fatalf("%v, after %d listings: %s", err, listings, out)
	}
}

func TestLongAuditNeedsNoReadableIDs(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 2)
	s.configure("metrics: {masked: {kind: hll, types: [page_view], key: page, member: user, audit_ids: Hashed}}\naudit: {ids: none}")
	for i, user := range append(forgotten, forgotten[:2]...) {
		s.send(fmt.Sprintf(`{"type":"page_view","page":"/","ts":"2024-03-0%d","user":%q}`, 1+i/len(forgotten), user))
	}
	s.drain()
	s.run("rollup")
	if found := s.traces(); found != nil {
		t.Errorf("ids are stored: %q", found)
	}
	s.says("uv", "2024-03-01|6|6", "2024-03-02|2|2")
	s.want("SELECT count() FROM bitmaps", "0")
	s.want("SELECT count() FROM uv_error", "0")
	s.want("SELECT exact, approx FROM metric_error(metric = 'masked') WHERE key = ''", "6|6", "2|2")
	s.says("new-users --metric masked", "2024-03-01|6|6|0", "2024-03-02|2|0|2")
	s.says("intersect --metric masked 2024-03-01 2024-03-02 --count", "2")
	for question, why := range map[string]string{"error": "is none", "retention": "is none",
		"union --metric visitors 2024-03-01": "is none",
		"calendar 87654321 --metric masked":  "is hashed", "streaks --metric masked": "is hashed"} {
		s.refused(strings.Fields("query "+question), "audit.ids "+why)
	}

	s.run("metric", "update", "visitors", "--audit.ids=plain", "--from=2024-03-02")
	s.drain()
	contains(t, s.told("query", "error"), "leaves out", "2024-03-02")
	contains(t, s.told("query", "new-users", "--from=2024-03-02"), "counts as new")
	s.refused([]string{"query", "new-users"}, "up to 2024-03-01")
}
