package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// Each of the first three has a twin with no cells: views, visitors and attendance.
const cellSettings = `timezone: America/New_York
fields: {country: geo.country}
metrics:
  traffic: {kind: zset, types: [page_view], key: page, by: [country, device], every: 1h}
  audience: {kind: hll, types: [page_view], key: page, member: user, by: [device, Country], every: 1h}
  badges: {kind: bitmap, types: [check_in], key: place, member: user, optional: [place], by: [country, device], every: 1h}
  revenue: {kind: zset, types: [page_view], key: page, amount: price, scale: 2, where: 'plan == "paid"', by: [country, device], every: 1h}
  load: {kind: histogram, types: [page_view], key: page, amount: ms, by: [country, device], every: 1h}
`

const (
	oddCountry = "a\tb, \"c\" 'd' \\=e"
	// leaver is a user, and also the name of a page and of a device.
	leaver = "leaver@example.com"
)

// story is a site with seeded events over a day of 23 hours, one of 25, and those beside them.
type story struct {
	*site
	facts map[string][]recount.Fact // by metric
}

func (s *site) newStory(events int) *story {
	st := &story{s, map[string][]recount.Fact{}}
	s.configure(cellSettings)
	zone, _ := time.LoadLocation("America/New_York")
	random := rand.New(rand.NewPCG(14, 14))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	var records []string
	for range events {
		first := []time.Time{time.Date(2024, 3, 9, 0, 0, 0, 0, zone), time.Date(2024, 11, 2, 0, 0, 0, 0, zone)}[random.IntN(2)]
		user := random.IntN(events / 4)
		f := recount.Fact{At: first.Add(time.Duration(random.IntN(71*3600)) * time.Second), Site: pick("", "", "", "shop"),
			Key: pick("/", "/", "/a", "/日本", leaver), Country: pick("", "DE", "DE", "日本", oddCountry),
			Device: pick("", "phone", "7", leaver),
			Member: pick(fmt.Sprint(user), fmt.Sprint("u", user), fmt.Sprintf("%08d-0000-4000-8000-000000000000", user), leaver), Amount: 1,
			Measure: []float64{0, 100, -math.Exp(random.NormFloat64()), math.Exp(5 + 3*random.NormFloat64())}[min(random.IntN(8), 3)]}
		cents := random.Int64N(20_000) - 2000
		record := map[string]any{"type": "page_view", "ts": f.At.Unix(), "site": f.Site, "user": f.Member, "page": f.Key, "place": f.Key,
			"ms": f.Measure, "price": json.Number(money(cents)), "plan": pick("paid", "free"), "geo": map[string]any{"country": f.Country}}
		if f.Device != "" {
			record["device"] = f.Device
		}
		metrics := []string{"traffic", "audience", "load"}
		if random.IntN(4) == 0 {
			record["type"], metrics = "check_in", []string{"badges"}
		} else if record["plan"] == "paid" {
			paid := f
			paid.Amount = cents
			st.facts["revenue"] = append(st.facts["revenue"], paid)
		}
		for _, metric := range metrics {
			st.facts[metric] = append(st.facts[metric], f)
		}
		text, _ := json.Marshal(record)
		records = append(records, string(text))
	}
	for half := range slices.Chunk(records, events/2) { // so that the second finds rows to restore
		s.send(half...)
		s.drain()
	}
	return st
}

func money(cents int64) string { return big.NewRat(cents, 100).FloatString(2) }

func (st *story) value(metric string, g recount.Group) string {
	switch metric {
	case "audience":
		return fmt.Sprint(recount.Sketch(g.Members()).Estimate())
	case "badges":
		return fmt.Sprint(len(g.Members()))
	case "revenue":
		return money(g.Sum())
	}
	return fmt.Sprint(g.Sum())
}

// check asks for a breakdown of some metrics over all days.
func (st *story) check(metrics, by string, filters ...string) {
	st.t.Helper()
	for metric := range strings.FieldsSeq(metrics) {
		args := []string{"--metric", metric, "--from=2024-03-01", "--by", strings.ReplaceAll(by, " ", ",")}
		for _, filter := range filters {
			args = append(args, "--filter", filter)
		}
		groups := recount.Groups(st.facts[metric], "", strings.Fields(by), filters)
		if metric == "load" {
			rows := st.ask(append([]string{"quantiles", "--at=0,0.07,0.5,0.99,1"}, args...)...)
			recount.CheckQuantiles(st.t, groups, rows, 0, 0.07, 0.5, 0.99, 1)
			continue
		}
		var want [][]string
		for _, g := range groups {
			want = append(want, append(g.Labels, st.value(metric, g)))
		}
		got := st.ask(append([]string{"breakdown"}, args...)...)
		slices.SortFunc(got, slices.Compare)
		slices.SortFunc(want, slices.Compare)
		if len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
			st.t.Errorf("breakdown %q\n got %.500s\nwant %.500s", args, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func (st *story) checkActive(metric, from string, days int) {
	st.t.Helper()
	first, _ := time.Parse(time.DateOnly, from)
	var want [][]string
	for i := range days {
		day := first.AddDate(0, 0, i)
		row := []string{day.Format(time.DateOnly)}
		for _, width := range []int{2, 1, 300} {
			outside := func(f recount.Fact) bool {
				on := f.At.Format(time.DateOnly)
				return f.Site != "" || on > row[0] || on <= day.AddDate(0, 0, -width).Format(time.DateOnly)
			}
			row = append(row, st.value(metric, recount.Group{Facts: slices.DeleteFunc(slices.Clone(st.facts[metric]), outside)}))
		}
		want = append(want, row)
	}
	st.answers(want, "active", "--metric", metric, "--windows=2,1,300", "--from", from, "--to", want[days-1][0])
}

const everyKind = "traffic audience badges load"

// eraseAndSeal takes a user out of the members, the keys and a dimension, and then applies retention to March.
func (st *story) eraseAndSeal() {
	st.run("erase", leaver)
	st.facts["badges"] = slices.DeleteFunc(st.facts["badges"], func(f recount.Fact) bool { return f.Member == leaver })
	for _, facts := range st.facts {
		for i := range facts {
			facts[i].Key = strings.Replace(facts[i].Key, leaver, "", 1)
			facts[i].Device = strings.Replace(facts[i].Device, leaver, "(erased)", 1)
		}
	}
	st.seal("2024-04-01")
	if !testrig.IsOtherBinary() {
		st.want("SELECT * FROM losses")
	}
	if found := testrig.Traces(st.t, st.dsn, leaver); found != nil {
		st.t.Errorf("after the erasure: %q", found)
	}
	for _, table := range strings.Fields("score_cells sketch_cells bitmap_cells pack_cells histograms histogram_cells") {
		st.want("SELECT DISTINCT toMonth(day) FROM "+table, "11")
	}
}

// tell is the story in short, for other sorts of server.
func (st *story) tell() {
	st.inBatch(func() {
		st.check(everyKind, "time device", "country="+oddCountry, "key=/a")
		st.check("revenue", "week country")
		st.checkActive("badges", "2024-11-02", 5)
	})
	st.eraseAndSeal()
	st.inBatch(func() {
		st.check(everyKind, "day device")
		st.checkActive("audience", "2024-11-02", 5)
	})
	st.want("SELECT count() FROM overflows(metric = 'traffic')", "0")
}

func TestLongBreakdownsEqualARecount(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	st := newSite(t, 3).newStory(12_000)
	st.inBatch(func() {
		st.check(everyKind+" revenue", "")
		st.check(everyKind+" revenue", "country device")
		st.check(everyKind, "time")
		st.check(everyKind, "key time country device")
		st.check(everyKind, "month key")
		st.check(everyKind, "week device", "country="+oddCountry, "country=", "key=/", "key=/日本")
		for day, hours := range map[string]int{"2024-03-10": 23, "2024-11-03": 25} {
			if got := len(st.ask("breakdown", "--metric=traffic", "--by=time", "--day", day)); got != hours {
				t.Errorf("%s has %d hours", day, got)
			}
		}
		st.checkActive("audience", "2024-11-01", 7)
		st.checkActive("badges", "2024-11-01", 7)
		for _, metric := range []string{"audience", "badges", "revenue"} {
			busiest := recount.Groups(st.facts[metric], "shop", nil, []string{"key=/", "device=7"})[0]
			st.says("top -n 1 --site shop --filter device=7 --metric "+metric, "1|/|"+st.value(metric, busiest))
		}
	})

	st.run("rollup")
	for twins, views := range map[[2]string][]string{
		{"views", "traffic"}: {"metric_scores()", "metric_rollup()",
			"top_n(, site = '', from = '2024-01-01', to = '2024-12-31', n = 9)"},
		{"visitors", "audience"}: {"metric_uniques()", "metric_error()", "metric_rollup()", "metric_members()"},
		{"attendance", "badges"}: {"metric_members()", "metric_rollup()", "metric_month(, site = '', key = '/', month = '2024-11-01')"},
	} {
		for _, view := range views {
			of := func(metric string) string {
				return "SELECT * FROM " + strings.Replace(view, "(", "(metric = '"+metric+"'", 1)
			}
			recount.Same(t, st.dsn, testrig.Query(t, st.dsn, of(twins[0])), of(twins[1]))
		}
	}

	st.eraseAndSeal()
	st.inBatch(func() {
		st.check("traffic revenue audience load", "device")
		st.check("traffic load", "key country", "device=phone")
		st.check("audience badges", "day key")
		st.check("badges", "day key device", "country=DE")
		st.check("badges", "day country")
		st.checkActive("audience", "2024-11-01", 3)
		st.says("uv-range --from 2024-03-10 --metric audience", st.ask("uv-range", "--from=2024-03-10")[0][0])
		st.says("uv-range", st.cell("SELECT uv FROM uv_range(site = '', from = '2024-01-01', to = '2024-12-31', pages = [])"))
		st.says("uv-range", st.value("audience", recount.Groups(st.facts["audience"], "", nil, nil)[0]))
		st.says("uv-range --day 2024-03-10 --page /a", st.ask("uv", "--day=2024-03-10", "--page=/a")[0][3])
	})
	for _, question := range []string{"traffic --by time", "audience --by key", "audience --by day,key,device", "badges --by country"} {
		st.refused(strings.Fields("query breakdown --from 2024-03-01 --metric "+question), "past retention")
	}
	contains(t, st.told("query", "breakdown", "--metric=badges"), "leaves out earlier days")
	contains(t, st.told("query", "active", "--metric=badges", "--windows=300", "--day=2024-11-03", "--format=json"),
		`"active_300": null`, "is empty")

	// As a day that an earlier release sealed.
	testrig.Exec(t, st.dsn, "ALTER TABLE rollup_cells DELETE WHERE day = '2024-03-09' SETTINGS mutations_sync = 1")
	st.refused([]string{"query", "uv-range", "--from=2024-03-09"}, "starts on 2024-03-10")
	st.says("active --windows 2 --day 2024-03-10", "2024-03-10|")
}

func TestLongDimensionsAreAddedAndLimited(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	view := func(at time.Time, rest string) string {
		return fmt.Sprintf(`{"type":"page_view","ts":%d,"user":1,"page":"/",%s}`, at.Unix(), rest)
	}
	before, after := time.Date(2024, 3, 6, 9, 0, 0, 0, time.UTC), time.Date(2024, 3, 7, 9, 7, 0, 0, time.UTC)
	s.send(view(before, `"plan":"pro"`), view(after, `"plan":"pro"`), view(after, `"plan":true`), view(after, `"plan":["a"]`),
		`{"type":"follow","user":1,"target":"a"}`, `{"type":"follow","user":2,"target":"a"}`, `{"type":"follow","user":2,"target":"b"}`)
	s.drain()
	s.says("top --metric followers", "1|a|2", "2|b|1")
	s.refused([]string{"query", "breakdown", "--by=plan"}, `no dimension "plan"`)
	s.refused([]string{"query", "breakdown", "--last=30m"}, "has no periods")

	s.configure(`{limits: {combinations: 20}, erase: {spare: [session], fields: [plan]}, metrics: {
		views: {by: [plan, session], every: 5m}, visitors: {by: [plan, session], every: 5m}}}`)
	s.refused(drain, "metric update")
	s.run("metric", "update", "--from=2024-03-07")
	s.drain()
	s.says("breakdown --by time,plan", "||1",
		"2024-03-07T09:05:00Z|(unreadable)|1", "2024-03-07T09:05:00Z|pro|1", "2024-03-07T09:05:00Z|true|1")
	contains(t, s.told("query", "breakdown", "--filter=plan=pro"), "without a dimension", "up to 2024-03-06")
	s.refused([]string{"redis", "import", "views", "views:{day}", "--redis.url=redis://" + s.redis().Options().Addr}, "has by or every")

	var runaway []string
	for i := range 50 {
		runaway = append(runaway, view(after.AddDate(0, 0, 1), fmt.Sprintf(`"plan":"pro","session":"s%d"`, i)))
	}
	s.send(append(runaway, view(time.Now(), `"plan":"new"`), view(time.Now().Add(-time.Hour), `"plan":"new"`),
		view(time.Now().Add(3*time.Hour), `"plan":"early"`))...)
	contains(t, s.told(drain...), "limit=limits.combinations dimension=session")
	contains(t, s.told("query", "breakdown", "--metric=visitors", "--by=plan"),
		"limit=limits.combinations dimension=session", "first=2024-03-08")
	s.says("breakdown --by plan --day 2024-03-08", "(other)|30", "pro|20")
	s.says("uv --day 2024-03-08", "2024-03-08|50|1")
	s.says("breakdown --last 30m", "1")
	s.says("top --metric views --last 2h", "1|/|2")
	s.refused([]string{"query", "breakdown", "--last=7m"}, "periods of 5 minutes")
	s.run("erase", "s1", "new", "--flush.interval=10ms")
	s.says("breakdown --by session --filter session=s1", "s1|1")
	s.says("breakdown --by plan --last 2h", "(erased)|2")
}

func TestCheckShowsWhatConditionsAndDimensionsMakeOfAFile(t *testing.T) {
	t.Parallel()
	s := &site{t: t}
	s.configure(`metrics: {revenue: {kind: zset, types: [purchase], amount: price, scale: 2, by: [device_type, contry],
		where: 'float(price) > 0 and plan != free'}}`)
	file := s.file("sales.csv", "Type;TS;Price;Plan;Device Type\npurchase;2024-03-07;12.5;pro;phone\npurchase;2024-03-07;0;pro;\n"+
		"purchase;2024-03-07;1.005;pro;\npurchase;2024-03-07;;pro;\n")
	contains(t, strings.Join(strings.Fields(s.told("check", "--events", file)), " "), "12.50 │ contry= device_type=phone",
		"!= free │ 1 │ 1 │ 2 │", "than scale: 2 allows", "the record lacks price",
		"no event has the field contry", "no event has the field free")
}
