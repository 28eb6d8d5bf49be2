package sinks

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/metric"
)

// This says what a new kind's folder still lacks.
func TestEachKindIsWhole(t *testing.T) {
	s := open(t, "clickhouse://127.0.0.1:1/unused")
	for _, k := range kind.All {
		w := aggregators.NewWindows(&metric.Definition{Kind: k.Name, Precision: 14}, 10, nil)
		must(t, w.Add(&metric.Event{Day: feb1, Member: []byte("1")}))
		for i, rows := range w.Snapshot() {
			table, err := tableOf(rows.Shape)
			must(t, err)
			if table.name != k.Series[i].Table || table.daily != k.Daily {
				t.Errorf("%s: shape %d belongs to %+v", k.Name, rows.Shape, table)
			}
			if len(table.encoders) == 0 {
				t.Errorf("no encoder.yaml has the table %s", table.name)
			}
			for column, encoder := range table.encoders {
				if encoders[encoder] == nil {
					t.Errorf("%s.%s: there is no encoder %q", table.name, column, encoder)
				}
			}
			for job, needed := range map[string]bool{"figures of": table.daily, "figure in": table.daily, "restore": table.restored} {
				if needed && !s.defines(own(job, table.name)) {
					t.Errorf("there is no template %q", own(job, table.name))
				}
			}
		}
	}
}

// A template that is defined again replaces the first in silence.
func TestNoTemplateIsDefinedTwice(t *testing.T) {
	definition, first := regexp.MustCompile(`\{\{define "(.*?)"`), map[string]string{}
	for _, file := range glob("sql/*.sql", "sql/*/*.sql", "kinds/*/*.sql") {
		for _, found := range definition.FindAllStringSubmatch(readFile(file), -1) {
			if other, twice := first[found[1]]; twice {
				t.Errorf("%q is in %s and in %s", found[1], other, file)
			}
			first[found[1]] = file
		}
	}
}

func TestMigrationsAreNumberedInOrder(t *testing.T) {
	for i, file := range migrations {
		if !strings.HasPrefix(path.Base(file), fmt.Sprintf("%03d_", i+1)) {
			t.Errorf("%s is migration %d", file, i+1)
		}
	}
}
