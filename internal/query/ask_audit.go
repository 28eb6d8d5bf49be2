package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/table"
)

const (
	anySite       = "{{if .given.site}}" + onTheSite + " AND {{end}}day BETWEEN @from AND @to"
	ofTheAudit    = "(metric = @metric, quick = @quick, unchanged = @unchanged) WHERE " + anySite
	accuracyRows  = "SELECT * FROM accuracy_index" + ofTheAudit
	auditedCounts = "SELECT site, day, key, exact, approx, error FROM error_index" + ofTheAudit
)

var quick = Param{Name: "quick", Default: false, Help: "take a day that has ended from its rollup, which may lack its late events"}

var errAlarm = errors.New("alarm")

var auditedColumns = []Column{{"site", Text}, dayColumn, {"key", Text}, {"exact", Integer}, {"approx", Integer}, {"error", Number}}

var errorByDay = &Question{
	Name: "error", Summary: "The HyperLogLog's error by day, beside theory; exits 1 on an alarm",
	Example: "error\nerror --alarms --day yesterday",
	Kinds:   []string{"hll"}, Metric: "visitors", Days: AnyDay, IDs: AuditedIDs,
	Params: []Param{
		{Name: "site", Default: "", Help: "site of the events (default: every site)", names: registry.Sites},
		{Name: "alarms", Default: false, Help: "list the counts that raised an alarm instead"},
		quick,
	},
	SQL: `{{if .alarms}}` + auditedCounts + ` AND alarm ORDER BY day, site, key{{else}}` + accuracyRows + ` ORDER BY day, site{{end}}`,
	Columns: slices.Concat(auditedColumns, []Column{
		{"audited", Integer}, {"rms_error", Number}, {"expected_rms", Number}, {"worst_error", Number},
		{"share_within_bound", Number}, {"expected_share", Number}, {"alarms", Integer},
	}),
	prepare: auditWhatIsLeft,
	answer:  answerAndRaiseAlarms,
}

var errorOfTotals = &Question{
	Name: "error-of-totals", Summary: "Each day's estimate for a whole site, beside its exact count", Command: NoCommand,
	Kinds: []string{"hll"}, Metric: "visitors", Days: AnyDay,
	Params:  []Param{quick},
	SQL:     auditedCounts + ` AND key = '' ORDER BY day, site`,
	Columns: auditedColumns,
	prepare: auditWhatIsLeft,
}

// auditWhatIsLeft turns quick off where rows were lost. Figures are read from the state, and a rollup must not vouch for them.
func auditWhatIsLeft(ctx context.Context, a *asked) error {
	if value[bool](a, "quick") && len(a.losses(ctx)) > 0 {
		a.values["quick"] = false
	}
	return findUnchangedDays(ctx, a)
}

func (a *asked) losses(ctx context.Context) []health.Problem {
	return slices.DeleteFunc(a.problems(ctx), func(p health.Problem) bool { return p.Kind != lossKind })
}

// accuracyOverSites is for Prometheus.
var accuracyOverSites = &Question{
	Name: "accuracy-over-sites", Kinds: []string{"hll"}, Params: []Param{quick},
	SQL: `
		SELECT day, toFloat64(sum(audited)) AS audited_counts,
			sqrt(sum(pow(rms, 2) * audited) / audited_counts) AS rms_error,
			sqrt(sum(pow(expected_rms, 2) * audited) / audited_counts) AS expected_rms_error,
			max(abs(worst)) AS worst_error,
			sum(share_within_bound * audited) / audited_counts AS within_bound_ratio,
			sum(expected_share * audited) / audited_counts AS expected_within_bound_ratio,
			toFloat64(sum(raised)) AS alarms
		FROM (
			SELECT day, audited, rms_error AS rms, expected_rms, worst_error AS worst, share_within_bound, expected_share, alarms AS raised
			FROM (` + accuracyRows + `)
		)
		GROUP BY day ORDER BY day`,
	Columns: []Column{dayColumn, {"audited_counts", Number}, {"rms_error", Number}, {"expected_rms_error", Number},
		{"worst_error", Number}, {"within_bound_ratio", Number}, {"expected_within_bound_ratio", Number}, {"alarms", Number}},
}

// secondLook is how long an alarm must last. A flush writes the sketches and the exact members one
// beside the other, so for a moment they can disagree.
const secondLook = 2 * time.Second

func answerAndRaiseAlarms(ctx context.Context, a *asked, out table.Output) error {
	listAlarms := value[bool](a, "alarms")
	a.values["alarms"] = false
	t, raised, err := countAlarms(ctx, a)
	if raised > 0 && retry.Sleep(ctx, secondLook) {
		t, raised, err = countAlarms(ctx, a)
	}
	if err == nil && listAlarms {
		a.values["alarms"] = true
		t, err = a.table(ctx)
	}
	if err != nil {
		return err
	}
	if a.ForPeople {
		showPercentages(t)
	}
	if err := t.Copy(out); err != nil {
		return err
	}
	if raised == 0 {
		return alarmOfLosses(ctx, a)
	}
	return fmt.Errorf("%w: %d counts are past four standard errors, or have lost a side; "+
		"`headcount query error --alarms` lists them", errAlarm, raised)
}

// alarmOfLosses is for what the audit cannot see, such as a count that has lost both its sides.
func alarmOfLosses(ctx context.Context, a *asked) error {
	for _, loss := range a.losses(ctx) {
		if loss.Fails {
			return fmt.Errorf("%w: %s", errAlarm, loss.Text)
		}
	}
	return nil
}

func countAlarms(ctx context.Context, a *asked) (accuracy table.Table, raised uint64, err error) {
	if accuracy, err = a.table(ctx); err != nil {
		return accuracy, 0, err
	}
	for _, alarms := range accuracy.Column("alarms") {
		raised += alarms.(uint64)
	}
	return accuracy, raised, nil
}

func showPercentages(t table.Table) {
	for _, row := range t.Rows {
		for i, cell := range row {
			if share, ok := cell.(float64); ok {
				row[i] = fmt.Sprintf("%.2f%%", 100*share)
			}
		}
	}
}
