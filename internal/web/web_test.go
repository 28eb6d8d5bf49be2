package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emptyDatabase returns the DSN of one that has the default metrics.
func emptyDatabase(t *testing.T) string {
	dsn := testrig.ClickHouse(t)
	cfg, err := config.Load("", map[string]any{"clickhouse.dsn": dsn})
	must(t, err)
	db, err := sinks.Connect(cfg.ClickHouse)
	must(t, err)
	defer db.Close()
	must(t, db.Migrate(t.Context()))
	for _, m := range cfg.Metrics {
		seen, err := registry.Read(t.Context(), db)
		must(t, err)
		must(t, registry.Define(t.Context(), db, seen, m, nil, nil))
	}
	return dsn
}

// routes are called with no socket, so a test can say that their address is not loopback.
func routes(t *testing.T, dsn string, loopback bool, settings map[string]any) (*Figures, http.Handler) {
	settings["clickhouse.dsn"] = dsn
	cfg, err := config.Load("", settings)
	must(t, err)
	db, err := query.Open(cfg.ClickHouse)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	metrics := prometheus.NewRegistry()
	f := &Figures{Config: cfg, DB: db, Log: slog.New(slog.DiscardHandler), Loopback: loopback}
	mux := f.Probes(metrics, func() error { return nil })
	f.AddTo(mux, metrics)
	return f, mux
}

func get(handler http.Handler, url, authorization string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest("GET", url, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	handler.ServeHTTP(answer, request)
	return answer
}

func TestWhoMayAskWhat(t *testing.T) {
	dsn := emptyDatabase(t)
	const (
		probes  = "/healthz /readyz /metrics"
		figures = "/ /main.js /page/last-rollup " +
			"/page/outline /page/progress /page/problems /page/reasons /page/busiest-sites /page/scores?metric=views&limit=11 " +
			"/api/v1/uv /api/v1/openapi.json /api/v1/dead-letters /api/v1/calendar?user=7"
	)
	withToken, public := map[string]any{"http.token": "t0ken"}, map[string]any{"http.public": true, "http.hosts": "Worker"}
	for _, c := range []struct {
		loopback            bool
		settings            map[string]any
		host, authorization string
		statuses            map[string]int
	}{
		{true, map[string]any{}, "localhost", "", map[string]int{figures: 200, "/api/v1/outline": 404}},
		{false, map[string]any{}, "stats.example", "", map[string]int{probes: 200, figures: 403, "/index.html /no/such/route": 403}},
		{false, withToken, "stats.example", "", map[string]int{probes: 200, figures: 401}},
		{true, withToken, "localhost", "Bearer t0ke", map[string]int{figures: 401}},
		{false, withToken, "stats.example", "bearer t0ken", map[string]int{figures: 200}},
		{false, withToken, "stats.example", "Basic YW5uOnQwa2Vu", map[string]int{figures: 200}},
		{false, public, "worker:8080", "", map[string]int{figures: 200}},
		{false, public, "elsewhere.example", "", map[string]int{probes: 200, figures: 403}},
	} {
		_, handler := routes(t, dsn, c.loopback, c.settings)
		for paths, want := range c.statuses {
			for path := range strings.FieldsSeq(paths) {
				if got := get(handler, "http://"+c.host+path, c.authorization); got.Code != want {
					t.Errorf("%+v %s: got %d, want %d: %.200s", c.settings, path, got.Code, want, got.Body)
				}
			}
		}
	}
}

func TestSlowQuestionsHoldUpNoLookup(t *testing.T) {
	f, handler := routes(t, emptyDatabase(t), true, map[string]any{})
	const places = 200
	release, refused := make(chan struct{}), make(chan error)
	var slow sync.WaitGroup
	for range places + 1 {
		slow.Go(func() {
			_, err := f.questions.InTurn(t.Context(), func(context.Context) (table.Table, error) {
				<-release
				return table.Table{}, nil
			})
			if err != nil {
				refused <- err
			}
		})
	}
	if err := <-refused; !errors.Is(err, query.ErrBusy) {
		t.Error(err)
	}
	if busy := get(handler, "http://localhost/api/v1/uv", ""); busy.Code != 429 || busy.Header().Get("Retry-After") == "" {
		t.Errorf("with every place taken: %d %s", busy.Code, busy.Body)
	}
	for path := range strings.FieldsSeq("calendar?user=7 rank?item=a is-member?key=a&user=7 online?user=7") {
		if got := get(handler, "http://localhost/api/v1/"+path, ""); got.Code != 200 {
			t.Errorf("%s: %d %s", path, got.Code, got.Body)
		}
	}
	close(release)
	slow.Wait()
	if got := get(handler, "http://localhost/api/v1/uv", ""); got.Code != 200 {
		t.Errorf("afterwards: %d %s", got.Code, got.Body)
	}
}

// stalled is a reader who takes nothing until released.
type stalled struct {
	*httptest.ResponseRecorder
	began   chan<- int
	release <-chan struct{}
}

func (s stalled) Write(body []byte) (int, error) {
	s.began <- s.Code
	<-s.release
	return len(body), nil
}

func TestSlowReadersHoldOnlySoManyPages(t *testing.T) {
	dsn := emptyDatabase(t)
	testrig.Exec(t, dsn, `INSERT INTO scores (metric_id, day, site, key, score)
		SELECT (SELECT metric_id FROM metrics WHERE metric = 'likes'), '2024-03-01', '', repeat('k', 1000) || toString(number), 1
		FROM numbers(9000)`)
	_, handler := routes(t, dsn, true, map[string]any{})
	const large = "http://localhost/api/v1/scores"
	began, release := make(chan int), make(chan struct{})
	var readers sync.WaitGroup
	var statuses []int
	for range 9 {
		readers.Go(func() {
			handler.ServeHTTP(stalled{httptest.NewRecorder(), began, release}, httptest.NewRequest("GET", large, nil))
		})
		statuses = append(statuses, <-began)
	}
	small := get(handler, "http://localhost/api/v1/rank?item=a", "")
	close(release)
	readers.Wait()
	if later := get(handler, large, ""); statuses[0] != 200 || statuses[8] != 429 || small.Code != 200 || later.Code != 200 {
		t.Errorf("slow readers got %v, a lookup %d, and a later reader %d", statuses, small.Code, later.Code)
	}
}

func FuzzReadRequest(f *testing.F) {
	for seed := range strings.FieldsSeq("& by=a,b&by=c&limit=3&filter=a=b windows=1,,7&from=today count=1&key=a&key=%00 a;b=% =&&=") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rawQuery string) {
		for _, q := range query.All {
			r, err := readRequest(paramsOf(q), rawQuery)
			if err != nil {
				if statusOf(err) != http.StatusBadRequest {
					t.Fatalf("%s: %v names no parameter", q.Name, err)
				}
				continue
			}
			known := 0
			for _, p := range q.AllParams() {
				v, given := r.given[p.Name]
				if given {
					known++
				}
				if given && reflect.TypeOf(v) != reflect.TypeOf(p.Default) || !given && p.Required() {
					t.Fatalf("%s: %s is %#v", q.Name, p.Name, v)
				}
			}
			if known != len(r.given) {
				t.Fatalf("%s: some of %v are not its own", q.Name, r.given)
			}
		}
	})
}
