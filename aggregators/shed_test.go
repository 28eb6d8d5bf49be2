package aggregators

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/kinds/histogram"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// version is a running total as of one position.
type version struct {
	rowID
	position int64
}

// totalsOf returns the sum of each version in a snapshot.
func totalsOf(snapshot []Rows) map[version]int64 {
	totals := map[version]int64{}
	for _, rows := range snapshot {
		for row := range rows.Each {
			if total, is := row.(kind.TotalRow); is {
				totals[version{rowID{*row.About(), total.Piece(), rows.Table}, total.Running().Position}] = total.Running().Score
			}
		}
	}
	return totals
}

func randomRecords(random *rand.Rand, def *metric.Definition) [][]Event {
	n, keys := random.IntN, []string{cell.Other, strings.Repeat("k", longKey+1)}
	for key := range 14 {
		keys = append(keys, fmt.Sprint(key))
	}
	records := make([][]Event, 50)
	for position := range records {
		events := 1 + n(3)/2*n(3)
		for index := range events {
			e := Event{Position: int64(position), Index: uint16(index + min(events-1, 1)), Site: []byte("s"[:n(4)/3]),
				Amount: 1, Measure: float64(n(2))}
			var own [][]byte
			for _, i := range random.Perm(len(keys))[:[]int{0, 1, 1, 1, 1, 3}[n(6)]] {
				own = append(own, []byte(keys[i]))
			}
			e.SetKeys(own)
			if def.HasCells() {
				value := byte(n(4))
				e.Cell = &cell.Labelled{Cell: cell.Cell{Period: int32(n(2)), Combination: 1<<20 + uint64(value)}, Values: [][]byte{{value}}}
			}
			records[position] = append(records[position], e)
		}
	}
	return records
}

// shedder counts one day, against a store that has its own rows and at times those of a rival.
type shedder struct {
	*Windows
	t      *testing.T
	random *rand.Rand
	own    map[version]int64
	rivals map[version]int64
	ways   map[Way]int
}

func (s *shedder) restore() {
	way, _ := s.WayFor(0)
	if way == Whole && s.random.IntN(2) == 0 {
		way = Census
	}
	s.ways[way]++
	r := s.BeginRestore(way, []uint16{0})
	defer r.Close()
	stored := slices.AppendSeq(slices.Collect(maps.Keys(s.own)), maps.Keys(s.rivals))
	slices.SortFunc(stored, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.table.Name, b.table.Name), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Key, b.Key),
			cmp.Compare(a.Cell.Period, b.Cell.Period), cmp.Compare(a.Cell.Combination, b.Cell.Combination), cmp.Compare(a.piece, b.piece))
	})
	failAt := s.random.IntN(1 + 8*len(stored))
	for i, v := range stored {
		if i == failAt {
			return
		}
		if way == ByKey && !slices.Contains(r.Keys, Key{Site: v.Site, Key: v.Key}) {
			continue
		}
		row, _ := v.table.NewTotal()
		*row.Running() = kind.Total{Subject: v.Subject, Score: max(s.own[v], s.rivals[v]), Position: v.position}
		if h, is := row.(*histogram.Row); is {
			h.Interval = v.piece
		}
		r.Add(v.table, row)
	}
	must(s.t, r.Finish())
}

func (s *shedder) count(record []Event) (refused []bool) {
	events := 0
	for _, e := range record {
		events += 1 + len(e.MoreKeys)
	}
	for mustRestore := true; mustRestore; {
		mustRestore = false
		for i := range record {
			mustRestore = s.Expect(&record[i], events) || mustRestore
		}
		if mustRestore {
			s.restore()
		}
	}
	for i := range record {
		refused = append(refused, s.Add(&record[i]) != nil)
	}
	return refused
}

func (s *shedder) flush() {
	maps.Copy(s.own, totalsOf(s.Snapshot()))
	s.Ack()
}

// Whatever a day sheds, and whichever rows of a rival it sees and then loses, it writes only what a day that holds everything does.
func TestSheddingChangesNoOutcome(t *testing.T) {
	ways := map[Way]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		def := &metric.Definition{Kind: []string{"zset", "histogram"}[seed%2]}
		def.Reader = []metric.ReaderVersion{metric.Reader2, metric.Reader3}[seed/2%2]
		if seed%3 == 0 {
			def.By, def.Every, def.Combinations, def.WindowCells = make([]metric.Dimension, 1), 60, 3, 5+random.IntN(70)
		}
		limit, records := 3+random.IntN(45), randomRecords(random, def)
		whole := &shedder{Windows: NewWindows(def, limit, nil), own: map[version]int64{}}
		var refusals [][]bool
		for _, record := range records {
			refusals = append(refusals, whole.count(record))
			whole.flush()
		}

		s := &shedder{Windows: NewWindows(def, limit, nil), t: t, random: random, own: map[version]int64{}, ways: ways}
		s.Blur = []uint64{0, math.MaxUint64 >> 3, math.MaxUint64}[random.IntN(3)]
		for position, record := range records {
			if got := s.count(record); !slices.Equal(got, refusals[position]) {
				t.Fatalf("seed %d, record %d: refused %v, want %v", seed, position, got, refusals[position])
			}
			switch roll := random.IntN(20); {
			case roll < 6 && len(s.Parked()) > 0:
				s.restore()
			case roll < 8 && seed%5 < 3:
				s.rivals = maps.Clone(whole.own)
				end := int64(position + random.IntN(10))
				maps.DeleteFunc(s.rivals, func(v version, _ int64) bool { return v.position > end || v.table.HasCells() && roll == 6 })
			case roll < 10:
				s.rivals = nil
			case roll < 16:
				s.flush()
				for _, spare := range s.Spares() {
					if roll < 15 {
						spare.Shed()
					} else {
						spare.Drop()
					}
				}
			}
		}
		for len(s.Parked()) > 0 {
			s.restore()
		}
		s.flush()
		for v, score := range s.own {
			if want, written := whole.own[v]; !written || score != want {
				t.Fatalf("seed %d: wrote %d for %+v, want %d", seed, score, v, want)
			}
		}
		if got, want := latestOf(s.own), latestOf(whole.own); !maps.Equal(got, want) {
			t.Fatalf("seed %d: the %d stored rows differ from the %d true ones", seed, len(got), len(want))
		}
	}
	if min(ways[Whole], ways[ByKey], ways[Census]) < 150 {
		t.Errorf("too few restores of some way: %v", ways)
	}
}

func latestOf(totals map[version]int64) map[rowID]int64 {
	latest := map[rowID]int64{}
	for v := range totals {
		latest[v.rowID] = max(latest[v.rowID], v.position)
	}
	return latest
}

func TestAFilterIsSmallAndSeldomErrs(t *testing.T) {
	const keys = 500_000
	f, wrong := filter{first: keys / 10, most: keys}, 0
	hash := func(i int) uint64 { return fingerprintOfKey("", fmt.Sprint("/page/", i)).hash }
	for i := range keys {
		f.add(hash(i))
	}
	for i := range keys {
		if !f.has(hash(i)) {
			t.Fatalf("key %d is lost", i)
		}
		if f.has(hash(keys + i)) {
			wrong++
		}
	}
	t.Logf("%d errors in %d, with %d layers", wrong, keys, len(f.layers))
	if wrong > keys/1000 || f.size() > 3*keys {
		t.Errorf("it takes %d bytes, and errs %d times", f.size(), wrong)
	}
}
