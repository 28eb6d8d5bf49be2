package web

import (
	"context"
	"net/http"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

// serveProgress gives each stored metric's tallies, its lag, and whether it is to be counted. A lag that is not known is null.
func (f *Figures) serveProgress(w http.ResponseWriter, r *http.Request) {
	f.serveTable(w, r, func(ctx context.Context) (table.Table, error) {
		report, err := f.questions.Health.Counting(ctx)
		if err != nil {
			return table.Table{}, err
		}
		t, err := f.questions.InTurn(ctx, f.DB.Tallies)
		t.Columns = append(t.Columns, "lag")
		for i, row := range t.Rows {
			metric := row[0].(string)
			var lag any
			if records, known := report.Lags[metric]; known {
				lag = records
			}
			if f.HasWorker && !f.Config.Counts(metric) {
				row[len(row)-1] = false
			}
			t.Rows[i] = append(row, lag)
		}
		return t, err
	})
}

// serveProblems takes no turn among the questions, so it tells of a ClickHouse that hangs while those wait.
func (f *Figures) serveProblems(w http.ResponseWriter, r *http.Request) {
	f.serveTable(w, r, func(ctx context.Context) (table.Table, error) {
		report, err := f.questions.Health.Review(ctx)
		t := table.Table{Columns: []string{"kind", "text", "brief", "fails", "metrics", "first_day", "last_day"}}
		for _, p := range report.Problems {
			days := p.Days
			if days == (calendar.Span{}) {
				days = calendar.Always
			}
			metrics := append([]string{}, p.Metrics...) // never null
			t.Rows = append(t.Rows, []any{p.Kind, p.Text, p.Brief, p.Fails, metrics, days.From.String(), days.To.String()})
		}
		return t, err
	})
}

func (f *Figures) serveTable(w http.ResponseWriter, r *http.Request, read func(context.Context) (table.Table, error)) {
	asked, err := readRequest([]query.Param{formatParam}, r.URL.RawQuery)
	if err != nil {
		writeError(w, err)
		return
	}
	t, err := read(r.Context())
	if err != nil {
		writeError(w, err)
		return
	}
	f.writePage(w, r, &query.Page{Table: t}, asked.format)
}
