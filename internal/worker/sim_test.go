package worker

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/test/testrig"
)

var (
	schedules = flag.Uint64("schedules", 3000, "how many schedules to simulate")
	onlySeed  = flag.Uint64("seed", 0, "replay this schedule alone")
)

// firstDay is before the year 2000, in which the simulation's clock starts.
const firstDay = 10_800

// The simulation runs the worker's own open, count, flush and evict, and retention's own steps, as coroutines,
// which give way at every call to the store.
// One seeded source picks who goes next and what fails, so a seed replays.
func TestSimulation(t *testing.T) {
	first, last := uint64(1), *schedules
	if testrig.Race {
		last /= 20 // its coroutines never run at once, so the detector has little to find
	}
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	base := simBase(t)
	synctest.Test(t, func(t *testing.T) { // so that backoff takes no time
		var sealed, jointRestores, live, failed, lateErased, returned, overflowed uint64
		var copied, holed, byKey, counted, others uint64
		for seed := first; seed <= last; seed++ {
			w, err := simulate(base, seed)
			if err != nil {
				t.Fatalf("%v\nreplay: go test ./internal/worker -run TestSimulation -seed %d", err, seed)
			}
			if w.store.retention().Sealed > 0 {
				sealed++
			}
			jointRestores += uint64(min(w.store.jointRestores, 1))
			if slices.ContainsFunc(w.written, func(f fact) bool { return f.key.cell.Combination == cell.KeyCells.Reserved(f.key.day) }) {
				overflowed++
			}
			byKey, counted = byKey+uint64(min(w.store.restoresByKey, 1)), counted+uint64(min(w.store.censuses, 1))
			if slices.ContainsFunc(w.written, func(f fact) bool { return f.key.key == cell.Other }) {
				others++
			}
			lateErased += uint64(min(w.lateErased, 1))
			if w.wroteTo("copy_marks") {
				copied++
			}
			if w.wroteTo("gaps") && !w.updating {
				holed++
			}
			returned += uint64(min(w.returnedTotals(), 1))
			if w.store.has("failure") {
				failed++
			} else if w.store.has("live") {
				live++
			}
		}
		t.Logf("%d schedules sealed a day, %d restored several partitions at once, and %d had too many cells",
			sealed, jointRestores, overflowed)
		t.Logf("%d updates went live and %d failed; in %d schedules an id was stored after its erasure", live, failed, lateErased)
		t.Logf("%d had corrected copies, and %d had holes", copied, holed)
		t.Logf("in %d schedules an erased key's total began again", returned)
		t.Logf("%d restored shed keys, %d took a census, and %d had too many keys", byKey, counted, others)
		common := min(byKey, counted, others, sealed, jointRestores, live, returned, overflowed, copied, holed)
		rare := min(failed, lateErased)
		if common < (last-first)/20 || rare < (last-first)/200 {
			t.Error("that is too few to test them")
		}
	})
}

func TestASeedReplays(t *testing.T) {
	base := simBase(t)
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(20) {
			first, _ := simulate(base, seed)
			again, _ := simulate(base, seed)
			if len(first.written) == 0 || !reflect.DeepEqual(first.written, again.written) {
				t.Fatalf("seed %d wrote %d rows, and then %d others", seed, len(first.written), len(again.written))
			}
		}
	})
}

func simBase(t testing.TB) *Worker {
	return baseWith(t, map[string]any{
		"metrics.views.by": "shade", "metrics.views.every": "1h", "metrics.visitors.by": "shade", "metrics.attendance.every": "1h",
		"metrics.waits": map[string]any{"kind": "histogram", "types": "page_view", "key": "page", "amount": "ms", "by": "shade"},
	})
}

func baseWith(t testing.TB, settings map[string]any) *Worker {
	cfg, err := config.Load("", settings)
	if err != nil {
		t.Fatal(err)
	}
	log := warn.New(slog.New(slog.DiscardHandler))
	return &Worker{Monitor: newMonitor(log), cfg: cfg, log: log, join: 6}
}

type simEvent struct {
	metric, key string
	moreKeys    []string
	day         uint16
	amount      int64
	other       bool // a like under the update alone
	value       []byte
	headers     []resend.Field
	compacted   bool // so it is a hole
}

type world struct {
	base              *Worker
	random            *rand.Rand
	store             *simStore
	logs              [][]simEvent
	starts            []int64 // each log's first retained offset
	ends              []int64 // how much of each log has been produced
	plan              *plan.Plan
	writers           []*writer
	rollups           []*writer // none in most worlds
	advancers         []*writer
	promises          promises
	losing            bool // the database gets emptied and restored, so Kafka must keep everything
	updating, erasing bool // at some moment
	update            *simUpdate
	erased            *erasure.Set
	lateErased        int // flushes that stored an id after its erasure
	running           *writer
	backup            facts
	written           []fact
	wrong             error
}

// writer is a process. All of them read every partition, as rival groups and zombies do.
type writer struct {
	*Worker
	session     *session
	tasks       []task
	flushes     int // that wrote a checkpoint, since the last backup
	wroteErased *fact
}

type task struct {
	resume func() (struct{}, bool)
	stop   func()
}

func newWorld(base *Worker, seed uint64) *world {
	cfg := *base.cfg
	w := &world{base: &Worker{Monitor: base.Monitor, cfg: &cfg, log: base.log, join: base.join}, random: rand.New(rand.NewPCG(seed, 0))}
	if seed%5 == 0 {
		cfg.Limits.WindowKeys = 2 + int(seed/5%3) // of three keys, or five with arrays
	}
	// Neither comes beside retention, a loss or a limit on keys, whose outcomes they would change.
	if seed%3 != 0 && seed%4 != 0 && seed%5 != 0 {
		w.updating, w.erasing = seed%7 < 5, seed%7 > 1
	}
	w.store = &simStore{random: w.random, wrote: w.checkRow}
	topic := ingest.Topic{Name: "events", Partitions: 1 + w.random.IntN(3)}
	w.plan = &plan.Plan{Topics: []ingest.Topic{topic},
		Sources: map[string]*sources.Source{"events": {Topic: topic}}}
	for i, m := range cfg.Metrics {
		if seed%11 < 6 { // with fewer inserts, a schedule gets further
			m.By, m.Every, m.WindowCells = nil, 0, 0
			m.Types = slices.DeleteFunc(slices.Clone(m.Types), func(string) bool { return m.Name == "waits" })
		}
		m.WindowKeys = cfg.Limits.WindowKeys
		if seed%25 < 6 && seed%5 == 0 && seed%13 >= 5 && seed%17 >= 6 {
			m.Reader = metric.Reader2 // whose limit rejects
		}
		if seed%13 < 4 {
			m.Estimator = metric.Redis
		}
		if seed%2 == 0 && m.WindowCells > 0 && !w.erasing { // only running totals agree on what is past a limit
			m.Combinations, m.WindowCells = 2, 3
		}
		w.plan.Metrics = append(w.plan.Metrics, registry.Counted{Definition: m, ID: uint64(i), Days: calendar.Always})
	}
	for range topic.Partitions {
		log := make([]simEvent, 20+w.random.IntN(30))
		for i := range log {
			log[i] = w.event()
		}
		w.logs, w.starts, w.ends = append(w.logs, log), append(w.starts, 0), append(w.ends, int64(len(log)))
	}
	if seed%17 < 6 {
		w.addArrays()
	}
	if seed%13 < 5 {
		w.untidy()
	} else if seed%13 < 9 && !w.updating && !w.erasing && seed%5 != 0 { // those and a limit on keys would change what is right
		w.addCopies()
		w.compact()
	}
	if w.erasing {
		w.planErasures(seed)
	}
	return w
}

func (w *world) event() simEvent {
	n := w.random.IntN
	e := simEvent{key: string(rune('a' + n(3))), day: uint16(firstDay + n(3))}
	name := []string{"like", "like", "unlike", "unlike", "page_view", "page_view", "check_in", "other", ""}[n(9)]
	switch name {
	case "like":
		e.metric, e.amount = "likes", 1
	case "unlike":
		e.metric, e.amount = "likes", -1
	case "page_view":
		e.metric, e.amount = "views", 1
	case "other":
		e.other, e.amount = true, 1
	}
	user := fmt.Sprintf([]string{"%d", "user %d", "00000000-0000-0000-0000-10000000000%d"}[n(3)], n(4))
	e.value = fmt.Appendf(nil, `{"type":%q,"ts":%d,"user":%q,"item":%[4]q,"page":%[4]q,"shade":"%c","ms":%s}`,
		name, int(e.day)*86400+n(2)*3600, user, e.key, 'a'+n(3), []string{"0", "-2", "100.1", "100.2"}[n(4)])
	return e
}

// addArrays gives some page views further pages.
func (w *world) addArrays() {
	for _, log := range w.logs {
		for i := range log {
			if e := &log[i]; e.metric == "views" && w.random.IntN(2) == 0 {
				e.moreKeys = []string{"x", "y"}[:1+w.random.IntN(2)]
				pages := fmt.Sprintf(`"page":["%s",%q]`, strings.Join(e.moreKeys, `","`), e.key)
				e.value = bytes.Replace(e.value, fmt.Appendf(nil, `"page":%q`, e.key), []byte(pages), 1)
			}
		}
	}
}

// checkRow holds every score that anyone sends against the log up to its as_of.
func (w *world) checkRow(f fact) {
	w.written = append(w.written, f)
	if f.key.table == lateLetters {
		w.checkLateLetter(f)
	}
	w.noteErased(f)
	if f.key.table != "scores" || f.key.Metric == updatedID || w.isOutdatedTotal(f.key) {
		return
	}
	var sum int64
	var admitted []string
	room, refuses := w.base.cfg.Limits.WindowKeys, w.plan.Metrics[f.key.Metric].Reader.Before(metric.Reader3)
	if refuses {
		room-- // for the total
	}
	for _, e := range w.logs[f.key.Partition][f.key.since : f.version+1] {
		if e.metric != w.plan.Metrics[f.key.Metric].Name || e.day != f.key.day {
			continue
		}
		keys := append([]string{e.key}, e.moreKeys...) // in the decoder's order
		for i, key := range keys {
			if !slices.Contains(admitted, key) && len(admitted) < room {
				admitted = append(admitted, key)
			} else if !slices.Contains(admitted, key) {
				keys[i] = cell.Other
			}
		}
		if rejected := refuses && slices.Contains(keys, cell.Other); !rejected && (f.key.key == "" || slices.Contains(keys, f.key.key)) {
			sum += e.amount
		}
	}
	if sum != f.score && w.wrong == nil {
		w.wrong = fmt.Errorf("wrote %+v, but the log sums to %d there", f, sum)
	}
}

func (w *world) wroteTo(table string) bool {
	return slices.ContainsFunc(w.written, func(f fact) bool { return f.key.table == table })
}

// spawn starts a coroutine. When it returns, the writer's session is over.
func (w *world) spawn(owner *writer, body func(pause func() bool)) {
	resume, stop := iter.Pull(func(yield func(struct{}) bool) {
		var pause func() bool
		pause = func() bool {
			alive := yield(struct{}{})
			w.store.pause = pause
			return alive
		}
		w.store.pause = pause
		body(pause)
	})
	owner.tasks = append(owner.tasks, task{resume, stop})
}

func (owner *writer) crash() {
	for _, t := range owner.tasks {
		t.stop()
	}
	owner.tasks, owner.session, owner.wroteErased = nil, nil, nil
}

func (w *world) bounds() (partitions []ingest.Partition, bounds map[ingest.Partition]ingest.Bounds) {
	bounds = map[ingest.Partition]ingest.Bounds{}
	for i, start := range w.starts {
		at := ingest.Partition{Topic: "events", Index: int32(i)}
		partitions, bounds[at] = append(partitions, at), ingest.Bounds{Start: start, Stable: w.ends[i], End: w.ends[i]}
	}
	return partitions, bounds
}

// open keeps the worker's ticket for as long as that holds.
func (w *world) open(worker *Worker) (*session, error) {
	ctx := context.Background()
	if worker.ticket.ID == 0 || !w.store.holds(worker.ticket) {
		ticket, err := w.store.NewTicket(ctx)
		if err != nil {
			return nil, err
		}
		worker.ticket = ticket
	}
	partitions, bounds := w.bounds()
	seen, err := w.store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	p := *w.plan
	p.Registry, p.Metrics = seen, w.counted(seen)
	worker.counters = 1 + w.random.IntN(2) // so a partition's windows have other company in each session
	s, err := worker.begin(ctx, &p, partitions, bounds)
	if err == nil {
		w.pressOn(s)
	}
	return s, err
}

// pressOn gives some sessions filters that err often or always, and some too little memory to restore any day whole.
func (w *world) pressOn(s *session) {
	blur := []uint64{0, math.MaxUint64 >> 2, math.MaxUint64}[w.random.IntN(3)]
	for _, c := range s.counters {
		for _, state := range c.States {
			state.Windows.Blur = blur
		}
	}
	if w.running != nil && w.random.IntN(3) == 0 {
		s.budget.reading = math.MaxInt32
		s.budget.large = 0
	}
}

func (w *world) assign(owner *writer) {
	w.spawn(owner, func(pause func() bool) {
		s, err := w.open(owner.Worker)
		if err != nil {
			return
		}
		if closing := retention.Waiting(s.plan.Registry); closing != 0 {
			_, bounds := w.bounds()
			if w.store.WriteLogEnds(context.Background(), closing, retention.EndsOf(s.plan, bounds)) != nil {
				return
			}
		}
		owner.session = s
		for _, c := range s.counters {
			w.spawn(owner, func(pause func() bool) {
				for pause() {
					l := c.lanes[w.random.IntN(len(c.lanes))]
					if l.Next.Offset < w.starts[l.At.Index] {
						return
					}
					w.count(c, l, w.random.Int64N(9), pause)
					if w.random.IntN(3) == 0 {
						restoreParked(c, pause)
					}
				}
			})
		}
		for more := true; more && pause(); {
			last := owner.ticket.Last
			more = s.flush(context.Background()) == nil && !s.lanesMet() && (!s.limited || !s.hasMadeProgress())
			w.checkWillSweep(owner)
			if more && owner.ticket.Last != last {
				owner.flushes++
			}
		}
	})
}

func (w *world) count(c *counter, l *lane, n int64, pause func() bool) {
	var records []ingest.Record
	end := min(l.Next.Offset+n, w.ends[l.At.Index])
	for offset := l.Next.Offset; offset < end; offset++ {
		if e := w.logs[l.At.Index][offset]; !e.compacted {
			records = append(records, e.record(offset))
		}
	}
	l.Fetch, records = batchesOfOne{}, l.limit.admit(records)
	for len(records) > 0 && pause() {
		records, _ = c.count(context.Background(), l, records) // a failed restore is tried again
	}
	if len(records) == 0 && end > l.Next.Offset && l.limit.pass(end) {
		c.skipTo(l, ingest.Place{Offset: end})
	}
}

func (e simEvent) record(offset int64) ingest.Record {
	r := ingest.Record{Offset: offset, Time: -1, Value: e.value}
	for _, h := range e.headers {
		r.AddHeader(h.Name, h.Content)
	}
	return r
}

func restoreParked(c *counter, pause func() bool) {
	for done := false; !done && pause(); {
		done, _ = c.restoreSome(context.Background())
	}
}
