package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/headcount/headcount/test/testrig"
)

// noon is a site whose zone has noon about now, so that no day ends during a test.
type noon struct {
	*site
	zone *time.Location
}

func newNoon(t *testing.T, settings string) noon {
	zone, err := time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
	noError(t, err)
	s := newSite(t, 1)
	s.set("timezone", zone.String())
	s.set("flush.interval", "200ms")
	s.configure(settings)
	return noon{s, zone}
}

func (n noon) ago(days int) time.Time { return time.Now().In(n.zone).AddDate(0, 0, -days) }
func (n noon) day(ago int) string     { return n.ago(ago).Format(time.DateOnly) }

// event is at three in the morning of a day.
func (n noon) event(ago int, site, format string, args ...any) string {
	return fmt.Sprintf(`{"ts":"%sT03:00:00%s","site":%q,`, n.day(ago), n.ago(0).Format("Z07:00"), site) + fmt.Sprintf(format, args...) + "}"
}

func (n noon) visits(ago int, site string, users int) (events []string) {
	for user := range users {
		events = append(events, n.event(ago, site, `"type":"page_view","page":"/","user":%d`, 10*ago+user))
	}
	return events
}

func TestLongPageFollowsItsAddress(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	n := newNoon(t, "")
	for ago := range 14 {
		n.send(n.visits(ago, "shop", 100+100*(ago/7))...)
		if ago >= 4 {
			n.send(n.visits(ago, "blog", 60)...)
		}
	}
	n.drain()
	n.run("rollup")
	b := newBrowser(t, n.work())
	visitors, views := card("tile visitors"), card("tile views")
	b.open("")
	b.is("location.search", "?site=shop")

	// A range has its distinct visitors, and the change leaves out today.
	b.click("#presets", "7 days")
	distinct := n.ask("uv-range", "--site=shop", "--from="+n.day(6))[0][0]
	b.shows(visitors, "Visitors "+distinct)
	b.shows(views, "Views 700", "↓ 50%")
	b.shows("#caption", "days in "+n.zone.String(), "leave out today")
	b.shows(card("actives visitors"), "Weekly "+distinct, "Monthly", "Daily")

	// Events of other sites move neither the site nor the days, and a late one shows though its day was rolled up.
	n.send(n.visits(0, "", 1)[0], n.visits(-1, "other", 1)[0], n.visits(400, "other", 1)[0], n.visits(3, "shop", 1)[0])
	b.refreshUntil(views, "701")
	b.is(`[...new FormData(document.forms[0]).values()]`, "shop,"+n.day(6)+","+n.day(0))
	b.shows(card("accuracy visitors"), "as of their rollups", "theory")

	// Traffic that has stopped falls to 0.
	b.chooseSite("blog")
	b.loaded()
	b.click("#tiles", "Views")
	b.shows("#lead", "Mean of 6 whole days: 30", "Today so far")
	for share, want := range map[float64]string{0: "Total 60", 0.5: "Total 0", 1: "(a part) Total 0"} {
		contains(t, b.pointAt(share), want)
	}
	b.click("#presets", "Today")
	b.is(`document.querySelector("select").value`, "blog")
	b.shows(views, "Views 0")
	b.shows("#notices", "blog has no figures on these days", "Show its latest")
	contains(t, b.pointAt(0.5), n.ago(0).Format("Jan 2, 2006"))

	b.value("history.back()")
	b.await(`location.search.includes("days=7") && document.forms[0].from.value === %q`, n.day(6))
	b.loaded()
	b.shows(views, "Views 180")

	// A click builds on the choice before it, though the page has not drawn that yet.
	b.value(`["Visitors", "90 days"].forEach(text => [...document.links].find(a => a.innerText.startsWith(text)).click())`)
	b.is("location.search", "?site=blog&metric=visitors&days=90")

	b.open("?site=blog&from=" + n.day(4) + "&to=" + n.day(5))
	b.shows("#notices", "first day is after the last")
	b.shows(views, "Views 120")

	// A date is typed more slowly than the page redraws, and the focus then stays in its field.
	b.open("?site=shop&days=30")
	b.shows("#lead", "Mean of 13 whole days")
	steps := b.value("history.length + 1")
	b.value(`document.forms[0].from.focus()`)
	for _, key := range n.ago(2).Format("01022006") {
		b.do(chromedp.KeyEvent(string(key)), chromedp.Sleep(700*time.Millisecond))
	}
	b.await(`location.search.includes("from=%s")`, n.day(2))
	b.loaded()
	b.is(`[document.activeElement.value, history.length]`, n.day(2)+","+steps)
	b.shows(views, "Views 300")
	n.send(n.visits(0, "shop", 5)...)
	b.await(`document.querySelector(%q).innerText.includes("305")`, views)
}

const pageSettings = `metrics:
  revenue: {kind: zset, types: [sale], key: product, amount: price, scale: 2, by: [country], every: 1h}
  load_time: {kind: histogram, types: [sale], amount: price, by: [country]}
`

func TestLongPageShowsEveryKind(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const script = `<script>document.title=1</script><img src=x onerror=document.title=2>`
	longName := "/" + strings.Repeat("chapter/", 12)
	n := newNoon(t, pageSettings)
	var events []string
	for ago := range 3 {
		events = append(events, n.event(ago, "", `"type":"sale","product":"pro","price":12.5,"country":"DE"`),
			n.event(ago, "", `"type":"sale","product":%q,"price":1000,"country":"FR"`, script),
			n.event(ago, "", `"type":"page_view","user":1,"page":"%s%d"`, longName, ago),
			n.event(ago, "", `"type":"follow","target":"ann","user":"fan %d"`, ago),
			n.event(ago, "", `"type":"comment","item":"post","id":%d,"text":%q`, ago, script))
	}
	for user := range 1234 {
		events = append(events, n.event(1, "", `"type":"check_in","user":%d`, user))
	}
	for i := range 10_001 {
		events = append(events, n.event(1, "", `"type":"like","item":%d`, i))
	}
	n.send(append(events, `{"type":"page_view"}`, `{"type":"like"}`, `{"type":"follow"}`, `{"type":"comment"}`, `{"type":"check_in"}`,
		`{"type":"sale"}`, `{"type":"like","item":1,"ts":"soon"}`)...)
	n.drain()
	n.run("metric", "update", "revenue", "--from="+n.day(1), "--force")
	time.Sleep(time.Second) // dead letters have their time in whole seconds
	n.send(`{"broken` + script)
	n.drain()
	a := n.serveAPI("--http.token=" + apiToken)
	b := newBrowser(t, strings.Replace(a.url, "//", "//ann:"+apiToken+"@", 1))

	b.open("?metric=revenue&days=7")
	b.picture("revenue")
	b.shows("#tiles", "Revenue 3,037.50", "Load time 12.5 median", "Attendance 1,234", "Likes 10,001")
	b.shows("#lead", n.ago(1).Format("Jan 2")+": definition changed")
	b.shows(card("top revenue key"), script)
	b.click(card("top revenue country"), "DE")
	b.shows("#tiles", "Revenue 37.50", "Likes – has no country")
	b.lacks(card("top revenue key"), script)
	if got := b.csv(card("top revenue key")); got != "key,value\npro,37.50\n" {
		t.Errorf("the CSV is %q", got)
	}
	b.click("#presets", "Today")
	contains(t, b.pointAt(3.3/23.6), "03:00 Total 12.50")
	b.click("#filters", "country is")
	b.click("#tiles", "Load time")
	b.shows(card("top load_time country"), "Count Median 95th 99th", "FR 1 1,000")
	b.open("?metric=likes")
	if lines := strings.Count(b.csv(card("top likes key")), "\n"); lines != 10_002 {
		t.Errorf("the CSV of two pages has %d lines", lines)
	}

	b.click("nav", "Sets and lists")
	b.click(card("largest comments"), "post")
	b.shows("#cards", script)
	b.click("#tiles", "Followers")
	b.click(card("largest followers"), "ann")
	b.shows("main", "Followers 3", "fan 2")

	b.click("nav", "Dead letters")
	b.is(`document.querySelectorAll(".reason").length`, "7")
	b.click(".reason", "")
	b.picture("letters")
	b.shows(".reason", "invalid JSON", "topic events", fmt.Sprint("offset ", len(events)+7), "UTC", `{"broken`+script)
	b.is(`[document.title, document.querySelectorAll("body script, main img").length,
		performance.getEntriesByType("resource").every(r => new URL(r.name).host === location.host)]`, "headcount,0,true")

	b.do(chromedp.EmulateViewport(390, 800))
	b.open("?metric=attendance&days=90")
	b.picture("phone")
	b.shows(card("calendar attendance")+" .scale", "0 1,234")
	b.click("#tiles", "Views")
	b.is(`[document.documentElement.scrollWidth <= innerWidth,
		[...document.querySelectorAll(".ranking a")].filter(a => a.scrollWidth <= a.clientWidth).map(a => a.innerText.slice(-1))]`,
		"true,2,1,0")
}

func TestLongPageSaysWhatIsAmiss(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	n := newNoon(t, "")
	n.drain()
	b := newBrowser(t, n.serveAPI().url)
	b.open("")
	b.shows("#notices", "Nothing has been counted yet", "headcount send")
	n.send(n.visits(1, "shop", 500)...)
	b.refresh()
	b.shows("#notices", "500 records waiting")
	b.lacks("#notices", "headcount send")

	n.drain()
	n.send(n.visits(1, "blog", 300)...)
	b.refreshUntil("#notices", "300 records in Kafka are not counted yet")
	b.is(`document.querySelector("#status a").className`, "warn")
	b.shows("#status", "No worker is counting")
	b.picture("no_worker")
	n.expire(600)
	b.click("nav", "Progress")
	b.shows(card("gaps"), "Kafka deleted 100 records")
	b.lacks(card("gaps"), "No record was missed")
	b.picture("new_gap")
	b.click("nav", "Metrics")
	n.drain()
	b.refreshUntil("#notices", "See the gaps")
	b.shows("#notices", "Kafka deleted 100 records")
	b.shows("#status", "Up to date, but no worker is counting")

	testrig.Exec(t, n.dsn, `INSERT INTO sketches (metric_id, day, site, key, precision, audited, codes)
		SELECT (SELECT metric_id FROM metrics WHERE metric = 'visitors'), '`+n.day(1)+`', 'blog', '', 14, true,
			groupBitmapState(toUInt32(number)) FROM numbers(4000)`)
	b.refreshUntil("#alarms", "Alarm")
	b.is("location.search", "?site=shop")
	b.shows("#alarms", "for blog", "headcount query error --alarms", "headcount metric update visitors --from "+n.day(1))
	b.lacks(card("accuracy visitors"), "alarm")
	b.picture("amiss")

	// One metric's lag is not the others', and is no news once it is retired.
	worker := n.work("--metrics.attendance.enabled=false")
	n.send(n.visits(1, "shop", 200)...)
	b.refreshUntil("#notices", "the figures of attendance are too low")
	n.run("metric", "retire", "attendance", "--metrics.attendance.enabled=false")
	b.refreshUntil("#status", "Up to date")

	// A metric's rejected events are told beside its figures, and lead to its own dead letters.
	n.send(`{"type":"like"}`, `{"type":"like"}`, `{"type":"follow"}`)
	b.click("#tiles", "Likes")
	b.refreshUntil("#notices", "2 events of likes were rejected")
	b.shows("#status", "2 events rejected")
	b.lacks("#notices", "It takes the types", "followers")
	b.picture("rejected")
	b.click("#notices", "See these events")
	b.is(`document.querySelectorAll(".reason").length`, "1")
	b.shows(".reason", "item is missing", "2 records")
	b.picture("rejected_letters")

	b.url = worker
	b.open("?metric=attendance")
	b.shows("#notices", "attendance is switched off")
	b.shows(card("tile attendance"), "switched off")
}

func TestLongPageLeadsPastRetention(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	n := newNoon(t, "")
	for ago := range 10 {
		n.send(n.event(ago, "", `"type":"page_view","page":"/a,b","user":%d`, ago), n.event(ago, "", `"type":"check_in","user":%d`, ago),
			n.event(ago, "", `"type":"unlike","item":"disliked"`))
	}
	n.drain()
	b := newBrowser(t, n.work())
	eventually(t, "old days to be sealed", func() bool {
		n.run("rollup", "--retention.days=3")
		return n.cell(detailFrom) != unsealed
	})
	b.open("")
	b.shows(card("tile attendance"), "kept only from")
	b.shows("#tiles", "Visitors 10", "Views 10")
	b.click(card("top visitors key"), "Show the days since then")
	b.click(card("top visitors key"), "/a,b")
	b.lacks("main", "retention keeps", "comma")
	b.open("?metric=likes")
	b.shows(card("top likes key"), "disliked -10")
}
