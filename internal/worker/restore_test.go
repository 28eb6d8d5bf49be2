package worker

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

const (
	firstStoredDay = 19783
	smallLimit     = 64 << 20
)

// storedDays is a store in which each of some days has the same rows.
type storedDays struct {
	store
	days, rows, digits, reads, readsByKey int
}

func (s *storedDays) StoredDays(_ context.Context, streams []sinks.Stream) (map[sinks.Stream]map[uint16]int, error) {
	days := map[uint16]int{}
	for day := range s.days {
		days[uint16(firstStoredDay+day)] = s.rows
	}
	return map[sinks.Stream]map[uint16]int{streams[0]: days}, nil
}

func (s *storedDays) ReadTotals(_ context.Context, wanted sinks.Totals, each func(int32, kind.TotalRow)) error {
	if wanted.Keys != nil { // of which none is stored
		s.readsByKey++
		return nil
	}
	s.reads++
	for _, day := range wanted.Days[0] {
		for i := range s.rows {
			each(0, &kind.Total{Subject: kind.Subject{Day: day, Key: fmt.Sprintf("/old/%0*d", s.digits, i)}, Score: 1})
		}
	}
	return nil
}

// restarted opens a session that counts likes in one partition.
func restarted(t *testing.T, stored *storedDays, change ...func(*registry.Counted)) (*session, *counter) {
	w := newWorld(baseWith(t, nil), 1)
	w.store.pause = func() bool { return true }
	w.base.cfg.Memory.Limit = smallLimit
	w.plan.Metrics = slices.DeleteFunc(slices.Clone(w.plan.Metrics), func(m registry.Counted) bool { return m.Name != "likes" })
	for _, apply := range change {
		apply(&w.plan.Metrics[0])
	}
	w.starts, w.ends = w.starts[:1], w.ends[:1]
	writer := w.newWriter().Worker
	stored.store, writer.store = writer.store, stored
	s, err := w.open(writer)
	if err != nil {
		t.Fatal(err)
	}
	s.lanes[0].Fetch = new(ingest.Fetch)
	return s, s.counters[0]
}

func like(t *testing.T, c *counter, offset, day int) {
	value := fmt.Appendf(nil, `{"type":"like","ts":%d,"user":1,"item":"%d"}`, (firstStoredDay+day)*86400, offset)
	countAll(t, c, []ingest.Record{{Offset: int64(offset), Time: -1, Value: value}})
}

func countAll(t *testing.T, c *counter, records []ingest.Record) {
	for len(records) > 0 {
		var err error
		if records, err = c.count(t.Context(), c.lanes[0], records); err != nil {
			t.Fatal(err)
		}
	}
}

// flushIfFull does what a flush does to the windows.
func flushIfFull(s *session) {
	if s.budget.usage().full {
		s.takeSnapshot()
		s.counters[0].ack()
		s.makeRoom(true)
	}
}

func restoreAll(t *testing.T, s *session, c *counter) (peak int) {
	for done := false; !done; flushIfFull(s) {
		var err error
		if done, err = c.restoreSome(t.Context()); err != nil {
			t.Fatal(err)
		}
		peak = max(peak, s.budget.usage().windows)
	}
	return peak
}

func TestALargeDayIsReadOnceAndNeedNotFit(t *testing.T) {
	for name, c := range map[string]struct {
		stored           storedDays
		reads, mostBytes int
	}{
		"it fits":                 {storedDays{days: 1, rows: 200_000}, 1, smallLimit / 2},
		"it has too many rows":    {storedDays{days: 1, rows: 800_000}, 1, 3 * 800_000},
		"its keys prove too long": {storedDays{days: 1, rows: 200_000, digits: 240}, 2, 3 * 200_000},
	} {
		s, counter := restarted(t, &c.stored)
		peak := 0
		for offset := range 3 {
			like(t, counter, offset+1, 0)
			peak = max(peak, restoreAll(t, s, counter))
		}
		if c.stored.reads != c.reads || peak > c.mostBytes {
			t.Errorf("%s: %d reads, and %d bytes", name, c.stored.reads, peak)
		}
	}
}

func TestAnEarlierReaderAtItsLimitRestoresManyKeysAtOnce(t *testing.T) {
	stored := &storedDays{days: 1, rows: 1000}
	s, c := restarted(t, stored, func(m *registry.Counted) { m.Reader, m.WindowKeys = metric.Reader2, stored.rows })
	like(t, c, 1, 0)
	s.takeSnapshot()
	c.ack()
	s.withSpares(func(spares []spare) { s.shed(&spares[0]) })
	var records []ingest.Record
	for i := range stored.rows {
		value := fmt.Appendf(nil, `{"type":"like","ts":%d,"user":1,"item":"/old/%d"}`, firstStoredDay*86400, i)
		records = append(records, ingest.Record{Offset: int64(2 + i), Time: -1, Value: value})
	}
	countAll(t, c, records)
	if stored.readsByKey != 1 {
		t.Errorf("%d reads by key", stored.readsByKey)
	}
}

func TestParkedEventsBecomeKeysWithinTheLimit(t *testing.T) {
	s, c := restarted(t, &storedDays{days: 100, rows: 1})
	for offset := 1; s.budget.usage().parked < s.budget.mostParked(); offset++ {
		like(t, c, offset, offset%100)
	}
	if peak := restoreAll(t, s, c); peak > smallLimit*3/4 {
		t.Errorf("the windows took %d MiB", peak>>20)
	}
}

func TestOneDayParksOnlySoManyEvents(t *testing.T) {
	stored := &storedDays{days: 1, rows: 1}
	s, c := restarted(t, stored)
	for offset := range 100_000 {
		like(t, c, offset+1, 0)
	}
	if parked := s.budget.usage().parked; stored.reads != 1 || parked > 0 {
		t.Errorf("%d reads, and %d bytes parked", stored.reads, parked)
	}
}
