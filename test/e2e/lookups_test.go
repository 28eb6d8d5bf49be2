package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

// Of 4,200 users who are not integers, some go into sorted packs.
func lookedUpUsers() []string {
	users := []string{"0", "007", "63", "64", "18446744073709551615", "18446744073709551616", "00000000-0000-0000-0000-000000000001",
		"0BADCAFE-AAAA-4000-8000-00000000DEAD", `a'b"\ {x:String} @site ?`, "tab\tand\nline", "nul\x00", `\N\N`, "日本",
		strings.Repeat(`\`, 8000)}
	for i := range 2100 {
		users = append(users, fmt.Sprint(100+i), fmt.Sprintf("%08x-aaaa-4000-8000-000000000000", i), fmt.Sprint("ann ", i))
	}
	return users
}

func TestLookupsThatArriveTogetherGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	const site = "it's\t\\n"
	s, users := newSite(t, 1), lookedUpUsers()
	var records []string
	add := func(fields map[string]any) {
		fields["site"] = site
		record, _ := json.Marshal(fields)
		records = append(records, string(record))
	}
	// User i comes on the first day if i is odd, on the second unless i is a multiple of 3, and follows if i is even.
	for i, user := range users {
		for day, comes := range []bool{i%2 == 1, i%3 > 0} {
			if comes {
				add(map[string]any{"type": "check_in", "ts": fmt.Sprint("2024-03-0", day+1), "user": user})
			}
		}
		add(map[string]any{"type": "follow", "ts": 1, "target": fmt.Sprint(i % 5), "user": user})
		if i%2 == 1 {
			add(map[string]any{"type": "unfollow", "ts": 2, "target": fmt.Sprint(i % 5), "user": user})
		}
		add(map[string]any{"type": "like", "ts": "2024-03-01", "item": user, "count": len(users) - i})
	}
	s.send(records...)
	s.drain()
	a := s.serveAPI()
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			for i := client; i < len(users); i += 64 * 7 { // some from all over the list
				of := "=" + url.QueryEscape(users[i]) + "&site=" + url.QueryEscape(site)
				a.says("calendar?from=2024-03-01&to=2024-03-03&user"+of, "present", fmt.Sprint(i%2 == 1, i%3 > 0, false))
				a.says(fmt.Sprint("is-member?key=", i%5, "&user", of), "present", fmt.Sprint(i%2 == 0))
				a.says(fmt.Sprint("is-member?key=", (i+1)%5, "&user", of), "present", "false")
				a.says("rank?item"+of, "rank", fmt.Sprint(i+1))
			}
		})
	}
	clients.Wait()
}

// The server keeps the metrics' ids for an hour here, so only a lookup's own check can tell it of new ones.
func TestLookupsFollowAnUpdateAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send(`{"type":"check_in","ts":"2024-03-01","user":1,"badge":2}`, `{"type":"check_in","ts":"2024-03-02","user":1,"badge":2}`,
		`{"type":"follow","target":"a","user":1,"badge":2}`)
	s.drain()
	a := s.serveAPI("--flush.interval=1h")
	const days = "calendar?from=2024-03-01&to=2024-03-02&user="
	a.says(days+"1", "present", "true true")
	a.says("is-member?key=a&user=1", "present", "true")
	// This is how schema version 3 stored a member that is not an integer.
	testrig.Exec(t, s.dsn, `INSERT INTO bitmaps (metric_id, day, site, key, name, word, bits)
		SELECT metric_id, '2024-03-02', '', '', 'ann', 0, 1 FROM metrics WHERE metric = 'attendance'`)
	a.says(days+"ann", "present", "false true")

	s.configure("metrics:\n  attendance: {member: badge}\n  followers: {member: badge}\n")
	s.run("metric", "update", "attendance", "--from=2024-03-02", "--force")
	s.run("metric", "rebuild", "followers")
	s.drain()
	a.says(days+"2", "present", "false true")
	a.says(days+"1", "present", "true false")
	a.says("is-member?key=a&user=2", "present", "true")
	a.says("is-member?key=a&user=1", "present", "false")
}

// The metrics' definitions are kept for less long here than the ranking, which was read after them.
func TestLongLookupsKeepAScoreWithItsScale(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const revenue = "metrics:\n  revenue: {kind: zset, types: [sale], key: item, amount: price, scale: %d}\n"
	s := newSite(t, 1)
	s.configure(fmt.Sprintf(revenue, 2))
	s.send(`{"type":"sale","item":"a","price":7}`)
	s.drain()
	const kept = 20 * time.Second
	a := s.serveAPI(fmt.Sprint("--flush.interval=", kept))
	a.get("/api/v1/rank?item=a")
	definitionsExpire := time.After(kept + time.Second)
	time.Sleep(kept / 2)
	a.get("/api/v1/rank?metric=revenue&item=a")
	s.configure(fmt.Sprintf(revenue, 0))
	s.run("metric", "rebuild", "revenue")
	s.drain()
	<-definitionsExpire
	contains(t, a.get("/api/v1/rank?metric=revenue&item=a").body, `"score": 7}`)
}
