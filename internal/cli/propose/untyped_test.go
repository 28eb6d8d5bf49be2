package propose

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestATopicWithNoTypeGetsAConstant(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ topic, shape, of, counted string }{
		{"events", `{"ts":$secs,"user":$user,"url":"$url"}`, "page_view", "views 120, visitors 120"},
		{"events", `{"time":"$iso","user_id":$user,"state":0}`, "check_in", "attendance 120"},
		{"events", `{"time":"$iso","member":$user,"gym":"north"}`, "check_in", "attendance 120"},
		{"events", `{"time":"$iso","customer_id":$user,"sku":"a$n","price":2.5}`, "check_in", "attendance 120"},
		{"events", `{"punched_at":"$iso","employee_id":$user,"terminal":"door 1"}`, "check_in", "attendance 120"},
		{"events", `{"resourceSpans":[{"scopeSpans":[{"spans":[{"startTimeUnixNano":"$ms000000","name":"GET","attributes":[` +
			`{"key":"url.path","value":{"stringValue":"$page"}},{"key":"user.id","value":{"intValue":"$user"}}]}]}]}]}`,
			"page_view", "views 120, visitors 120"},
		{"events", `{"user_id":$user,"post_id":$n}`, "like", "likes 120"},
		{"events", `{"follower_id":$user,"followee_id":$n}`, "follow", "followers 120"},
		{"events", `{"comment_id":$n,"post_id":1,"user":$user,"body":"hi"}`, "comment", "comments 120"},
		{"db.likes", `{"user":$user,"item":"a","url":"$url"}`, "like", "likes 120"},
	} {
		s, _ := traffic(c.shape)
		for i := range s.Records {
			s.Records[i].Topic = c.topic
		}
		p, cfg := proposed(t, s, map[string]any{"kafka.topics": c.topic})
		says(t, p, fmt.Sprintf(`type: '"%s"'`, c.of), "by each metric: "+c.counted+".", "120 counted")
		if strings.Contains(p.Summary, "fill in") || len(cfg.Warnings) > 0 {
			t.Errorf("%q with:\n%s%s", cfg.Warnings, p.YAML, p.Summary)
		}
		given, _ := parse(p.YAML)
		again, _ := proposed(t, s, given)
		says(t, again, "120 counted")
		if strings.Contains(again.YAML, "type: [kafka:topic]") {
			t.Error(again.YAML)
		}
	}
}

func TestAGivenConstantIsTheType(t *testing.T) {
	t.Parallel()
	s, _ := traffic(`{"user_id":$user,"post_id":$n,"url":"$url"}`)
	p, _ := proposed(t, s, map[string]any{"computed.type": `"like"`})
	says(t, p, "item: [post_id]", "likes 120")
}

func TestOnlyIncrementsAreAddedUp(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	for name, c := range map[string]struct {
		likes, items int
		count        func(i int) int
		isAmount     bool
	}{
		"three of thousands":    {3, 3, func(i int) int { return 1520 + 900*i }, false},
		"each item once":        {200, 200, func(int) int { return random.IntN(50_000) }, false},
		"a cached total":        {200, 1, func(i int) int { return 4000 + i/50 }, false},
		"small totals, in gaps": {200, 10, func(i int) int { return i + random.IntN(10) }, false},
		"ones":                  {200, 10, func(int) int { return 1 }, true},
		"a few":                 {200, 10, func(int) int { return 1 + random.IntN(5) }, true},
		"a few, of many items":  {200, 100, func(int) int { return 1 + random.IntN(3) }, true},
		"claps":                 {200, 10, func(int) int { return 1 + random.IntN(50) }, true},
		"one import":            {200, 10, func(i int) int { return 1 + i/199*5000 }, true},
	} {
		for _, field := range []string{"count", "like_count", "likes"} {
			var s Sample
			for i := range c.likes {
				const shape = `{"type":"like","ts":%d,"item":"p%d",%q:%d}`
				s.Records = append(s.Records, sampleOf(fmt.Sprintf(shape, start.Unix()+int64(i), i%c.items, field, c.count(i))).Records...)
			}
			p, cfg := proposed(t, s, nil)
			if m, _ := cfg.Metric("likes"); (m.Amount.Paths[0] == field) != (c.isAmount && field == "count") {
				t.Errorf("%s:\n%s", name, p.YAML)
			}
			if field == "count" && !c.isAmount {
				says(t, p, "total so far, which must not be added up")
			}
		}
	}
}
