package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

func TestLongFiguresAreServedThroughOutages(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	kafka, nodes := apache.Start(t, 1), startShards(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...))
	noError(t, err)
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 2, 1, nil, "events")
	client.Close()
	noError(t, err)
	s := (&site{t: t}).through(nodes[0], nodes[1])
	s.set("kafka.brokers", kafka.Brokers[0])
	s.set("flush.interval", "1s")

	const days = "from=2024-03-01&to=2024-03-02"
	// Users of each sort, so that both shards have some.
	user := func(i int) string { return fmt.Sprint([]string{"", "u"}[i%2], 64*i) }
	send := func(first, last int) {
		var records [][]byte
		for i := first; i <= last; i++ {
			for _, kind := range []string{"page_view", "like", "check_in", "follow"} {
				const event = `{"type":%q,"ts":"2024-03-01","site":"shop","user":%q,"page":"/","item":"i%d","count":%[3]d,"target":"ann"}`
				records = append(records, fmt.Appendf(nil, event, kind, user(i), i))
			}
		}
		testrig.Produce(t, kafka.Brokers, "events", records)
	}
	s.run("migrate")
	servers := []api{s.serveAPI(), {t: t, url: s.work()}}
	b := newBrowser(t, servers[1].url)
	check := func(users int) {
		t.Helper()
		for _, a := range servers {
			awaitPage(t, a.url+"/api/v1/rank?site=shop&item=i1", fmt.Sprint(`"rank": `, users))
			for _, i := range []int{1, 2, 3, 4, users, users + 1} {
				a.says("calendar?site=shop&"+days+"&user="+user(i), "present", fmt.Sprint(i <= users, false))
				a.says("is-member?site=shop&key=ann&user="+user(i), "present", fmt.Sprint(i <= users))
			}
		}
		// A page costs many queries, so it is loaded only once the figures are there.
		b.refreshUntil("body", "Up to date", fmt.Sprint("Views ", users))
		b.shows("#status", "Up to date")
		b.shows(card("tile views"), fmt.Sprint("Views ", users))
		servers[0].says("uv?site=shop", "pv", fmt.Sprint(users))
		servers[0].says("members?site=shop&key=ann&count=true", "count", fmt.Sprint(users))
		servers[0].says("breakdown?site=shop&by=day", "value", fmt.Sprint(users))
	}
	send(1, 20)
	b.open("?site=shop&" + days)
	check(20)
	s.sameAsCommands(servers[0], "json", "uv --site shop", "members ann --site shop", "breakdown --site shop --by day")

	kafka.Kill(0)
	b.refreshUntil("#notices", "Kafka cannot be read")
	b.shows("#status", "Lag unknown")
	b.shows(card("tile views"), "Views 20")
	servers[0].says("is-member?site=shop&key=ann&user="+user(1), "present", "true")
	noError(t, kafka.Restart(t.Context(), 0))
	send(21, 30)
	check(30)

	// With a shard down, there must be no answer from the other alone.
	for down, node := range nodes {
		node.Kill()
		b.refreshUntil("#notices", "The figures cannot be read")
		b.lacks("main", "Views")
		awaitPage(t, servers[1].url+"/metrics", "headcount_flush_age_seconds")
		for _, a := range servers {
			for route := range strings.FieldsSeq("calendar?user=u64 is-member?key=ann&user=u64 members?key=ann") {
				if r := a.get("/api/v1/" + route + "&site=shop"); r.status != http.StatusServiceUnavailable {
					t.Errorf("%s with shard %d down: %d %s", route, down, r.status, r.body)
				}
			}
		}
		send(31+down, 31+down)
		noError(t, node.Restart(t.Context()))
		check(31 + down)
	}

	// While ClickHouse hangs, another site's name must not stand over this one's figures.
	b.value(`document.querySelector("select").add(new Option("blog", "blog"))`)
	noError(t, syscall.Kill(nodes[0].PID(), syscall.SIGSTOP))
	b.chooseSite("blog")
	b.shows("#caption", "Loading")
	b.lacks("body", "Views 32", "Up to date")
	noError(t, syscall.Kill(nodes[0].PID(), syscall.SIGCONT))
	b.refreshUntil(card("tile views"), "Views 0")
}
