package aggregators

import (
	"slices"
	"strconv"
	"testing"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

func byDeviceAndCountry() *metric.Definition {
	def := &metric.Definition{Kind: "zset", By: make([]metric.Dimension, 2), Combinations: 100_000, WindowCells: 10}
	def.By[0].Name, def.By[1].Name = "device", "country"
	return def
}

func viewFrom(combination int, country string) *Event {
	at := cell.Cell{Period: cell.NoPeriod, Combination: 1<<20 + uint64(combination)}
	return &Event{Key: []byte("k"), Amount: 1, Cell: &cell.Labelled{Cell: at, Values: [][]byte{nil, []byte(country)}}}
}

func TestAnOverflowNamesTheWidestDimension(t *testing.T) {
	w := NewWindows(byDeviceAndCountry(), 1000, nil)
	for i := range 50 {
		must(t, w.Add(viewFrom(i, strconv.Itoa(i))))
	}
	if got, want := w.Overflows(), []Overflow{{Limit: "limits.window_cells", Dimension: "country"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPartitionsShareTheirLabels(t *testing.T) {
	sent := new(SentLabels)
	for _, c := range []struct {
		name, country string
		revision      uint64
		sends         bool
	}{
		{"the first partition", "DE", 1, true},
		{"the second", "DE", 1, false},
		{"one that has it erased", cell.Erased, 1, true},
		{"another revision", "DE", 2, true},
	} {
		w := NewWindows(byDeviceAndCountry(), 1000, nil)
		w.ShareLabels(sent, c.revision)
		must(t, w.Add(viewFrom(0, c.country)))
		if sends := slices.ContainsFunc(w.Snapshot(), func(r Rows) bool { return r.Table == kind.Labels.Table }); sends != c.sends {
			t.Errorf("%s sends a label: %t", c.name, sends)
		}
	}
}
