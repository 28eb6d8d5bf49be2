package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/table"
)

// The questions in this file are the dashboard's own, and may change with it.

var outline = &Question{
	Name: "outline", Summary: "Each live revision, as the dashboard needs it, with the site's date", Command: NoCommand,
	Params: []Param{{Name: "site", Default: ""}},
	answer: func(ctx context.Context, a *asked, out table.Output) error {
		stored, err := a.keptStored(ctx, "")
		if err != nil {
			return err
		}
		site := a.site()
		history, err := a.db.histories(ctx, stored, site)
		if err != nil {
			return err
		}
		t := table.Table{Columns: []string{"metric", "kind", "first_day", "types", "key", "dimensions", "every", "scale", "audited",
			"timezone", "day_starts", "today", "now", "site_from", "has_days"}}
		for _, r := range stored.revisions {
			rule := r.Rule()
			starts, _ := calendar.ParseStart(rule.Starts)
			t.Rows = append(t.Rows, []any{r.Metric, r.Kind, calendar.Day(r.From).String(), r.Types, keyName(r.Definition), r.dimensions(),
				r.Every, r.Scale, r.Kind == "hll" && r.AuditIDs != metric.NoIDs, rule.Zone(site), starts.Minutes(),
				rule.Day(stored.Now, site).String(), stored.Now.UnixMilli(),
				history[r.Metric].siteFrom.String(), history[r.Metric].hasDays})
		}
		return t.Copy(out)
	},
}

// history says how far back a metric's figures go.
type history struct {
	siteFrom calendar.Day // the first day of one site, or 0 if it has none
	hasDays  bool         // on any site
}

// histories reads only the database's first days for the metrics that the site has had from the start, as most are.
func (db *DB) histories(ctx context.Context, stored Stored, site string) (map[string]history, error) {
	byMetric, open := map[string]history{}, slices.Clone(stored.revisions)
	for _, to := range []calendar.Day{stored.From.Plus(2), calendar.Last} {
		var ids []uint64
		for _, r := range open {
			ids = append(ids, r.ID)
		}
		var rows []struct {
			ID       uint64 `ch:"metric_id"`
			SiteFrom uint16 `ch:"site_from"`
			AnyFrom  uint16 `ch:"any_from"`
		}
		values := Values{"ids": ids, "site": site, "to": to.String()}
		if err := db.scan(ctx, &rows, "SELECT * FROM history_index(ids = @ids, site = @site, to = @to)", values); err != nil {
			return nil, err
		}
		for _, row := range rows {
			r := open[slices.Index(ids, row.ID)]
			byMetric[r.Metric] = byMetric[r.Metric].with(r, calendar.Day(row.SiteFrom), calendar.Day(row.AnyFrom))
		}
		open = slices.DeleteFunc(open, func(r revision) bool { return byMetric[r.Metric].siteFrom > 0 })
		if len(open) == 0 {
			break
		}
	}
	return byMetric, nil
}

// with adds a revision's first days, unless a newer one has taken them.
func (h history) with(r revision, siteFrom, anyFrom calendar.Day) history {
	h.hasDays = h.hasDays || !r.endsBefore(anyFrom)
	if siteFrom > 0 && !r.endsBefore(siteFrom) {
		h.siteFrom = min(cmp.Or(h.siteFrom, siteFrom), siteFrom)
	}
	return h
}

// keyName is the key's first path, as a definition has no field's name.
func keyName(m *metric.Definition) string {
	if len(m.Key.Paths) == 0 {
		return ""
	}
	return m.Key.Paths[0]
}

var busiestSites = &Question{
	Name: "busiest-sites", Summary: "The sites that have figures, the busiest first", Command: NoCommand,
	Days:   AnyDay,
	Params: []Param{{Name: "undated", Default: false}},
	SQL: `
		SELECT site, last_day FROM site_index(from = @from, to = @to, undated = @undated)
		ORDER BY metric_days DESC, rows DESC, site = '', site LIMIT 1000`,
	Columns: []Column{{"site", Text}, {"last_day", Date}},
	prepare: func(_ context.Context, a *asked) (err error) {
		a.span, err = a.Days.Span(0, calendar.Always)
		return blameDays(err)
	},
}

var size = &Question{
	Name: "size", Summary: "How many members or items a set or a list has, over all its keys", Command: NoCommand,
	Kinds: []string{"set", "list"}, Metric: "followers",
	SQL:     `SELECT count() AS value` + fromSetsOrLists,
	Columns: []Column{{"value", Integer}},
}

var lastRollup = &Question{
	Name: "last-rollup", Summary: "When a rollup last changed a figure", Command: NoCommand,
	SQL:     `SELECT maxOrNull(rolled_at) AS rolled_at FROM rollup_days`,
	Columns: []Column{{"rolled_at", Time}},
}

const fromLatestGaps = " FROM gaps ORDER BY noticed_at DESC, topic, partition, first_offset"

var gaps = &Question{
	Name: "gaps", Summary: "The latest runs of records that Kafka deleted before they were read", Command: NoCommand,
	Params: []Param{limit(50)},
	SQL:    "SELECT topic, partition, first_offset, records, metrics, noticed_at" + fromLatestGaps + " LIMIT @limit",
	Columns: []Column{
		{"topic", Text}, {"partition", Integer}, {"first_offset", Integer}, {"records", Integer},
		{"metrics", TextList}, {"noticed_at", Time},
	},
}

const letterIsOfMetric = "(@metric = '' OR has(d.metrics, @metric))"

var anyMetric = Param{Name: "metric", Default: ""}

var reasons = &Question{
	Name: "reasons", Summary: "Every reason of a dead letter, the one that was last given first", Command: NoCommand,
	Params: []Param{anyMetric},
	SQL: `
		SELECT ` + sortOfReason + ` AS reason, count() AS records, min(rejected_at) AS earliest, max(rejected_at) AS latest
		FROM dead_letters AS d WHERE ` + letterIsOfMetric + ` GROUP BY 1 ORDER BY latest DESC, records DESC, 1`,
	Columns: []Column{{"reason", Text}, {"records", Integer}, {"earliest", Time}, {"latest", Time}},
}

var examples = &Question{
	Name: "examples", Summary: "The newest dead letters of one row of reasons", Command: NoCommand,
	Params: []Param{argument("reason", ""), anyMetric, limit(5)},
	SQL: `
		SELECT rejected_at, record_time, topic, partition, offset, metrics, reason, payload_bytes,
			toBool(NOT isValidUTF8(d.payload)) AS in_hex, toBool(if(in_hex, payload_bytes, lengthUTF8(d.payload)) > 4000) AS cut,
			if(in_hex, hex(left(d.payload, 4000)), leftUTF8(d.payload, 4000)) AS payload
		FROM dead_letters AS d
		WHERE letter GLOBAL IN (
			SELECT letter FROM dead_letters AS d WHERE ` + sortOfReason + ` IN @reason AND ` + letterIsOfMetric + `
			` + newestFirst + ` LIMIT @limit)
		` + newestFirst,
	Columns: slices.Concat(letterColumns, []Column{
		{"record_time", Time}, {"metrics", TextList}, {"payload_bytes", Integer}, {"in_hex", Boolean}, {"cut", Boolean},
	}),
}
