package aggregators

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

var metrics = []metric.Definition{{Kind: "zset"}, {Kind: "bitmap"}, {Kind: "hll", Precision: 14, AuditKeys: []string{"1"}},
	{Kind: "hll", Precision: 14, Estimator: metric.Redis}}

// longKey is the length past which a ranking holds a key by its hash.
const longKey = 256

var edgeIDs = []string{
	"0", "00", "7", "007", "+7", "-7", "7 ", "7.0", "63", "64", "/", ":", "4294967295", "4294967296", "4294967303",
	"18446744073709551615", "18446744073709551616", "18446744073709551623", "99999999999999999999", "100000000000000000000",
	strings.Repeat("x", metric.MaxKeyBytes), "sixteen-byte-ids",
	"7369787465656e2d627974652d696473", "73697874-6565-6e2d-6279-74652d696473", "73697874-6565-6E2D-6279-74652D696473", // those bytes
	"00000000-0000-0000-0000-000000000000",
}

type place struct {
	day       uint16
	site, key string
}

type fact struct {
	place
	member   string
	sketched bool
	code     uint32
}

// store merges rows as ClickHouse does.
type store struct {
	facts map[fact]int64 // a score, or 1 for a member or a code
	asOf  map[place]int64
}

func newStore() *store { return &store{map[fact]int64{}, map[place]int64{}} }

func (s *store) write(snapshot []Rows) {
	for _, rows := range snapshot {
		for row := range rows.Each {
			at := place{row.About().Day, row.About().Site, row.About().Key}
			switch row := row.(type) {
			case *Row:
				if row.Position >= s.asOf[at] {
					s.facts[fact{place: at}], s.asOf[at] = row.Score, row.Position
				}
			case *hll.Row:
				for _, code := range row.Codes {
					s.facts[fact{place: at, sketched: true, code: code}] = 1
				}
			case kind.Members:
				row.EachMember(nil, func(id []byte) { s.facts[fact{place: at, member: string(id)}] = 1 })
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

func (s *store) totals() (rows []Row) {
	for at, position := range s.asOf {
		about := kind.Subject{Day: at.day, Site: at.site, Key: at.key}
		rows = append(rows, Row{Subject: about, Score: s.facts[fact{place: at}], Position: position})
		rows = append(rows, Row{Subject: about, Score: 99, Position: position - 1}) // not merged away yet
	}
	return rows
}

func restore(w *Windows, day uint16, rows ...Row) error {
	r := w.BeginRestore(Whole, []uint16{day})
	for _, row := range rows {
		r.Add(Scores, &row)
	}
	return r.Finish()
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
		if len(events[i].Key) > 0 && random.IntN(5) == 0 {
			events[i].MoreKeys = [][]byte{[]byte("tag"), []byte("another")}[:1+random.IntN(2)]
		}
	}
	return events
}

// plain counts the events with a map.
func plain(def *metric.Definition, events []Event) map[fact]int64 {
	facts := map[fact]int64{}
	for _, e := range events {
		for _, text := range slices.CompactFunc(slices.AppendSeq([][]byte{nil}, e.Keys), bytes.Equal) {
			key := string(text)
			at := place{e.Day, string(e.Site), key}
			switch {
			case def.Kind == "zset" && e.Remove:
				facts[fact{place: at}] -= e.Amount
			case def.Kind == "zset":
				facts[fact{place: at}] += e.Amount
			case def.Kind == "bitmap" || key == "" || slices.Contains(def.AuditKeys, key):
				facts[fact{place: at, member: string(e.Member)}] = 1
			}
			if def.Kind == "hll" {
				for _, code := range storedCodes(def, e.Member) {
					facts[fact{place: at, sketched: true, code: code}] = 1
				}
			}
		}
	}
	return facts
}

func storedCodes(def *metric.Definition, member []byte) (codes []uint32) {
	register, rank := hll.Split(hll.Code(member, 14), 14)
	if def.Estimator != metric.Redis {
		return []uint32{1<<24 | uint32(rank-1)<<14 | register}
	}
	for level := range uint32(rank) {
		codes = append(codes, level<<14|register)
	}
	return codes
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
						must(t, restore(w, e.Day, s.totals()...))
					}
					must(t, w.Add(e))
					w.Size()
					next++
				}
			}
			for day := range w.Parked() {
				must(t, restore(w, day, s.totals()...))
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

func TestKeysPastTheLimitCountUnderOther(t *testing.T) {
	w, s := NewWindows(&metrics[0], 2, nil), newStore()
	for i, text := range []string{"/(other)", "/a", "/b c", "/c d", "x/a", "/a", "/", "/(other) e"} {
		site, keys, _ := strings.Cut(text, "/")
		e := Event{Position: int64(i), Index: 2, Site: []byte(site), Amount: 1}
		e.SetKeys(bytes.Fields([]byte(keys)))
		must(t, w.Add(&e))
	}
	if got := w.Overflows(); !slices.Equal(got, []Overflow{{Limit: KeyLimit}}) {
		t.Errorf("overflows: %v", got)
	}
	s.write(w.Snapshot())
	got := map[string]int64{}
	for f, score := range s.facts {
		got[f.site+"/"+f.key] = score
	}
	if want := map[string]int64{"/": 7, "/a": 2, "/b": 1, "/(other)": 4, "x/": 1, "x/(other)": 1}; !maps.Equal(got, want) {
		t.Errorf("stored %v, want %v", got, want)
	}
}

func TestAnEarlierReaderRefusesKeysPastTheLimit(t *testing.T) {
	def := &metric.Definition{Kind: "zset"}
	def.Reader = metric.Reader2
	w, s := NewWindows(def, 4, nil), newStore()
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
	w.BeginRestore(Whole, []uint16{0}).Add(Scores, &Row{Score: 7, Position: 9})
	if w.Missing(0) != 1 {
		t.Fatalf("after a restore that was never finished, %d rows are missing", w.Missing(0))
	}
	must(t, restore(w, 0, Row{Score: 5, Position: 9}))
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
		for range dict.QueueLength { // until every queue has been full
			again()
		}
		if n := testing.AllocsPerRun(3, again); n != 0 {
			t.Errorf("%s: %v allocations", def.Kind, n)
		}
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
				s := newStore()
				s.write(w.Snapshot())
				for f := range s.facts {
					if !fits || f.site != string(e.Site) || f.key != "" && f.key != string(e.Key) ||
						f.member != "" && f.member != string(e.Member) {
						t.Fatalf("%s, %d bytes: a row has %d, %d and %d", def.Kind, size, len(f.site), len(f.key), len(f.member))
					}
				}
			}
		}
	}
	w := NewWindows(&metrics[0], 10, map[uint16]int{0: 1})
	if restore(w, 0, Row{Subject: kind.Subject{Key: strings.Repeat("x", 70_000)}}) == nil {
		t.Error("a key of 70,000 bytes was restored")
	}
}

func TestLongKeysAreNotHeldPastAFlush(t *testing.T) {
	w := NewWindows(&metrics[0], 10_000, nil)
	for i := range 1000 {
		must(t, w.Add(&Event{Position: int64(i), Key: fmt.Append([]byte(strings.Repeat("x", 8000)), i), Amount: 1}))
	}
	before := w.Size()
	w.Snapshot()
	w.Ack()
	if before < 8_000_000 || w.Size() > 200_000 {
		t.Errorf("%d bytes before the flush, and %d after", before, w.Size())
	}
}
