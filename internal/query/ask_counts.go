package query

import (
	"context"

	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/registry"
)

// Pieces of SQL that several questions share.
const (
	onTheSite = `{{passes "site" "site" "= @site"}}`
	inScope   = onTheSite + " AND day BETWEEN @from AND @to"
	everyDay  = "(metric = @metric, quick = false)" // the arguments of a daily_ view
	ranked    = "SELECT row_number() OVER (ORDER BY total DESC, key DESC) AS rank, key, total AS score"
	totals    = `SELECT {{inOneSpelling "key"}} AS key, sum(score) AS total FROM (SELECT key, score FROM daily_scores` + everyDay +
		" WHERE " + inScope + " AND key != '') GROUP BY key"

	everyRank = "SELECT * FROM (" + ranked + " FROM (" + totals + "))"
)

var rankColumns = []Column{{"rank", Integer}, {"key", Text}, {"score", Integer}}

// The metric views goes only with visitors, so any other has no pv.
var uv = &Question{
	Name: "uv", Summary: "Page views and unique visitors by day",
	Example: "uv\nuv --page /pricing --from 2024-03-01",
	Kinds:   []string{"hll"}, Metric: "visitors", Optional: true, Days: AnyDay,
	Params: []Param{
		{Name: "page", Default: []string(nil), Help: "a page, instead of the whole site; may be repeated", names: registry.Keys},
		{Name: "all-pages", Default: false, Help: "one row for each page and day"},
	},
	SQL: `
		SELECT day, {{if or .page .all_pages}}page,{{end}} pv, uv
		FROM {{if eq .metric "visitors"}}daily_uv(quick = false){{else}}(
			SELECT site, day, key AS page, CAST(NULL, 'Nullable(UInt64)') AS pv, uniques AS uv FROM daily_uniques` + everyDay + `
		){{end}}
		WHERE ` + inScope + `
			AND {{if .page}}{{passes "key" "page" "IN @page"}}{{else if .all_pages}}page != ''{{else}}page = ''{{end}}
		ORDER BY day, pv DESC, page`,
	Columns: []Column{dayColumn, {"page", Text}, {"pv", Integer}, {"uv", Integer}},
}

var uvRange = &Question{
	Name: "uv-range", Summary: "Unique visitors over any days and pages, each counted once",
	Example: "uv-range --month 2024-03 --page / --page /pricing",
	Kinds:   []string{"hll"}, Metric: "visitors", Days: MergedDays,
	Params: []Param{
		{Name: "page", Default: []string(nil), Help: "a page or other key, instead of the whole site; may be repeated",
			names: registry.Keys},
		filter, last,
	},
	SQL:     `SELECT sum(value) AS uv FROM ` + brokenDown,
	Columns: []Column{{"uv", Integer}},
	slice:   func(a *asked) (groups, keys []string) { return nil, value[[]string](a, "page") },
}

var top = &Question{
	Name: "top", Summary: "The keys with the highest scores, or the most distinct members, over any days",
	Example: "top -n 5\ntop --metric views --day 2024-03-07\ntop --metric visitors",
	Kinds:   []string{"zset", "hll", "bitmap", "set", "list"}, Metric: "likes", Days: AnyDay,
	Params: []Param{limit(10), filter, last},
	SQL: ranked + ` FROM (
		SELECT * FROM (
			{{if eq .kind "set" "list"}}SELECT key, count() AS total` + fromSetsOrLists + ` AND key != '' GROUP BY key
			{{else if and (eq .kind "zset") (not .conditions)}}` + totals + `
			{{else}}SELECT labels[1] AS key, value AS total FROM ` + brokenDown + `{{end}}
		)
		WHERE total > 0 ORDER BY total DESC, key DESC LIMIT @limit
	) ORDER BY rank`,
	Columns: rankColumns, Sums: "score",
	slice: func(*asked) (groups, keys []string) { return []string{"key"}, nil },
	prepare: func(_ context.Context, a *asked) error {
		if kind := a.newest().Kind; (kind == "set" || kind == "list") && (a.Days.Given() || a.given("filter")) {
			return Refuse("metric", "a %s has no days and no dimensions, so top takes neither for it", kind)
		}
		return nil
	},
}

var rank = &Question{
	Name: "rank", Summary: "One item's rank and score; no row if it has none",
	Example: "rank article:100",
	Kinds:   []string{"zset"}, Metric: "likes", Days: AnyDay,
	Params:  []Param{argument("item", "the key to rank").naming(registry.Keys)},
	SQL:     everyRank + ` WHERE key IN @item`,
	Columns: rankColumns, Sums: "score",
	lookup: lookup{"item", lookUpRank},
}

var scores = &Question{
	Name: "scores", Summary: "The items within a range of scores, highest first",
	Example: "scores --min 2 --max 100",
	Kinds:   []string{"zset"}, Metric: "likes", Days: AnyDay,
	Params: []Param{
		{Name: "min", Default: int64(0), Help: "lowest score (default: any)"},
		{Name: "max", Default: int64(0), Help: "highest score (default: any)"},
		limit(0),
	},
	SQL: `
		SELECT * FROM (` + ranked + ` FROM (` + totals + ` {{if .given.min}}HAVING total >= toInt128(@min) * @unit{{end}}))
		{{if .given.max}}WHERE score <= toInt128(@max) * @unit{{end}}
		ORDER BY rank LIMIT @limit`,
	Columns: rankColumns, Sums: "score",
	prepare: func(_ context.Context, a *asked) error {
		if a.given("min") && a.given("max") && value[int64](a, "min") > value[int64](a, "max") {
			return Refuse("min", "--min is above --max")
		}
		a.values["unit"] = decimal.Unit(a.newest().Scale)
		return nil
	},
}
