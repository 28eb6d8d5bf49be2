package propose

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
)

// deed is what someone did. Login is empty until they log in, and device is empty for what a server reports.
type deed struct {
	at            time.Time
	device, login string
	screen        bool // it is an app's view, of the screen Cart
	checkIn       bool
}

// logins makes up three days of visits, and returns how many people came on each. A third log in on the way, and then check in.
func logins() (deeds []deed, people map[string]int) {
	random, people := rand.New(rand.NewPCG(3, 4)), map[string]int{}
	for days := range 3 {
		for person := range 120 {
			if random.IntN(3) == 0 {
				continue
			}
			at := start.AddDate(0, 0, days).Add(time.Duration(person) * time.Minute)
			people[at.Format(time.DateOnly)]++
			d := deed{at: at, device: fmt.Sprint("device-", person), screen: person%4 == 1}
			login := fmt.Sprint("user-", person)
			if person%10 == 0 {
				d.device, d.login = "", login
			}
			deeds = append(deeds, d)
			if random.IntN(3) == 0 {
				d.login = login
				deeds = append(deeds, d, d, deed{at: at, device: d.device, login: login, checkIn: true})
			}
		}
	}
	return deeds, people
}

// spell picks one of three texts: for a page view, a screen view and a check-in.
func (d deed) spell(page, screen, checkIn string) string {
	text := page
	if d.screen {
		text = screen
	}
	if d.checkIn {
		text = checkIn
	}
	either := d.login
	if either == "" {
		either = d.device
	}
	return strings.NewReplacer("LOGIN", d.login, "DEVICE", d.device, "EITHER", either, "TIME", d.at.Format(time.RFC3339)).Replace(text)
}

func snowplowLine(cells map[string]string) string {
	var line []string
	for _, name := range listOf(exampleOfWidth(131).settings["format.columns"]) {
		line = append(line, cells[name])
	}
	return strings.Join(line, "\t")
}

func homeMade(ids string) func(deed) string {
	return func(d deed) string {
		rest := `,"ts":"TIME",` + ids + "}"
		return d.spell(`{"event":"page_view","url":"/a"`+rest, `{"event":"screen_view","screen_name":"Cart"`+rest,
			`{"event":"check_in"`+rest)
	}
}

var producers = map[string]func(deed) string{
	"segment": func(d deed) string {
		const rest = `,"timestamp":"TIME","userId":"LOGIN","anonymousId":"DEVICE"}`
		return d.spell(`{"type":"page","name":"A","properties":{"path":"/a"}`+rest, `{"type":"screen","name":"Cart","properties":{}`+rest,
			`{"type":"track","event":"Checked In","properties":{}`+rest)
	},
	"segment, from RudderStack": func(d deed) string {
		const rest = `,"originalTimestamp":"TIME","userId":"LOGIN","anonymousId":"DEVICE"}`
		return d.spell(`{"type":"page","event":"","properties":{"path":"/a"}`+rest,
			`{"type":"screen","event":"Cart","properties":{"name":"Cart"}`+rest,
			`{"type":"track","event":"Checked In","properties":{}`+rest)
	},
	"posthog": func(d deed) string {
		const rest = `"$lib":"x","$device_id":"DEVICE"},"timestamp":"TIME","distinct_id":"EITHER"}`
		return d.spell(`{"event":"$pageview","properties":{"$pathname":"/a",`+rest,
			`{"event":"$screen","properties":{"$screen_name":"Cart",`+rest, `{"event":"check_in","properties":{`+rest)
	},
	"snowplow": func(d deed) string {
		line := func(cells map[string]string) string {
			maps.Copy(cells, map[string]string{"v_etl": "1", "collector_tstamp": "TIME", "user_id": "LOGIN"})
			return snowplowLine(cells)
		}
		return d.spell(line(map[string]string{"event_name": "page_view", "page_urlpath": "/a", "domain_userid": "DEVICE",
			"contexts": `{"data":[{"schema":"iglu:com.example/plan/jsonschema/1-0-0","data":{"userId":"another"}}]}`}),
			line(map[string]string{"event_name": "screen_view", "unstruct_event": `{"data":{"data":{"name":"Cart"}}}`,
				"contexts": `{"data":[{"schema":"iglu:com.snowplowanalytics.snowplow/client_session/jsonschema/1-0-2",` +
					`"data":{"userId":"DEVICE"}}]}`}),
			line(map[string]string{"se_action": "check_in", "domain_userid": "DEVICE"}))
	},
	"an anonymous id":     homeMade(`"user_id":"LOGIN","anonymous_id":"DEVICE"`),
	"a device's id":       homeMade(`"customer":{"id":"LOGIN"},"deviceId":"DEVICE"`),
	"a pseudonym":         homeMade(`"user_id":"LOGIN","user_pseudo_id":"DEVICE"`),
	"an id that is taken": homeMade(`"distinct_id":"EITHER","$device_id":"DEVICE"`),
	"a screen's bare name": func(d deed) string {
		const rest = `,"ts":"TIME","user_id":"LOGIN","anonymous_id":"DEVICE"}`
		return d.spell(`{"type":"page","name":"A","path":"/a"`+rest, `{"type":"screen","name":"Cart"`+rest, `{"type":"check_in"`+rest)
	},
}

// settingsOf returns what init proposes for a producer, and the example that the producer's name starts with, if there is one.
func settingsOf(t *testing.T, producer string, s Sample) map[string]*config.Config {
	p, cfg := proposed(t, s, nil)
	all := map[string]*config.Config{"init:\n" + p.YAML: cfg}
	if strings.Contains(p.YAML, "no metric reads") || len(cfg.Warnings) > 0 {
		t.Errorf("%s: %q with:\n%s", producer, cfg.Warnings, p.YAML)
	}
	file, _, _ := strings.Cut(producer, ",")
	if !strings.Contains(file, " ") {
		all["the example"] = exampleSettings(t, file)
	}
	return all
}

func exampleSettings(t *testing.T, name string) *config.Config {
	cfg, err := config.Load("../../../examples/formats/"+name+".yaml", nil)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestAVisitorWhoLogsInCountsOnce(t *testing.T) {
	t.Parallel()
	deeds, people := logins()
	wantViews, wantCheckIns := map[string]int{}, map[string]int{}
	for _, d := range deeds {
		if d.checkIn {
			wantCheckIns[d.login]++
		} else {
			wantViews[d.spell("/a", "Cart", "")]++
		}
	}
	for producer, spell := range producers {
		var s Sample
		for _, d := range deeds {
			s.Records = append(s.Records, sampleOf(spell(d)).Records...)
		}
		for name, cfg := range settingsOf(t, producer, s) {
			visitors, views, checkIns := figures(t, cfg, s)
			if !maps.Equal(visitors, people) || !maps.Equal(views, wantViews) || !maps.Equal(checkIns, wantCheckIns) {
				t.Errorf("%s: visitors %v, want %v; views %v, want %v; %d checked in, want %d; with %s",
					producer, visitors, people, views, wantViews, len(checkIns), len(wantCheckIns), name)
			}
			m, _ := cfg.Metric("visitors")
			if slices.ContainsFunc(m.Member.Paths, func(path string) bool { return !slices.Contains(cfg.Erasable.Users, path) }) {
				t.Errorf("%s: erase looks in %q, and visitors are in %q, with %s", producer, cfg.Erasable.Users, m.Member.Paths, name)
			}
		}
	}
}

// figures gives the visitors of each day, the views of each page, and the check-ins of each user.
func figures(t *testing.T, cfg *config.Config, s Sample) (visitors, views, checkIns map[string]int) {
	visitors, views, checkIns = map[string]int{}, map[string]int{}, map[string]int{}
	decoder, err := ingest.NewDecoder(cfg.Metrics)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, record := range s.Records {
		for _, r := range decoder.Decode(&record) {
			day, member := time.UnixMicro(r.Event.Time).UTC().Format(time.DateOnly), string(r.Event.Member)
			switch name := cfg.Metrics[r.Metric].Name; {
			case r.Err != nil:
				t.Fatalf("%s: %v", record.Value, r.Err)
			case name == "views":
				views[string(r.Event.Key)]++
			case name == "attendance":
				checkIns[member]++
			case !seen[day+member] && member != "":
				seen[day+member] = true
				visitors[day]++
			}
		}
	}
	return visitors, views, checkIns
}

func TestTheUsersIDStaysWhereItCountsBetter(t *testing.T) {
	t.Parallel()
	const view = `{"type":"page_view","page":"$page",`
	for name, c := range map[string]struct {
		ids   string
		given map[string]any
	}{
		"all are logged in":          {ids: `"user_id":$user,"anonymous_id":"<phone|laptop>-$user"}`},
		"a new id for each event":    {ids: `"user_id":<$user|null>,"anonymous_id":"$uuid"}`},
		"there is only one sort":     {ids: `"anonymous_id":"$anon"}`},
		"only the user's is given":   {`"user_id":$login,"anonymous_id":"$anon"}`, map[string]any{"fields.user": "user_id"}},
		"the metric's own is given":  {`"user_id":$login,"anonymous_id":"$anon"}`, map[string]any{"metrics.visitors.member": "user"}},
		"it is given for an example": {`"userId":$login,"anonymousId":"$anon","traits":{"a":1}}`, map[string]any{"fields.user": "userId"}},
	} {
		shape := view + c.ids
		if strings.Contains(shape, "traits") {
			shape = strings.Replace(shape, "page_view", "page", 1)
		}
		s, _ := traffic(shape)
		p, cfg := proposed(t, s, c.given)
		if m, _ := cfg.Metric("visitors"); m.Member.Name != "user" {
			t.Errorf("%s:\n%s", name, p.YAML)
		}
	}
}

func TestBotsAreIgnoredAndPhonesAreNot(t *testing.T) {
	t.Parallel()
	const browser = " AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Mobile Safari/537.36"
	android := func(model string) string { return "Mozilla/5.0 (Linux; Android 10; " + model + ")" + browser }
	people := []string{"", android("K"), android("CUBOT X30"), android("CUBOT_NOTE_S Build/LMY47I"), android("Cubot KingKong"),
		android("CUBOT/X19"), android("CUBOT-QUEST"), android("cubot"), android("P40") + " [FBMF/CUBOT;FBBD/CUBOT;]"}
	bots := []string{
		"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Googlebot-Image/1.0",
		"Mozilla/5.0 (compatible; bingbot/2.0)", "Mozilla/5.0 (compatible; AhrefsBot/7.0)", "Mozilla/5.0 (compatible; Baiduspider/2.0)",
		"Slackbot-LinkExpanding 1.0", "Twitterbot", "TelegramBot (like TwitterBot)", "Mozilla/5.0+(compatible; UptimeRobot/2.0)",
		android("K") + " (compatible; PetalBot;)", "Mozilla/5.0 (compatible; GPTBot/1.2)", "Mozilla/5.0 HeadlessChrome/120.0.0.0",
	}
	var s Sample
	for i, agent := range slices.Concat(people, bots) {
		page := map[bool]string{true: "/person", false: "/bot"}[i < len(people)]
		const shape = `{"type":"page","anonymousId":"a","properties":{"path":%q},"context":{"userAgent":%q}}`
		s.Records = append(s.Records, sampleOf(fmt.Sprintf(shape, page, agent)).Records...)
	}
	for name, cfg := range settingsOf(t, "segment", s) {
		if _, views, _ := figures(t, cfg, s); !maps.Equal(views, map[string]int{"/person": len(people)}) {
			t.Errorf("%v with %s", views, name)
		}
	}
}
