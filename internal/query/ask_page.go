package query

import (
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
		history, err := a.db.histories(ctx, site)
		if err != nil {
			return err
		}
		t := table.Table{Columns: []string{"metric", "kind", "first_day", "types", "key", "dimensions", "every", "scale", "audited",
			"timezone", "day_starts", "today", "now", "site_from", "stored_days"}}
		for _, r := range stored.revisions {
			rule := r.Rule()
			starts, _ := calendar.ParseStart(rule.Starts)
			t.Rows = append(t.Rows, []any{r.Metric, r.Kind, calendar.Day(r.From).String(), r.Types, keyName(r.Definition), r.dimensions(),
				r.Every, r.Scale, r.Kind == "hll" && r.AuditIDs != metric.NoIDs, rule.Zone(site), starts.Minutes(),
				rule.Day(stored.Now, site).String(), stored.Now.UnixMilli(),
				calendar.Day(history[r.Metric].SiteFrom).String(), history[r.Metric].Days})
		}
		return t.Copy(out)
	},
}

// history says how far back a metric's figures go.
type history struct {
	Metric   string `ch:"metric"`
	SiteFrom uint16 `ch:"site_from"` // the first day of one site, or 0 if it has none
	Days     uint64 `ch:"days"`      // of all sites
}

func (db *DB) histories(ctx context.Context, site string) (map[string]history, error) {
	var rows []history
	err := db.scan(ctx, &rows, "SELECT * FROM history_index(site = @site)", Values{"site": site})
	byMetric := map[string]history{}
	for _, row := range rows {
		byMetric[row.Metric] = row
	}
	return byMetric, err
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
