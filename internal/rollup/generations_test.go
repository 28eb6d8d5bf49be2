package rollup_test

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

const attendance = "SELECT users FROM rollup_attendance WHERE place = '' ORDER BY day"

// beginDeletion is for the attendance of one day.
func beginDeletion(s *inprocess.Site, day uint16) *rollup.Deletion {
	d := new(rollup.Deletion)
	s.Must(d.Extend(s.T.Context(), s.DB, []uint64{s.Stream("attendance").Metric}, []uint16{day}))
	return d
}

// loseAnn takes one of the two members of a day in February.
func loseAnn(s *inprocess.Site, day int) {
	s.Lose("packs", fmt.Sprintf("metric_id = %d AND day = '2024-02-0%d'", s.Stream("attendance").Metric, day))
}

func TestADeletionConcernsOnlyItsDays(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.FillDays(4)
	s.RunJob(everyDay)

	// A rival's end lets a rollup in while the first is still deleting.
	slow, rival := beginDeletion(s, feb1), beginDeletion(s, feb1+1)
	loseAnn(s, 2)
	s.Must(rival.End(t.Context(), s.DB))
	rolls(s, everyDay, "2024-02-01", "2024-02-02")
	loseAnn(s, 1)
	s.Must(slow.End(t.Context(), s.DB))
	rolls(s, everyDay, "2024-02-01")

	// One that was cut short is ended by the next. A loss on another day stays one.
	beginDeletion(s, feb1+2)
	loseAnn(s, 3)
	loseAnn(s, 4)
	s.Must(new(rollup.Deletion).End(t.Context(), s.DB))
	rolls(s, everyDay, "2024-02-03")
	s.Expect(attendance, "[[1] [1] [1] [2]]")
	s.Expect("SELECT metric, toDayOfMonth(day) FROM losses", "[[attendance 4]]")
}

func TestADeletionThatOutlivesItsProcessIsRolledUp(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.FillDays(2)
	s.RunJob(everyDay)
	endAny := func() {
		seen, err := registry.Read(t.Context(), s.DB)
		s.Must(err)
		if sweep := new(rollup.Deletion); sweep.MustEnd(seen) {
			s.Must(sweep.End(t.Context(), s.DB))
		}
	}
	beginDeletion(s, feb1)
	endAny()
	rolls(s, everyDay, "2024-02-01")
	loseAnn(s, 1)
	endAny()
	rolls(s, everyDay, "2024-02-01")
	s.Expect(attendance, "[[1] [2]]")
	s.Expect("SELECT count() FROM losses", "[[0]]")
}

func TestADeletionInventsNoDay(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.FillDays(1)
	s.Must(beginDeletion(s, feb1+5).End(t.Context(), s.DB))
	s.RunJob(everyDay)
	s.Expect("SELECT DISTINCT toString(day) FROM rollup_days", "[[2024-02-01]]")
}

func TestADeletionOfAnEarlierReleaseConcernsEveryDay(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.FillDays(2)
	s.RunJob(everyDay)
	loseAnn(s, 1)
	s.Must(registry.Write(t.Context(), s.DB, registry.NewEntry(registry.Bookkeeping, "generation", 2, "")))
	rolls(s, everyDay, "2024-02-01", "2024-02-02")
	s.Expect(attendance, "[[1] [2]]")
}

func TestARollupReadsNoRowOfAnUnchangedMonth(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	insert := func(day, word string, scattered bool, rows int) {
		s.Exec(fmt.Sprintf("INSERT INTO bitmaps (metric_id, day, word, bits, scattered) SELECT %d, %s, %s, 1, %t FROM numbers(%d)",
			s.Stream("attendance").Metric, day, word, scattered, rows))
	}
	insert("toDate('2024-01-30') + number % 2", "number", false, 100_000)
	insert("toDate('2024-01-31') + number", "100000", true, 2)
	s.RunJob(everyDay)

	frugal := inprocess.On(t, s.DSN+"?max_rows_to_read=20000")
	s.Lose("bitmaps", "word = 999999") // which renames every part
	insert("'2024-02-01'", "0", false, 1)
	rolls(frugal, everyDay, "2024-02-01")

	insert("'2024-01-30'", "100001", true, 1)
	rolls(s, everyDay, "2024-01-30")
	s.Exec("DELETE FROM bitmaps WHERE word = 1")
	s.RunJob(everyDay)
	s.Expect("SELECT toString(day) FROM losses", "[[2024-01-31]]")
}
