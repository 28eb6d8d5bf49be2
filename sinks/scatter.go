package sinks

import (
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// These decide only where rows are stored, and never what they mean; see sql/daily.sql.
const (
	// rowsWorthAPart is about how many rows cost ClickHouse as much as making a part does.
	rowsWorthAPart = 1000
	// usualMonths is how many a flush has as a month ends.
	usualMonths = 2
)

type month struct {
	year  int
	month time.Month
}

func monthOf(day uint16) (m month) {
	m.year, m.month, _ = Date(day).Date()
	return m
}

// scatter takes out of a run the months that are not worth a part, if it has many. It returns their run, or nil.
// Its fullest month always stays, so that the day's own traffic does not follow a producer with a wrong clock.
func (r *run) scatter() *run {
	if !r.table.Daily() {
		return nil
	}
	rows := map[month]int{}
	for _, w := range r.windows {
		rows[monthOf(w.Day)] = 0
	}
	if len(rows) <= usualMonths {
		return nil
	}
	for _, w := range r.windows {
		m := monthOf(w.Day)
		rows[m] += w.countUpTo(rowsWorthAPart - rows[m])
	}
	fullest := monthOf(slices.MaxFunc(r.windows, func(a, b windowRows) int { return rows[monthOf(a.Day)] - rows[monthOf(b.Day)] }).Day)
	all, few := r.windows, &run{table: r.table, scattered: true}
	r.windows = nil
	for _, w := range all {
		if m := monthOf(w.Day); m == fullest || rows[m] >= rowsWorthAPart {
			r.windows = append(r.windows, w)
		} else {
			few.windows = append(few.windows, w)
		}
	}
	if len(few.windows) == 0 {
		return nil
	}
	return few
}

func (w windowRows) countUpTo(most int) (n int) {
	if most == 0 {
		return 0
	}
	for range w.Each {
		if n++; n == most {
			break
		}
	}
	return n
}

// columns are those of the run's inserts.
func (r *run) columns() []string {
	if r.scattered {
		return slices.Concat(r.table.Columns(), []string{"scattered"})
	}
	return r.table.Columns()
}

// mark fills the column scattered for a block's rows, if the run has it.
func (r *run) mark(batch driver.Batch, rows int) error {
	if !r.scattered {
		return nil
	}
	return batch.Column(len(r.table.Columns())).Append(slices.Repeat([]bool{true}, rows))
}
