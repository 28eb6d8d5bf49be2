package query

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// ofTheSlice is the arguments of a breakdown_ view.
const ofTheSlice = "metric = @metric, site = @site, from = @from, to = @to, by = @groups, filter = @conditions"

// brokenDown has labels and value, for a metric of any kind that has such a view.
var brokenDown = `(
	{{if eq .kind "zset"}}SELECT labels, score AS value FROM ` + view("breakdown_scores", ofTheSlice) + `
	{{else if eq .kind "hll"}}SELECT labels, value FROM ` + view("breakdown_uniques", ofTheSlice) + `
	{{else}}SELECT labels, value FROM ` + view("breakdown_members", ofTheSlice) + `{{end}}
)`

func byFlag(a *asked) (groups, keys []string) { return value[List](a, "by"), nil }

var breakdown = &Question{
	Name: "breakdown", Summary: "Sums or distinct members, by dimensions, key and time",
	Example: "breakdown --metric views --by week\nbreakdown --metric visitors --by key,day --filter key=/pricing",
	Kinds:   []string{"zset", "hll", "bitmap"}, Metric: "views", Days: AnyDay,
	Params: []Param{by, filter, last, limit(0)},
	SQL: `
		{{if .groups}}
		SELECT labels, value FROM ` + brokenDown + ` ORDER BY {{if not .in_time}}value DESC,{{end}} labels LIMIT @limit
		{{else}}
		SELECT sum(value) AS value FROM ` + brokenDown + `
		{{end}}`,
	Columns: []Column{{"value", Integer}},
	Lists:   []Column{{"labels", TextList}},
	Sums:    "value",
	slice:   byFlag,
}

var quantiles = &Question{
	Name: "quantiles", Summary: "The median and other percentiles of a histogram's amounts",
	Example: "quantiles --metric load_time --at 0.5,0.95 --by day",
	Kinds:   []string{"histogram"}, Metric: "load_time", Days: AnyDay,
	Params: []Param{
		{Name: "at", Default: List{"0.5", "0.95"}, Help: "quantiles from 0 to 1, with commas", check: checkQuantiles},
		by, filter, last, limit(0),
	},
	SQL: `
		SELECT labels, count, mean, quantiles FROM ` + view("breakdown_quantiles", ofTheSlice+", at = @shares") + `
		ORDER BY {{if not .in_time}}count DESC,{{end}} labels LIMIT @limit`,
	Columns: []Column{{"count", Integer}, {"mean", Number}},
	Lists:   []Column{{"labels", TextList}, {"quantiles", NumberList}},
	slice:   byFlag,
}

func checkQuantiles(a *asked) error {
	var shares []float64
	var names []string
	for _, text := range trimmed(value[List](a, "at")) {
		share, err := strconv.ParseFloat(text, 64)
		if inRange := share >= 0 && share <= 1; err != nil || !inRange {
			return fmt.Errorf("--at: want numbers from 0 to 1, such as 0.95 for the 95th percentile; got %q", text)
		}
		if !slices.Contains(shares, share) {
			shares = append(shares, share)
			names = append(names, fmt.Sprintf("p%.10g", 100*share))
		}
	}
	if shares == nil {
		return errors.New("--at: name a quantile, such as 0.95")
	}
	a.values["shares"], a.spread["quantiles"] = shares, names
	return nil
}

const (
	maxWindow  = 366
	maxWindows = 20

	inWindows = "metric = @metric, site = @site, from = @from, to = @to, windows = @windows"
)

var active = &Question{
	Name: "active", Summary: "Daily, weekly and monthly active users, for each day",
	Example: "active --windows 1,7,30\nactive --metric attendance --month 2024-03",
	Kinds:   []string{"hll", "bitmap"}, Metric: "visitors", Days: MergedDays,
	Params: []Param{
		{Name: "windows", Default: []int{1, 7, 30}, Help: "numbers of days that end on each day, with commas", check: checkWindows},
	},
	SQL: `
		SELECT day, arraySort((n, place) -> place, groupArray((active, 0)), groupArray(indexOf(@windows, days))).1 AS active_counts
		FROM {{if eq .kind "hll"}}` + view("active_uniques", inWindows) + `{{else}}` + view("active_members", inWindows) + `{{end}}
		GROUP BY day ORDER BY day`,
	Columns: []Column{dayColumn},
	Lists:   []Column{{"active_counts", NumberList}},
}

func checkWindows(a *asked) error {
	windows := value[[]int](a, "windows")
	if len(windows) == 0 || len(windows) > maxWindows {
		return fmt.Errorf("--windows: want 1 to %d numbers of days, got %d", maxWindows, len(windows))
	}
	for i, days := range windows {
		if days < 1 || days > maxWindow || slices.Index(windows, days) < i {
			return fmt.Errorf("--windows: want different numbers of days from 1 to %d, got %d", maxWindow, days)
		}
		a.spread["active_counts"] = append(a.spread["active_counts"], fmt.Sprint("active_", days))
	}
	if a.wholeFrom > a.span.From.Plus(1-slices.Max(windows)) {
		a.Log.Warn("a window that reaches a day with only its count left, past retention.days, is empty",
			"whole_from", a.wholeFrom.String())
	}
	return nil
}
