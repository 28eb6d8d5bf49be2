package aggregators

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/metric"
)

var metrics = []metric.Definition{{Kind: "zset"}, {Kind: "bitmap"}, {Kind: "hll", Precision: 14, AuditKeys: []string{"1"}}}

var edgeIDs = []string{
	"0", "00", "7", "007", "+7", "-7", "7 ", "7.0", "63", "64", "/", ":", "4294967295", "4294967296", "4294967303",
	"18446744073709551615", "18446744073709551616", "18446744073709551623", "99999999999999999999", "100000000000000000000",
	strings.Repeat("x", MaxKeyBytes), "sixteen-byte-ids",
	"7369787465656e2d627974652d696473", "73697874-6565-6e2d-6279-74652d696473", "73697874-6565-6E2D-6279-74652D696473", // those bytes
	"00000000-0000-0000-0000-000000000000",
}

type place struct {
	day       uint16
	site, key string
}

type fact struct {
	place
	shape  Shape
	member string
	code   uint32
}

// store merges rows as ClickHouse does.
type store struct {
	facts map[fact]int64 // a score, or 1 for a member or a code
	asOf  map[place]int64
}

func newStore() *store { return &store{map[fact]int64{}, map[place]int64{}} }

func (s *store) write(cut []Rows) {
	for _, rows := range cut {
		for row := range rows.All {
			at := place{row.Day, row.Site, row.Key}
			if rows.Shape == Scores && row.Position >= s.asOf[at] {
				s.facts[fact{place: at}], s.asOf[at] = row.Score, row.Position
			}
			for _, code := range row.Codes {
				s.facts[fact{at, Sketches, "", code}] = 1
			}
			for _, id := range row.UUIDs {
				s.facts[fact{at, Bitmaps, uuid.UUID(id).String(), 0}] = 1
			}
			for _, name := range row.Names {
				s.facts[fact{at, Bitmaps, name, 0}] = 1
			}
			for rest := row.Bits; rest != 0; rest &= rest - 1 {
				member := row.Member
				if member == "" {
					member = strconv.FormatUint(row.Word<<6|uint64(bits.TrailingZeros64(rest)), 10)
				}
				s.facts[fact{at, Bitmaps, member, 0}] = 1
			}
		}
	}
}

func (s *store) days() map[uint16]int {
	days := map[uint16]int{}
	for at := range s.asOf {
		days[at.day]++
	}
	return days
}

func (s *store) restore(w *Windows, day uint16) error {
	return w.Restore([]uint16{day}, func(each func(*Row)) error {
		for at, position := range s.asOf {
			if at.day == day {
				each(&Row{Day: day, Site: at.site, Key: at.key, Score: s.facts[fact{place: at}], Position: position})
				each(&Row{Day: day, Site: at.site, Key: at.key, Score: 99, Position: position - 1}) // not merged away yet
			}
		}
		return nil
	})
}

func randomEvents(random *rand.Rand, n int) []Event {
	events := make([]Event, n)
	for i := range events {
		member := strconv.Itoa(random.IntN(1 << random.IntN(34)))
		if random.IntN(8) == 0 {
			member = edgeIDs[random.IntN(len(edgeIDs))]
		}
		events[i] = Event{
			Position: int64(i), Day: uint16(random.IntN(3) - 1), Remove: random.IntN(2) == 0, Amount: random.Int64N(3),
			Site: []byte("1"[:random.IntN(2)]), Key: []byte(strings.TrimLeft(strconv.Itoa(random.IntN(12)), "0")), Member: []byte(member),
		}
		if random.IntN(10) == 0 {
			events[i].Key = append(bytes.Repeat([]byte("k"), longKey-1), events[i].Key...)
		}
	}
	return events
}

// plain counts the events with a map.
func plain(def *metric.Definition, events []Event) map[fact]int64 {
	facts := map[fact]int64{}
	for _, e := range events {
		for _, key := range slices.Compact([]string{"", string(e.Key)}) {
			at := place{e.Day, string(e.Site), key}
			switch {
			case def.Kind == "zset" && e.Remove:
				facts[fact{place: at}] -= e.Amount
			case def.Kind == "zset":
				facts[fact{place: at}] += e.Amount
			case def.Kind == "bitmap" || key == "" || slices.Contains(def.AuditKeys, key):
				facts[fact{at, Bitmaps, string(e.Member), 0}] = 1
			}
			if def.Kind == "hll" {
				register, rank := locate(e.Member, 14)
				for level := range uint32(rank) {
					facts[fact{at, Sketches, "", level<<14 | register}] = 1
				}
			}
		}
	}
	return facts
}

func TestWindowsAgainstPlainMaps(t *testing.T) {
	for _, def := range metrics {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 0))
			events, s := randomEvents(random, 400), newStore()
			w := NewWindows(&def, 1000, nil)
			var pending []Rows
			var next, cutAt, checkpoint int
			cut := func() {
				pending = append(pending, w.Snapshot()...)
				if w.ParkedSize() == 0 {
					cutAt = next
				}
			}
			ack := func() { s.write(pending); w.Ack(); pending, checkpoint = nil, cutAt }
			drop := func(oneIn int) {
				for _, spare := range w.Spares() {
					if random.IntN(oneIn) == 0 {
						spare.Drop()
					}
				}
			}
			for next < len(events) {
				switch op := random.IntN(100); {
				case op < 10:
					cut()
				case op < 20:
					ack()
				case op < 30:
					drop(2)
				case op < 32: // a crash, partway through a flush
					s.write(pending[:random.IntN(len(pending)+1)])
					w, pending, next, cutAt = NewWindows(&def, 1000, s.days()), nil, checkpoint, checkpoint
				default:
					e := &events[next]
					if w.Missing(e.Day) > 0 && random.IntN(8) == 0 {
						must(t, s.restore(w, e.Day))
					}
					must(t, w.Add(e))
					w.Size()
					next++
				}
			}
			for day := range w.Parked() {
				must(t, s.restore(w, day))
			}
			cut()
			ack()
			if want := plain(&def, events); !maps.Equal(s.facts, want) {
				t.Fatalf("%s, seed %d: the %d stored facts differ from the %d true ones", def.Kind, seed, len(s.facts), len(want))
			}
			drop(1)
			if w.Size() != 0 {
				t.Fatalf("%s, seed %d: %d bytes counted with no window", def.Kind, seed, w.Size())
			}
		}
	}
}

func TestSnapshotsAreReadWhileCounting(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 0)), 20_000)
	for _, def := range metrics {
		w, s := NewWindows(&def, 1000, nil), newStore()
		var writer sync.WaitGroup
		for chunk := range slices.Chunk(events, 4000) {
			for i := range chunk {
				must(t, w.Add(&chunk[i]))
			}
			writer.Wait()
			w.Ack()
			cut := w.Snapshot()
			writer.Go(func() {
				newStore().write(cut) // an insert that fails
				s.write(cut)
			})
		}
		writer.Wait()
		if !maps.Equal(s.facts, plain(&def, events)) {
			t.Errorf("%s: the stored facts differ from the true ones", def.Kind)
		}
	}
}

func TestKeyLimit(t *testing.T) {
	w, s := NewWindows(&metrics[0], 4, nil), newStore()
	for i, c := range []struct {
		site, key string
		taken     bool
	}{{"", "a", true}, {"", "b", true}, {"x", "a", false}, {"", "c", true}, {"", "d", false}, {"x", "", false}, {"", "a", true},
		{"", "", true}} {
		err := w.Add(&Event{Position: int64(i), Site: []byte(c.site), Key: []byte(c.key), Amount: 1})
		if c.taken != (err == nil) || err != nil && !strings.Contains(err.Error(), "limits.window_keys") {
			t.Errorf("%+v: %v", c, err)
		}
	}
	s.write(w.Snapshot())
	if len(s.facts) != 4 || s.facts[fact{}] != 5 {
		t.Errorf("stored %v, want 4 keys and a total of 5", s.facts)
	}
}

func TestRestore(t *testing.T) {
	w, s := NewWindows(&metrics[0], 9, map[uint16]int{0: 1}), newStore()
	failure := errors.New("down")
	if err := w.Restore([]uint16{0}, func(func(*Row)) error { return failure }); !errors.Is(err, failure) || w.Missing(0) != 1 {
		t.Fatalf("after %v, %d rows are missing", err, w.Missing(0))
	}
	must(t, w.Restore([]uint16{0}, func(each func(*Row)) error { each(&Row{Score: 5, Position: 9}); return nil }))
	must(t, w.Add(&Event{Position: 9, Amount: 1}))
	s.write(w.Snapshot())
	if s.facts[fact{}] != 5 {
		t.Errorf("a replayed event must resend the loaded row as it is; stored %v", s.facts)
	}
}

func TestSteadyAddAllocatesNothing(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 0)), 2000)
	events = slices.DeleteFunc(events, func(e Event) bool { return len(e.Key) > longKey })
	for _, def := range metrics {
		w := NewWindows(&def, 1000, nil)
		again := func() {
			for i := range events {
				events[i].Position += int64(len(events))
				must(t, w.Add(&events[i]))
			}
		}
		for range queueLength { // until every queue has been full
			again()
		}
		if n := testing.AllocsPerRun(3, again); n != 0 {
			t.Errorf("%s: %v allocations", def.Kind, n)
		}
	}
}

func TestAuditSample(t *testing.T) {
	// The middle range is four binomial deviations about 1000.
	for sample, want := range map[float64][2]int{0: {0, 0}, 0.0625: {878, 1122}, 1: {16000, 16000}} {
		a, n := newAudit(&metric.Definition{AuditSample: sample}), 0
		for i := range 16000 {
			if a.covers(fmt.Append(nil, "/page/", i)) {
				n++
			}
		}
		if n < want[0] || n > want[1] {
			t.Errorf("a sample of %v took %d keys", sample, n)
		}
	}
}

func TestDenseIDsAgainstAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	w, got, want := NewWindows(&metric.Definition{Kind: "bitmap"}, 0, nil), map[uint64]uint64{}, map[uint64]uint64{}
	for round := range 40 {
		for range 3000 {
			id := uint64(random.IntN(10_000 * (1 + round))) // the range keeps outgrowing the flat part
			if round > 30 && id%100 == 0 {
				id = math.MaxUint32 - id
			}
			want[id>>6] |= 1 << (id & 63)
			_ = w.Add(&Event{Member: strconv.AppendUint(nil, id, 10)})
		}
		for row := range w.Snapshot()[0].All {
			got[row.Word] |= row.Bits
		}
		w.Ack()
		if !maps.Equal(got, want) {
			t.Fatalf("round %d: the rows differ from the ids", round)
		}
	}
	if words := len(w.series[0].last.window.(*bitmapWindow).small[0].words); words < 300_000/64 || w.Size() > 1<<20 {
		t.Errorf("%d flat words, and %d bytes in all", words, w.Size())
	}
	_ = w.Add(&Event{Member: strconv.AppendInt(nil, int64(bits.TrailingZeros64(want[0])), 10)})
	for row := range w.Snapshot()[0].All {
		t.Errorf("a known id was written again: %+v", row)
	}
}

func TestASnapshotCountsUntilItIsStored(t *testing.T) {
	w, e := NewWindows(&metric.Definition{Kind: "list"}, 0, nil), &Event{Text: make([]byte, 1<<20)}
	_ = w.Add(e)
	w.Snapshot()
	_ = w.Add(e)
	during := w.Size() >> 20
	w.Ack()
	if during != 2 || w.Size()>>20 != 1 {
		t.Errorf("%d MiB during the flush, and %d after", during, w.Size()>>20)
	}
}

func TestLongTextIsWholeOrRefused(t *testing.T) {
	for _, def := range metrics {
		for size, fits := range map[int]bool{math.MaxUint16: true, math.MaxUint16 + 1: false, 200_000: false} {
			long, short := []byte(strings.Repeat("x", size)), []byte("a")
			for _, e := range []Event{{Site: long, Key: short, Member: short}, {Key: long, Member: short}, {Key: short, Member: long}} {
				w := NewWindows(&def, 10, nil)
				if err := w.Add(&e); (err == nil) != fits {
					t.Fatalf("%s, %d bytes: %v", def.Kind, size, err)
				}
				for _, rows := range w.Snapshot() {
					for row := range rows.All {
						if !fits || row.Site != string(e.Site) || row.Key != "" && row.Key != string(e.Key) ||
							row.Member != "" && row.Member != string(e.Member) {
							t.Fatalf("%s, %d bytes: a row has %d, %d and %d", def.Kind, size, len(row.Site), len(row.Key), len(row.Member))
						}
					}
				}
			}
		}
	}
	w := NewWindows(&metrics[0], 10, map[uint16]int{0: 1})
	err := w.Restore([]uint16{0}, func(each func(*Row)) error {
		each(&Row{Key: strings.Repeat("x", 70_000)})
		return nil
	})
	if err == nil {
		t.Error("a key of 70,000 bytes was restored")
	}
}
