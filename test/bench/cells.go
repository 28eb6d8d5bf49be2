package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/headcount/headcount/internal/table"
)

const cellSettings = `metrics:
  views: {by: [country, device], every: 1h}
  visitors: {by: [country, device], every: 1h}
`

// pageInCells is the page whose figures are compared for each country.
const pageInCells = "/articles/1"

// appendDimensions gives each user one of 50 countries and one of 3 devices. They are equally likely, which makes the most cells.
func appendDimensions(b []byte, user uint64) []byte {
	b = append(b, `"country":"`...)
	b = append(b, 'A'+byte(user%50/10), 'A'+byte(user%10))
	b = append(b, `","device":"`...)
	b = append(b, [...]string{"desktop", "mobile", "tablet"}[user%3]...)
	return append(b, `",`...)
}

// cellFigures are those of each combination and of each hour, and those of one page in each country.
func cellFigures() (sql string) {
	const query = ` UNION ALL SELECT '%s', toDate(labels[1]), arrayStringConcat(arrayPopFront(labels), ' '), toInt64(value)
		FROM breakdown_%s, site = '', from = '2024-01-01', to = '2024-12-31', by = %s, filter = %s)`
	for figure, view := range map[string]string{"pv": "scores(metric = 'views'", "uv": "uniques(metric = 'visitors'"} {
		for by, filter := range map[string]string{
			"['day', 'country', 'device']": "[]", "['day', 'time']": "[]",
			"['day', 'key', 'country']": "['key=" + pageInCells + "']",
		} {
			sql += fmt.Sprintf(query, figure, view, by, filter)
		}
	}
	return sql
}

func inCells(w workload) workload {
	w.cells = true
	return w
}

var breakdownCommands = []string{
	"breakdown --metric views --by country,device", "breakdown --metric visitors --by country,device",
	"breakdown --metric visitors --by day,device --filter country=AA", "breakdown --metric views --by time",
	"breakdown --metric visitors --by time --day 2024-03-30", "breakdown --metric visitors --by time",
	"breakdown --metric visitors --by country --filter key=/articles/1", "active --windows 1,7,30",
	"active --metric attendance --windows 1,7,30", "top --metric views", "top --metric views --filter country=AA", "top --metric visitors",
}

// breakdowns asks about 30 days of a million events each, with no rollup. The times include the program's start.
func breakdowns(ctx context.Context) (table.Table, error) {
	w := inCells(standard(integers))
	w.events, w.days = scaled(30_000_000), 30
	out := table.Table{Columns: []string{"question", "seconds", "rows"}}
	err := counted(ctx, w.source(), w.events, w.settings(), func(_ *topic, s *server) error {
		for _, command := range breakdownCommands {
			var times []string
			rows := 0
			for range *rounds {
				said, took, err := s.command(ctx, strings.Fields("query "+command+" --format=csv")...)
				if err != nil {
					return fmt.Errorf("%s: %w", command, err)
				}
				times, rows = append(times, took), strings.Count(said, "\n")
			}
			out.Rows = append(out.Rows, []any{command, strings.Join(times, " "), rows})
		}
		return nil
	})
	return out, err
}
