package retention

import (
	"maps"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/registry"
)

func TestWhichDaysEachMetricKeeps(t *testing.T) {
	const today = 100
	likes, views := registry.NewEntry("metric", "likes", 1, `{"kind":"zset"}`), registry.NewEntry("metric", "views", 1, `{"kind":"zset"}`)
	undated := registry.NewEntry("metric", "followers", 1, `{"kind":"set"}`)
	for name, c := range map[string]struct {
		days    int
		own     map[string]int
		workers string // what they have for likes
		want    Days
	}{
		"no retention":            {want: Days{}},
		"one for all":             {days: 30, want: Days{registry.All: 70}},
		"a shorter one":           {days: 30, own: map[string]int{"likes": 10}, want: Days{registry.All: 70, likes.ID: 90}},
		"a longer one":            {days: 30, own: map[string]int{"likes": 50}, want: Days{registry.All: 50, views.ID: 70}},
		"one that keeps all":      {days: 30, own: map[string]int{"likes": 0}, want: Days{views.ID: 70}},
		"only the workers know":   {days: 30, workers: "0", want: Days{views.ID: 70}},
		"the settings come first": {days: 30, own: map[string]int{"likes": 30}, workers: "0", want: Days{registry.All: 70}},
		"one that is not stored":  {days: 30, own: map[string]int{"new": 50}, want: Days{registry.All: 50, likes.ID: 70, views.ID: 70}},
		"one that has no days":    {days: 30, own: map[string]int{"followers": 50}, want: Days{registry.All: 70}},
	} {
		noted := registry.NewEntry(registry.Bookkeeping, ownDaysName("likes"), 1, c.workers)
		seen, err := registry.Of([]registry.Entry{likes, views, undated, noted})
		if err != nil {
			t.Fatal(err)
		}
		cfg := &config.Config{RetentionDays: c.own}
		cfg.Retention.Days = c.days
		if got := firstKeptDays(seen, cfg, today); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
