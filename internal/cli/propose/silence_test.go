package propose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestNoDefaultPathCatchesAFieldUnsaid(t *testing.T) {
	t.Parallel()
	const like = `{"event":"PostLiked","ts":$secs,"post_id":"p1","user_id":$user,`
	const segment = `{"type":"track","event":"Product Liked","userId":"$user","properties":{"product_id":1,`
	for shape, words := range map[string][]string{
		like + `"count":$n}`:       {"GUESS: the likes' count looks like the item's total so far", "count: [no_count]"},
		like + `"count":3}`:        {"GUESS: each like adds this number", "count: [count]"},
		like + `"Count":"many"}`:   {"count is no number", "count: [no_count]", " 0 rejected"},
		like + `"site":"unknown"}`: {"site: [no_site]"},
		segment + `"count":$n}}`:   {"total so far", "count: [no_count]", "write [properties.count]"},
		segment + `"count":2}}`:    {"GUESS: each like adds this number", "count: [properties.count]"},

		`{"type":"check_in","user":$user,"place":$n,"venue":"gym"}`:      {"the events' field place is taken", "fields.place"},
		`{"type":"comment","item":1,"id":$n,"text":"en","body":"hi"}`:    {"the events' field text is taken", "fields.text"},
		`{"type":"follow","user":$user,"target":"_blank","followee":$n}`: {"the events' field target is taken"},
		`{"type":"page_view","user":$user,"page":2}`:                     {"the events' field page is taken"},
		`{"type":"page_view","user":$user,"page":"$page","ts":0.25}`:     {"the events' field ts is taken"},
	} {
		s, _ := traffic(shape)
		p, _ := proposed(t, s, nil)
		says(t, p, words...)
	}
}

func TestAnExamplesIDIsHeldAgainstTheSample(t *testing.T) {
	t.Parallel()
	for id, isOwn := range map[string]bool{"$uuid": true, "the-session-of-user-$user": false} {
		// The $ is escaped, as traffic would fill in $page.
		s, _ := traffic(`{"event":"\u0024pageview","distinct_id":"$user","timestamp":"$iso","uuid":"` + id +
			`","properties":{"$pathname":"$page"}}`)
		p, cfg := proposed(t, s, nil)
		says(t, p, "posthog.yaml", "120 counted")
		if cfg.Given("dedupe.id") != isOwn || strings.Contains(p.Summary, "dedupe.id") == isOwn {
			t.Errorf("%s gives:\n%s%s", id, p.YAML, p.Summary)
		}
	}
}

func TestUsersAndPagesAreNotPrinted(t *testing.T) {
	t.Parallel()
	names := []string{"judyann", "judybeth", "judycarol", "judydee", "judyeve", "judyfay", "judygail", "judyhope"}
	const inMap = `{"type":"page_view","page":"/","users":{"%s":{"id":7}}}`
	for _, c := range []struct {
		shape string
		users []string
	}{
		{inMap, names},
		{inMap, names[:3]},
		{inMap, []string{"judy@corp.example"}},
		{inMap, []string{"4815162342"}},
		{inMap, []string{"0b9f6c1e-52aa-4c1d-9e0f-7d3a5b1c2e4f"}},
		{`{"%s":{"type":"page_view","user_id":7}}`, names},
		{`{"type":"page_view","%s":{"id":7}}`, []string{"judy@corp.example"}},
	} {
		var values []string
		for i := range 48 {
			values = append(values, fmt.Sprintf(c.shape, c.users[i%len(c.users)]))
		}
		p, _ := proposed(t, sampleOf(values...), nil)
		if slices.ContainsFunc(c.users, func(user string) bool { return strings.Contains(p.YAML, user[:4]) }) {
			t.Errorf("one of %q is in:\n%s", c.users, p.YAML)
		}
	}
	for _, usual := range []string{"page_view", "ansicht"} {
		s, _ := traffic(`{"type":"<` + usual + `|klick>","user":$user,"page":"$page"}`)
		for _, stray := range []string{"invite judy@corp.example", "/private/judy", "/judy/likes", "https://a.b/judy", "judy 4815"} {
			s.Records = append(s.Records, sampleOf(`{"type":"`+stray+`"}`).Records...)
		}
		p, _ := proposed(t, s, nil)
		says(t, p, "klick (24%), 5 not shown")
		if strings.Contains(p.YAML, "judy") {
			t.Error(p.YAML)
		}
	}
	s, _ := traffic(`{"type":<1|2>,"page":"$page"}`)
	p, _ := proposed(t, s, nil)
	says(t, p, `"1" (75%), "2" (25%)`)
}

func TestThePayloadsOfTypesAreNoMap(t *testing.T) {
	t.Parallel()
	var values []string
	for _, name := range []string{"like", "unlike", "share", "save"} {
		values = append(values, fmt.Sprintf(`{"type":%q,"payload":{%[1]q:{"post_id":5}}}`, name))
	}
	p, _ := proposed(t, sampleOf(values...), nil)
	says(t, p, "item: [payload.like.post_id, payload.unlike.post_id]")
}

func TestOnlyAnAddressThatMayHoldAPasswordIsWithheld(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		key, address string
		isKept       bool
	}{
		{"clickhouse.dsn", "clickhouse://h/shop?secure=true", true},
		{"clickhouse.dsn", "clickhouse://me@a:9440,b:9440/shop?secure=true&dial_timeout=5s", true},
		{"redis.url", "redis://h:6379?db=2", true},
		{"clickhouse.dsn", "clickhouse://me:hunter2@h/shop?secure=true", false},
		{"clickhouse.dsn", "clickhouse://h/shop?secure=true&Password=hunter2", false},
		{"clickhouse.dsn", "clickhouse://h/shop?%70assword=hunter2", false},
		{"clickhouse.dsn", "http://h/shop?http_proxy=http%3A%2F%2Fme%3Ahunter2%40p", false},
		{"clickhouse.dsn", "clickhouse://me:12/hunter2/shop", false},
		{"redis.url", "redis://:hunter2@h", false},
	} {
		p, cfg := proposed(t, sampleOf("{}"), map[string]any{c.key: c.address})
		if cfg.Given(c.key) != c.isKept || strings.Contains(p.YAML, c.address) != c.isKept || strings.Contains(p.YAML, "hunter2") {
			t.Errorf("%s gives:\n%s", c.address, p.YAML)
		}
	}
}
