package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/base/table"
)

const cellSettings = `metrics:
  views: {by: [country, device], every: 1h}
  visitors: {by: [country, device], every: 1h}
`

var cellSettingsFile string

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
	const arguments = "site = '', from = '2024-01-01', to = '2024-12-31', by = %s, filter = %s"
	for figure, view := range map[string]string{"pv": "breakdown_scores(metric = 'views', ", "uv": "breakdown_uniques(metric = 'visitors', "} {
		for by, filter := range map[string]string{
			"['day', 'country', 'device']": "[]", "['day', 'time']": "[]", "['day', 'key', 'country']": "['key=/articles/1']",
		} {
			sql += fmt.Sprintf(" UNION ALL SELECT '%s', toDate(labels[1]), arrayStringConcat(arrayPopFront(labels), ' '), toInt64(value) FROM ", figure)
			sql += view + fmt.Sprintf(arguments, by, filter) + ")"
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
			args := append(strings.Fields("query "+command), "--format=csv", "--clickhouse.dsn="+s.DSN("default"))
			var took []time.Duration
			var said []byte
			for range *rounds {
				started := time.Now()
				var err error
				if said, err = exec.CommandContext(ctx, *program, args...).CombinedOutput(); err != nil {
					return fmt.Errorf("%s: %w: %s", command, err, lastLine(said))
				}
				took = append(took, time.Since(started))
			}
			slices.Sort(took)
			out.Rows = append(out.Rows, []any{command, seconds(took[len(took)/2]), strings.Count(string(said), "\n") - 1})
		}
		return nil
	})
	return out, err
}
