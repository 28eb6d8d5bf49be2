package worker

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/testrig"
	"github.com/headcount/headcount/sinks"
)

var (
	schedules = flag.Uint64("schedules", 3000, "how many schedules to simulate")
	onlySeed  = flag.Uint64("seed", 0, "replay this schedule alone")
)

const firstDay = 19_800

// The simulation runs the worker's own open, count, flush and evict, and retention's own steps, as coroutines, which give way at
// every call to the store. One seeded source picks who goes next and what fails, so a seed replays.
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
		var sealed uint64
		for seed := first; seed <= last; seed++ {
			w, err := simulate(base, seed)
			if err != nil {
				t.Fatalf("%v\nreplay: go test ./internal/worker -run TestSimulation -seed %d", err, seed)
			}
			if w.store.retention().Sealed > 0 {
				sealed++
			}
		}
		t.Logf("%d schedules sealed a day", sealed)
		if sealed < (last-first)/20 {
			t.Error("that is too few to test retention")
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

func simBase(t *testing.T) Worker {
	cfg, err := config.Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	return Worker{Monitor: newMonitor(log), cfg: cfg, log: log, join: 6}
}

type simEvent struct {
	metric, key string
	day         uint16
	amount      int64
	value       []byte
}

type world struct {
	base     Worker
	random   *rand.Rand
	store    *simStore
	logs     [][]simEvent
	starts   []int64 // each log's first retained offset
	ends     []int64 // how much of each log has been produced
	plan     *plan
	writers  []*writer
	rollups  []*writer // none in most worlds
	promises promises
	losing   bool // the database gets emptied and restored, so Kafka must keep everything
	backup   facts
	written  []fact
	wrong    error
}

// writer is a process. All of them read every partition, as rival groups and zombies do.
type writer struct {
	*Worker
	session *session
	tasks   []task
	flushes int // that wrote a checkpoint, since the last backup
}

type task struct {
	resume func() (struct{}, bool)
	stop   func()
}

func newWorld(base Worker, seed uint64) *world {
	cfg := *base.cfg
	w := &world{base: base, random: rand.New(rand.NewPCG(seed, 0))}
	if w.base.cfg = &cfg; seed%5 == 0 {
		cfg.Limits.WindowKeys = 3 // the total and two keys, so the third is rejected
	}
	w.store = &simStore{random: w.random, wrote: w.checkRow}
	topic := ingest.Topic{Name: "events", Partitions: 1 + w.random.IntN(2)}
	w.plan = &plan{topics: []ingest.Topic{topic}, sources: map[string]*source{"events": {topic: topic}}}
	for i, m := range cfg.Metrics {
		m.WindowKeys = cfg.Limits.WindowKeys
		w.plan.metrics = append(w.plan.metrics, metric{m, uint64(i)})
	}
	for range topic.Partitions {
		log := make([]simEvent, 20+w.random.IntN(30))
		for i := range log {
			log[i] = w.event()
		}
		w.logs, w.starts, w.ends = append(w.logs, log), append(w.starts, 0), append(w.ends, int64(len(log)))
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
	}
	e.value = fmt.Appendf(nil, `{"type":%q,"ts":%d,"user":%d,"item":%[4]q,"page":%[4]q}`, name, int(e.day)*86400, n(5), e.key)
	return e
}

// checkRow holds every score that anyone sends against the log up to its as_of.
func (w *world) checkRow(f fact) {
	w.written = append(w.written, f)
	if f.key.table == lateLetters {
		w.checkLateLetter(f)
	}
	if f.key.table != "scores" {
		return
	}
	var sum int64
	var admitted []string
	for _, e := range w.logs[f.key.Partition][:f.version+1] {
		if e.metric != w.plan.metrics[f.key.Metric].Name || e.day != f.key.day {
			continue
		}
		if !slices.Contains(admitted, e.key) && len(admitted)+1 < w.base.cfg.Limits.WindowKeys {
			admitted = append(admitted, e.key)
		}
		if slices.Contains(admitted, e.key) && (f.key.key == "" || f.key.key == e.key) {
			sum += e.amount
		}
	}
	if sum != f.score && w.wrong == nil {
		w.wrong = fmt.Errorf("wrote %+v, but the log sums to %d there", f, sum)
	}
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
	owner.tasks, owner.session = nil, nil
}

func (w *world) bounds() (partitions []ingest.Partition, bounds map[ingest.Partition]ingest.Bounds) {
	bounds = map[ingest.Partition]ingest.Bounds{}
	for i, start := range w.starts {
		at := ingest.Partition{Topic: "events", Index: int32(i)}
		partitions, bounds[at] = append(partitions, at), ingest.Bounds{Start: start, End: w.ends[i]}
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
	registry, err := w.store.Registry(ctx)
	if err != nil {
		return nil, err
	}
	p := *w.plan
	p.version, p.closed, p.closing = registry.Version, registry.Closed, registry.Closing
	partitions, bounds := w.bounds()
	return worker.open(ctx, &p, partitions, bounds)
}

func (w *world) assign(owner *writer) {
	w.spawn(owner, func(pause func() bool) {
		s, err := w.open(owner.Worker)
		if err != nil {
			return
		}
		if s.plan.closing != 0 {
			_, bounds := w.bounds()
			if w.store.WriteLogEnds(context.Background(), s.plan.closing, s.plan.logEnds(bounds)) != nil {
				return
			}
		}
		owner.session = s
		for _, l := range s.lanes {
			w.spawn(owner, func(pause func() bool) {
				for pause() && l.next.Offset >= w.starts[l.at.Index] {
					w.count(l, int64(1+w.random.IntN(8)), pause)
				}
			})
		}
		for last := s.ticket.Last; pause() && s.flush(context.Background()) == nil && !s.lanesMet(); last = s.ticket.Last {
			if s.ticket.Last != last {
				owner.flushes++
			}
		}
	})
}

type simFetch struct {
	log []simEvent
	end int64
}

func (f simFetch) Next() ingest.Place { return ingest.Place{Offset: f.end} }

func (f simFetch) Each(from int64, visit func(*ingest.Record) bool) {
	for from < f.end && visit(&ingest.Record{Offset: from, Time: -1, Value: f.log[from].value}) {
		from++
	}
}

func (w *world) count(l *lane, records int64, pause func() bool) {
	log := w.logs[l.at.Index]
	f := simFetch{log, max(l.next.Offset, min(l.next.Offset+records, w.ends[l.at.Index]))}
	for done := false; !done && pause(); {
		done, _ = l.count(context.Background(), f) // a failed restore is tried again
	}
}

// expire drops the records that every metric has checkpointed. A writer that is behind loses its place.
func (w *world) expire(partition int) {
	start := int64(len(w.logs[partition]))
	for _, m := range w.plan.metrics {
		i, ok := w.store.durable.index[factKey{table: "checkpoints", Stream: sinks.Stream{Metric: m.id, Partition: int32(partition)}}]
		if !ok {
			return
		}
		start = min(start, w.store.durable.rows[i].version)
	}
	w.starts[partition] = start
}

// loseOrBackUp empties the database, takes a backup, or restores one.
func (w *world) loseOrBackUp() {
	// A backup that is taken and restored within one flush or rollup leaves no trace, and the guarantee says so.
	inBackup := func(owner *writer) bool {
		return w.backup.hasTicket(sinks.Ticket{ID: owner.ticket.ID}) && owner.flushes < 2
	}
	switch w.random.IntN(4) {
	case 0:
		w.store.durable, w.store.visible = facts{}, nil
	case 1:
		w.backup = w.store.durable.without(func(fact) bool { return false })
		for _, owner := range w.writers {
			owner.flushes = 0
		}
	default:
		if len(w.backup.rows) > 0 && !slices.ContainsFunc(slices.Concat(w.writers, w.rollups), inBackup) {
			w.store.durable, w.store.visible = w.backup, nil
			w.store.late = slices.DeleteFunc(w.store.late, func(late statement) bool { return w.backup.hasTicket(late.ticket) })
			w.backup = facts{}
		}
	}
}

func (w *world) step(owner *writer) {
	switch roll := w.random.IntN(200); {
	case len(owner.tasks) == 0 && slices.Contains(w.rollups, owner):
		w.startRollup(owner)
	case len(owner.tasks) == 0:
		w.assign(owner)
	case roll < 2:
		owner.crash()
	case roll < 6:
		w.store.visible = nil // ClickHouse restarts
	case roll < 9:
		w.store.landLate()
	case roll < 11 && w.losing:
		w.loseOrBackUp()
	case roll < 11:
		w.expire(w.random.IntN(len(w.logs)))
	case roll < 14:
		i := w.random.IntN(len(w.logs))
		w.ends[i] = min(w.ends[i]+w.random.Int64N(8), int64(len(w.logs[i])))
	case roll < 30 && owner.session != nil:
		owner.session.evict(0, w.random.IntN(4000), aggregators.Thrash)
	default:
		if _, alive := owner.tasks[w.random.IntN(len(owner.tasks))].resume(); !alive {
			owner.crash()
		}
	}
}

// finish lets one healthy writer count what is left, and returns all that is stored.
func (w *world) finish() (map[factKey]fact, error) {
	w.store.faulty, w.store.visible, w.store.pause = false, nil, func() bool { return true }
	for i, log := range w.logs {
		w.ends[i] = int64(len(log))
	}
	worker := w.newWriter().Worker
	s, err := w.open(worker)
	if err != nil {
		return nil, err
	}
	for _, l := range s.lanes {
		w.count(l, 1000, w.store.pause)
	}
	if err := s.flush(context.Background()); err != nil {
		return nil, err
	}
	for range w.random.IntN(1 + len(w.store.late)) {
		w.store.landLate()
	}
	err = w.rollUp(w.newWriter(), 0)
	stored := map[factKey]fact{}
	for _, f := range w.store.durable.rows {
		stored[f.key] = f
	}
	return stored, err
}

func (w *world) newWriter() *writer {
	worker := w.base
	worker.store = w.store
	return &writer{Worker: &worker}
}

// play runs a seed's schedule.
func (w *world) play(seed uint64) {
	w.store.faulty, w.losing = true, seed%4 == 0
	w.writers = []*writer{w.newWriter(), w.newWriter(), w.newWriter()}
	bursts := 5 + w.random.IntN(60)
	if seed%3 == 0 {
		w.rollups = []*writer{w.newWriter(), w.newWriter()}
		bursts *= 3
		for i := range w.ends {
			w.ends[i] = w.random.Int64N(12)
		}
	}
	actors := slices.Concat(w.writers, w.rollups)
	for range bursts {
		// In bursts, so that the others stand still for long, as frozen workers do.
		owner := actors[w.random.IntN(len(actors))]
		for range 1 + w.random.IntN(40) {
			w.step(owner)
		}
	}
	for _, owner := range actors {
		owner.crash()
	}
}

// simulate returns the world after a schedule, and an error if what it stored differs from a run with no fault.
func simulate(base Worker, seed uint64) (*world, error) {
	want, err := newWorld(base, seed).finish()
	if err != nil {
		return nil, err
	}
	w := newWorld(base, seed)
	w.play(seed)
	got, err := w.finish()
	if err != nil || w.wrong != nil {
		return w, errors.Join(err, w.wrong)
	}
	if err := w.checkFinalRollups(got); err != nil {
		return w, err
	}
	got, want = w.comparable(got), w.comparable(want)
	for key, f := range want {
		if got[key] != f {
			return w, fmt.Errorf("stored %+v, want %+v", got[key], f)
		}
	}
	if len(got) != len(want) {
		return w, fmt.Errorf("stored %d rows, want %d", len(got), len(want))
	}
	return w, nil
}
