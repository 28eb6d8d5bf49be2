package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/query"
)

// kafkaTimeout is short, as the page is to say at once that Kafka is down.
const kafkaTimeout = 5 * time.Second

// serveProgress gives each stored metric's tallies, its lag, and whether it is to be counted. A lag that is not known is null.
// The warnings say what keeps the figures from growing.
func (f *Figures) serveProgress(w http.ResponseWriter, r *http.Request) {
	read, err := readRequest([]query.Param{formatParam}, r.URL.RawQuery)
	if err != nil {
		writeError(w, err)
		return
	}
	var progress query.Progress
	tallies, err := f.questions.InTurn(r.Context(), func(ctx context.Context) (_ table.Table, err error) {
		progress, err = f.DB.Progress(ctx)
		return progress.Tallies, err
	})
	if err != nil {
		writeError(w, err)
		return
	}
	logs, troubles := f.lookAround(r.Context())
	page := &query.Page{Table: table.Table{Columns: append(tallies.Columns, "lag", "enabled")}, Warnings: troubles}
	retired := progress.Retired.Column("metric")
	for _, row := range tallies.Rows {
		metric := row[0].(string)
		var lag any
		if logs != nil {
			lag = progress.Lag(metric, f.Config.Kafka.Cluster, logs)
		}
		leftOut := f.Worker != nil && !slices.ContainsFunc(f.Config.Metrics, func(m config.Metric) bool { return m.Name == metric })
		page.Rows = append(page.Rows, append(row, lag, !slices.Contains(retired, row[0]) && !leftOut))
	}
	f.writePage(w, r, page, read.format)
}

// lookAround returns where Kafka's logs start and end, or nil, and what is wrong with Kafka or the worker.
func (f *Figures) lookAround(ctx context.Context) (logs map[ingest.Partition]ingest.Bounds, troubles []string) {
	if f.Kafka == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	logs, err := f.Kafka.Bounds(ctx)
	if err != nil {
		return nil, []string{"Kafka cannot be read, so new events may be missing: " + err.Error()}
	}
	if f.Worker != nil {
		if err := f.Worker.Ready(); err != nil {
			troubles = append(troubles, "This worker is not counting: "+err.Error())
		}
	}
	return logs, troubles
}
