package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/test/testrig"
)

// api asks a server's routes, with a token if it has one.
type api struct {
	t          *testing.T
	url, token string
}

// serveAPI leaves `headcount serve` running.
func (s *site) serveAPI(args ...string) api {
	a, _ := s.startAPI(args...)
	return a
}

func (s *site) startAPI(args ...string) (api, *process) {
	s = s.with(s.t)
	a, server := api{t: s.t, url: s.serve()}, s.start(append([]string{"serve"}, args...)...)
	server.await("serving")
	return a, server
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (a api) get(path string) reply {
	request, _ := http.NewRequestWithContext(a.t.Context(), "GET", a.url+path, nil)
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	res, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return reply{res.StatusCode, res.Header, string(body)}
}

var nextPage = regexp.MustCompile(`^<(.*)>; rel="next"$`)

// page returns one column of an answer as text, and the path of the next page.
func (a api) page(path, column string) (cells []string, next string) {
	a.t.Helper()
	r := a.get(path)
	var rows []map[string]json.RawMessage
	if err := json.Unmarshal([]byte(r.body), &rows); err != nil {
		a.t.Errorf("%s: %d %.300s", path, r.status, r.body)
	}
	for _, row := range rows {
		cells = append(cells, strings.Trim(string(row[column]), `"`))
	}
	return cells, nextPage.ReplaceAllString(r.header.Get("Link"), "$1")
}

// says holds a column, with spaces between its cells, against a text.
func (a api) says(question, column, want string) {
	a.t.Helper()
	if got, _ := a.page("/api/v1/"+question, column); strings.Join(got, " ") != want {
		a.t.Errorf("%s: got %.300q, want %.300q", question, strings.Join(got, " "), want)
	}
}

func questionNamed(name string) *query.Question {
	return query.All[slices.IndexFunc(query.All, func(q *query.Question) bool { return q.Name == name })]
}

// asPath spells a question's command line as a URL.
func asPath(words []string) string {
	values := url.Values{}
	arguments := slices.DeleteFunc(questionNamed(words[0]).AllParams(), func(p query.Param) bool { return p.Syntax == query.Flag })
	for rest := words[1:]; len(rest) > 0; rest = rest[1:] {
		flag, value, hasValue := strings.Cut(rest[0], "=")
		name := strings.NewReplacer("--", "", "-n", "limit").Replace(flag)
		switch {
		case !strings.HasPrefix(rest[0], "-"):
			values.Add(arguments[0].Name, rest[0])
			arguments = arguments[min(1, len(arguments)-1):]
		case hasValue:
			values.Add(name, value)
		case len(rest) == 1 || strings.HasPrefix(rest[1], "-"):
			values.Add(name, "true")
		default:
			rest = rest[1:]
			values.Add(name, rest[0])
		}
	}
	return "/api/v1/" + words[0] + "?" + values.Encode()
}

// sameAsCommands holds each question's route against its command.
func (s *site) sameAsCommands(a api, format string, questions ...string) {
	s.t.Helper()
	for _, question := range questions {
		words := strings.Fields(question + " --format " + format)
		command := words
		if questionNamed(words[0]).Command == query.UnderQuery {
			command = append([]string{"query"}, words...)
		}
		if got, want := a.get(asPath(words)), s.run(command...); got.status != 200 || roughly(got.body) != roughly(want) {
			s.t.Errorf("%s: status %d\n got %.1000s\nwant %.1000s", asPath(words), got.status, got.body, want)
		}
	}
}

// lookups are the questions that a server answers by other SQL than the command's.
var lookups = []string{
	"calendar 14 --month 2024-02", "calendar u-10 --month 2024-02 --place north", "calendar 14 --metric visitors --month 2024-02",
	"calendar 1001 --metric badges --site redis", "rank 1", "rank nothing", "rank old --site archive", "rank 1 --day 2024-02-27",
	"is-member 0 14", "is-member 0 nobody", "online 14",
}

// pageRoutes have SQL that no command has.
var pageRoutes = []string{
	"outline", "progress", "busiest-sites?undated=true", "size", "size?metric=comments", "top?metric=comments",
	"reasons", "examples?reason=x",
	"members?key=0&cursor=MSAx", "union?key=0&key=1&cursor=MSAx", "full-attendance?day=2024-02-28&cursor=MSAx",
}

// serveScenario is for a site that holds the scenario.
func (s *site) serveScenario(a api) {
	s.t.Helper()
	s.sameAsCommands(a, "json", lookups...)
	for _, route := range pageRoutes {
		if r := a.get("/page/" + route); r.status != 200 {
			s.t.Errorf("%s: %d %s", route, r.status, r.body)
		}
	}
}

const apiToken = "s3cret-" + secretMark

// readOnlyScenario serves the scenario, and a metric of each newer sort, as a user who can only read.
func readOnlyScenario(t *testing.T) (*site, api) {
	s := newSite(t, scenarioPartitions)
	reader := s.useServerWithReader()
	s.fill()
	s.configure(scenarioSettings + `  revenue: {kind: zset, types: [sale], key: item, amount: price, scale: 2, by: [country], every: 1h}
  load_time: {kind: histogram, types: [sale], key: item, amount: price, by: [country]}
`)
	s.send(`{"type":"sale","ts":"2024-02-28T10:00:00Z","item":"a","price":12.5,"country":"DE"}`,
		`{"type":"sale","ts":"2024-02-28T11:00:00Z","item":"b","price":3,"country":"FR"}`)
	s.drain()
	bare := &site{t: t}
	bare.set("http.token_file", s.file("token", apiToken+"\r\n"))
	a := bare.serveAPI("--clickhouse.dsn=" + reader)
	a.token = apiToken
	return s, a
}

func TestLongEachRouteGivesWhatItsCommandPrints(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, a := readOnlyScenario(t)
	questions := append(slices.Clone(scenarioQuestions), "dead-letters --limit 3", "dead-letters --summary", "rank a --metric revenue",
		"breakdown --metric revenue --by country,time --filter key=a --filter key=b", "quantiles --at 0.5,0.9 --by country")
	for _, q := range query.All {
		isAsked := slices.ContainsFunc(questions, func(line string) bool { return strings.Fields(line)[0] == q.Name })
		if q.Command != query.NoCommand && !isAsked {
			t.Errorf("%s is never asked", q.Name)
		}
	}
	s.sameAsCommands(a, "json", questions...)
	s.sameAsCommands(a, "csv", "top --metric revenue", "calendar 14")
	s.serveScenario(a)

	for question, param := range map[string]string{
		"uv?from=03/04/2024": "from", "uv?to=x": "to", "uv?day=today&month=2024-03": "month", "uv?from=2024-03-02&to=2024-03-01": "from",
		"uv?form=2024-03-01": "form", "uv?all-pages=maybe": "all-pages", "uv?site=a&site=b": "site", "uv?site=%zz": "site",
		"uv?format=table": "format", "uv?cursor=!": "cursor", "top?limit=-1": "limit", "rank": "item",
		"rank?item=a&metric=visitors":   "metric",
		"calendar?user=7&month=2024-01": "month", "calendar?user=7&metric=visitors&place=a": "place", "scores?min=2&max=1": "min",
		"breakdown?by=colour": "by", "breakdown?filter=x": "filter", "breakdown?last=1h": "last", "quantiles?at=2": "at",
		"active?windows=": "windows", "retention?after=x": "after", "full-attendance?holidays=x": "holidays",
		"comments?item=a&after=x":             "after",
		"union?metric=attendance&key=someday": "key", "is-member?key=a&user=" + strings.Repeat("a", 40_000): "user",
	} {
		r := a.get("/api/v1/" + question)
		if !strings.HasPrefix(r.body, `{"error":"`+param+": ") || strings.Contains(r.body, "--") || r.status != 400 {
			t.Errorf("%.80s: want a 400 that names %s, got %d %s", question, param, r.status, r.body)
		}
	}
	contains(t, a.get("/api/v1/new-users").header.Get("Headcount-Warning"), "past retention.days")
	contains(t, a.get("/api/v1/uv?site=sohp").header.Get("Headcount-Warning"), "name another with site", "shop")
	contains(t, a.get("/metrics").body, `headcount_api_requests_total{code="400",question="uv"} 10`)
	if ready, anonymous := a.get("/readyz"), (api{t: t, url: a.url}).get("/api/v1/uv"); ready.status != 200 || anonymous.status != 401 {
		t.Error(ready, anonymous)
	}
	foreign, _ := http.NewRequestWithContext(t.Context(), "GET", a.url+"/page/outline", nil)
	foreign.Host = "elsewhere.example"
	answer, err := http.DefaultClient.Do(foreign)
	if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusForbidden {
		t.Error("another site's name was served:", answer, err)
	}
	keepsSecrets(t, s.run("config", "--http.token="+apiToken, "--id_secret="+secretMark))
}

func TestLongSchemathesisFindsNothing(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, a := readOnlyScenario(t)
	// No schema can say that from is not after to, or which metrics are stored. So a request that fits the schema may still get a 400.
	settings := s.file("schemathesis.toml", "[checks.positive_data_acceptance]\nexpected-statuses = [200, 400]\n")
	cmd := s.command()
	cmd.Path = testrig.Need(t, "python3")
	cmd.Args = []string{"python3", "-m", "schemathesis.cli", "--config-file", settings, "run", a.url + "/api/v1/openapi.json",
		"--checks=all",
		"--header=Authorization: Bearer " + apiToken, "--seed=1", "--max-examples=10", "--phases=coverage,fuzzing",
		"--suppress-health-check=all", "--request-timeout=120"}
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "PYTHONPATH="+testrig.Pip(t, "schemathesis-4.32.5", "schemathesis==4.32.5"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	contains(t, string(out), "Tested: 23")
}

func TestLongResultsArePaged(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const items, fans = 100_050, 25_000 // more items than a kept ranking holds
	s := newSite(t, 2)
	var records, members []string
	for i := range items {
		records = append(records, fmt.Sprintf(`{"type":"like","ts":"2024-03-01","item":"i%d","count":%d}`, i+1, items-i))
	}
	for i := range fans {
		members = append(members, fmt.Sprintf("u%05d", i))
		records = append(records, fmt.Sprintf(`{"type":"follow","ts":1,"target":"a","user":"u%05d"}`, i),
			fmt.Sprintf(`{"type":"check_in","ts":"2024-03-01","user":"u%05d"}`, i))
	}
	s.send(records...)
	s.drain()
	a := s.serveAPI()
	all := func(path, column string) (cells []string, sizes []int) {
		for path != "" {
			var page []string
			page, path = a.page(path, column)
			cells, sizes = append(cells, page...), append(sizes, len(page))
		}
		return cells, sizes
	}
	for question, column := range map[string]string{"members?key=a": "member", "union?key=a&key=b": "member",
		"union?metric=attendance&key=2024-03-01": "member", "full-attendance?day=2024-03-01": "user"} {
		if got, sizes := all("/api/v1/"+question, column); !slices.Equal(got, members) || fmt.Sprint(sizes) != "[10000 10000 5000]" {
			t.Errorf("%s: pages of %v", question, sizes)
		}
	}
	for question, want := range map[string]string{"members?key=a&limit=20000": "[10000 10000]", "members?key=a&limit=10001": "[10000 1]",
		"top?limit=10000": "[10000]", "calendar?user=1&from=2000-01-01&to=2030-01-01": "[10000 959]"} {
		if _, sizes := all("/api/v1/"+question, ""); fmt.Sprint(sizes) != want {
			t.Errorf("%s: pages of %v, want %s", question, sizes, want)
		}
	}
	keys, _ := all("/api/v1/top?limit=20003", "key")
	if len(keys) != 20_003 || keys[9999] != "i10000" || keys[10_000] != "i10001" || keys[20_002] != "i20003" {
		t.Errorf("the ranking has %d keys", len(keys))
	}
	s.sameAsCommands(a, "json", "rank i1", "rank i100000", "rank i100001", "rank i100050", "rank none")

	// A member who leaves between two pages does not make the second skip one.
	_, next := a.page("/api/v1/members?key=a", "member")
	s.send(`{"type":"unfollow","ts":2,"target":"a","user":"u00000"}`)
	s.drain()
	if second, _ := a.page(next, "member"); second[0] != "u10000" {
		t.Errorf("the second page starts at %s", second[0])
	}
}
