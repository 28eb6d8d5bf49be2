package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/table"
)

// dayCommands are all that reads a day's members or sketches.
var dayCommands = []string{
	"query error", "query uv", "query uv-range", "query top --metric views", "query new-users", "query retention --active --after 1",
	"query attendance", "query calendar " + uuidOf(7), "query streaks", "query streaks " + uuidOf(7),
	"query full-attendance --count --workdays fri --holidays 2024-03-08,2024-03-15,2024-03-22,2024-03-29",
	"query full-attendance --workdays fri --holidays 2024-03-08,2024-03-15,2024-03-22,2024-03-29",
	"rollup",
}

var dayViews = []string{
	"uv_daily", "uv_error", "uv_accuracy", "attendance_daily", "attendance_month(site = '', month = '2024-03-01')",
	"member_algebra(metric = 'attendance', site = '', op = 'union', days = ['2024-03-01'], keys = [''])",
}

// questions asks about a day of five million UUID users, and gives ClickHouse 300 MB for each answer.
func questions(ctx context.Context) (table.Table, error) {
	const allowed = "?max_memory_usage=300000000"
	users, out := scaled(5_000_000), table.Table{Columns: []string{"question", "seconds", "last line"}}
	err := counted(ctx, everyone(uuids, users), 2*users, nil, func(_ *topic, s *server) error {
		for _, command := range dayCommands {
			args := append(strings.Fields(command), "--clickhouse.dsn="+s.DSN("default")+allowed)
			if args[0] == "query" {
				args = append(args, "--month=2024-03", "--format=csv")
			}
			started := time.Now()
			said, err := exec.CommandContext(ctx, *program, args...).CombinedOutput()
			if err != nil {
				return fmt.Errorf("%s: %w: %s", command, err, lastLine(said))
			}
			out.Rows = append(out.Rows, []any{fmt.Sprintf("%.50s", command), seconds(time.Since(started)), lastLine(said)})
		}
		for _, view := range dayViews {
			started := time.Now()
			t, err := s.Select(ctx, "SELECT count() FROM "+view+" WHERE NOT ignore(*) SETTINGS "+allowed[1:])
			if err != nil {
				return fmt.Errorf("%s: %w", view, err)
			}
			out.Rows = append(out.Rows, []any{fmt.Sprintf("%.50s", view), seconds(time.Since(started)), t.Rows[0][0]})
		}
		disk, err := s.number(ctx, "SELECT sum(bytes_on_disk) "+activeParts)
		fmt.Printf("Disk: %.1f bytes a user, who is a member of two metrics.\n", float64(disk)/float64(users))
		return err
	})
	return out, err
}

func lastLine(said []byte) string {
	text := strings.TrimSpace(string(said))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
