package recount

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

// Fact is an event of a metric with the dimensions country and device, and with hours that begin on those of UTC.
type Fact struct {
	At                                 time.Time // in the zone of its days
	Site, Key, Country, Device, Member string
	Amount                             int64
	Measure                            float64
}

func (f Fact) label(name string) string {
	switch name {
	case "day":
		return f.At.Format(time.DateOnly)
	case "week":
		year, week := f.At.ISOWeek()
		return fmt.Sprintf("%d-W%02d", year, week)
	case "month":
		return f.At.Format("2006-01")
	case "time":
		return f.At.UTC().Truncate(time.Hour).Format(time.RFC3339)
	}
	return [...]string{f.Key, f.Country, f.Device}[slices.Index([]string{"key", "country", "device"}, name)]
}

// Group is the facts that have the same labels.
type Group struct {
	Labels []string
	Facts  []Fact
}

// Groups breaks one site's facts down. A filter is NAME=VALUE.
func Groups(facts []Fact, site string, by, filters []string) []Group {
	groups := map[string]Group{}
	for _, f := range facts {
		fails := func(filter string) bool {
			name, _, _ := strings.Cut(filter, "=")
			return !slices.Contains(filters, name+"="+f.label(name))
		}
		if f.Site != site || slices.ContainsFunc(filters, fails) || f.Key == "" && slices.Contains(by, "key") {
			continue
		}
		var labels []string
		for _, name := range by {
			labels = append(labels, f.label(name))
		}
		name := strings.Join(labels, "\x00")
		groups[name] = Group{labels, append(groups[name].Facts, f)}
	}
	return slices.Collect(maps.Values(groups))
}

// Sum adds up the amounts.
func (g Group) Sum() (sum int64) {
	for _, f := range g.Facts {
		sum += f.Amount
	}
	return sum
}

// Members lists each once.
func (g Group) Members() []string {
	set := members{}
	for _, f := range g.Facts {
		set[f.Member] = struct{}{}
	}
	return slices.Collect(maps.Keys(set))
}

// CheckQuantiles takes rows of labels, a count, a mean, and the quantiles at some shares.
func CheckQuantiles(t testing.TB, groups []Group, rows [][]string, shares ...float64) {
	t.Helper()
	if len(rows) != len(groups) {
		t.Errorf("%d rows of quantiles, want %d", len(rows), len(groups))
	}
	byLabels := map[string][]string{}
	for _, r := range rows {
		labels := len(r) - 2 - len(shares)
		byLabels[fmt.Sprintf("%q", r[:labels])] = r[labels:]
	}
	for _, g := range groups {
		var amounts []float64
		mean := 0.0
		for _, f := range g.Facts {
			amounts, mean = append(amounts, f.Measure), mean+f.Measure/float64(len(g.Facts))
		}
		slices.Sort(amounts)
		want, allowed := []float64{float64(len(amounts)), mean}, []float64{0, 1e-8 * (1 + math.Abs(mean))}
		for _, share := range shares {
			exact := amounts[max(1, int(math.Ceil(share*float64(len(amounts))-1e-9)))-1]
			want, allowed = append(want, exact), append(allowed, math.Abs(exact)/100)
		}
		got := byLabels[fmt.Sprintf("%q", g.Labels)]
		near := len(got) == len(want)
		for i, text := range got {
			x, err := strconv.ParseFloat(text, 64)
			near = near && err == nil && math.Abs(x-want[i]) <= allowed[i]
		}
		if !near {
			t.Fatalf("quantiles of %q: got %v, want %v", g.Labels, got, want)
		}
	}
}

// CellSettings give the default metrics cells, for Events with countries, and add a ranking of tags
// and a histogram of the likes' counts.
const CellSettings = `metrics:
  views: {by: [country], every: 1h}
  visitors: {by: [country], every: 1h}
  attendance: {by: [country]}
  tags: {kind: zset, types: [page_view], key: tags, optional: [tags], by: [country]}
  stars: {kind: histogram, types: [like], key: item, amount: count, optional: [count], by: [country]}
`

func (r *Recount) keepFact(e event, at time.Time) {
	if e.Site != "shop" {
		return
	}
	f := Fact{At: at.UTC(), Site: string(e.Site), Key: string(e.Page + e.Item + e.Place), Country: string(e.Country),
		Member: string(e.User), Amount: 1}
	if e.Count != nil {
		f.Measure = float64(*e.Count)
	}
	r.facts[e.Type] = append(r.facts[e.Type], f)
}

// CheckCells holds breakdowns of the site shop against its events, and returns how many rows that was.
func (r *Recount) CheckCells(t testing.TB, dsn string) (compared int) {
	t.Helper()
	var tags [][]string
	for k, views := range r.tags {
		tags = append(tags, row(k.site, k.day, k.key, views))
	}
	Same(t, dsn, tags, "SELECT site, day, key, score FROM metric_scores(metric = 'tags')")
	for _, by := range [][]string{{"day", "country"}, {"key", "country"}, {"time", "country"}} {
		from := func(view, metric, more string) string {
			const scope = "site = 'shop', from = '2024-01-01', to = '2024-12-31', filter = []"
			return fmt.Sprintf("FROM breakdown_%s(metric = '%s', %s, by = ['%s']%s)", view, metric, scope, strings.Join(by, "', '"), more)
		}
		same := func(kind text, from string, value func(Group) any) {
			var want [][]string
			for _, g := range Groups(r.facts[kind], "shop", by, nil) {
				want = append(want, row(g.Labels[0], g.Labels[1], value(g)))
			}
			compared += len(want)
			Same(t, dsn, want, "SELECT labels[1], labels[2], toInt64(value) "+from)
		}
		same("page_view", from("scores", "views", ""), func(g Group) any { return g.Sum() })
		same("page_view", from("uniques", "visitors", ""), func(g Group) any { return r.estimate(g.Members()) })
		if by[0] == "time" {
			continue
		}
		same("check_in", from("members", "attendance", ""), func(g Group) any { return len(g.Members()) })
		stars := testrig.Query(t, dsn, "SELECT labels[1], labels[2], count, mean, quantiles[1] "+from("quantiles", "stars", ", at = [0.5]"))
		CheckQuantiles(t, Groups(r.facts["like"], "shop", by, nil), stars, 0.5)
		compared += len(stars)
	}
	return compared
}
