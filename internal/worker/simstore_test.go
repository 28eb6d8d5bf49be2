package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/histogram"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// fact is one stored row of any table. Rows with one key merge to the highest version.
type fact struct {
	key     factKey
	version int64
	score   int64
	sum     float64
	tally   sinks.Tally
}

type factKey struct {
	table string
	sinks.Stream
	day       uint16
	site, key string
	member    string
	cell      cell.Cell
	interval  int32
	number    uint64
	since     int64
}

// simStore is a ClickHouse that does all that a real one may. An insert that is not acknowledged
// may land in part, land much later, or be visible and then lost in a restart.
type simStore struct {
	store // nil, for what the schedules do not call

	random  *rand.Rand
	faulty  bool
	pause   func() bool // lets others run; false means that the caller has crashed
	wrote   func(fact)
	durable facts
	visible []fact
	late    []statement
	tickets uint64 // issued so far

	erasures []*erasure.Erasure
	planned  [][]int64 // the ends of the erasures to come

	jointRestores           int // reads that served several partitions
	restoresByKey, censuses int
}

// statement is an insert. One that has a ticket stores nothing unless that holds as it lands.
type statement struct {
	rows   []fact
	ticket sinks.Ticket
}

// facts keeps the order of arrival, since a map's would not replay.
type facts struct {
	rows  []fact
	index map[factKey]int
}

func (f *facts) merge(rows []fact) {
	if f.index == nil {
		f.index = map[factKey]int{}
	}
	for _, row := range rows {
		if i, ok := f.index[row.key]; !ok {
			f.index[row.key], f.rows = len(f.rows), append(f.rows, row)
		} else if row.version > f.rows[i].version {
			f.rows[i] = row
		}
	}
}

func (f *facts) version(key factKey) int64 {
	if i, ok := f.index[key]; ok {
		return f.rows[i].version
	}
	return -1
}

// without returns a copy that lacks some rows.
func (f *facts) without(unwanted func(fact) bool) (rest facts) {
	rest.merge(slices.DeleteFunc(slices.Clone(f.rows), unwanted))
	return rest
}

var (
	errCrashed = retry.Refuse("crashed")
	errTimeout = errors.New("timeout")
)

func (s *simStore) insert(rows []fact) error { return s.insertUnder(sinks.Ticket{}, rows) }

func (s *simStore) insertUnder(ticket sinks.Ticket, rows []fact) error {
	if len(rows) == 0 {
		return nil
	}
	for _, row := range rows {
		s.wrote(row)
	}
	if !s.pause() {
		return errCrashed
	}
	if !s.holds(ticket) {
		return sinks.ErrLost
	}
	if !s.faulty || s.random.IntN(5) > 0 {
		s.durable.merge(rows)
		if !s.pause() {
			return errCrashed
		}
		return nil
	}
	var some []fact
	for _, row := range rows {
		if s.random.IntN(3) > 0 {
			some = append(some, row)
		}
	}
	switch roll := s.random.IntN(3); {
	case roll == 0, roll == 2 && rows[0].key.table == "registry": // a step of retention that was seen is never taken back
		s.durable.merge(some)
	case roll == 1:
		s.late = append(s.late, statement{some, ticket})
	default:
		s.visible = append(s.visible, some...)
	}
	return errTimeout
}

func (s *simStore) landLate() {
	if len(s.late) > 0 {
		i := s.random.IntN(len(s.late))
		if s.holds(s.late[i].ticket) {
			s.durable.merge(s.late[i].rows)
		}
		s.late = append(s.late[:i], s.late[i+1:]...)
	}
}

// read answers from one moment, and the answer may be stale by the time it arrives.
func (s *simStore) read(table string, each func(fact)) error {
	return s.readAll([]string{table}, each)
}

func (s *simStore) readAll(tables []string, each func(fact)) error {
	if !s.pause() {
		return errCrashed
	}
	for _, rows := range [][]fact{s.durable.rows, s.visible} {
		for _, row := range rows {
			if slices.Contains(tables, row.key.table) {
				each(row)
			}
			if s.faulty && s.random.IntN(2000) == 0 {
				return errTimeout
			}
		}
	}
	if !s.pause() {
		return errCrashed
	}
	return nil
}

func ticketKey(id uint64) factKey { return factKey{table: "tickets", number: id} }

func (f *facts) hasTicket(t sinks.Ticket) bool {
	return f.version(ticketKey(t.ID)) >= int64(t.Sequence)
}

func (s *simStore) holds(t sinks.Ticket) bool {
	last := factKey{table: "checkpoints", Stream: t.Last.Stream}
	hasLast := t.Last.Position == 0 || s.durable.version(last) >= t.Last.Position ||
		slices.ContainsFunc(s.visible, func(f fact) bool { return f.key == last && f.version >= t.Last.Position })
	return t.ID == 0 || s.durable.hasTicket(t) && hasLast
}

func (s *simStore) NewTicket(context.Context) (sinks.Ticket, error) {
	s.tickets++
	t := sinks.Ticket{ID: s.tickets}
	return t, s.insert([]fact{{key: ticketKey(t.ID)}})
}

func (s *simStore) CheckTicket(_ context.Context, t sinks.Ticket) error {
	if !s.holds(t) {
		return sinks.ErrLost
	}
	return nil
}

func (s *simStore) RenewTicket(_ context.Context, t sinks.Ticket, sequence uint64) error {
	return s.insertUnder(t, []fact{{key: ticketKey(t.ID), version: int64(sequence)}})
}

func (s *simStore) Checkpoints(context.Context) (map[sinks.Stream]sinks.Checkpoint, error) {
	all := map[sinks.Stream]sinks.Checkpoint{}
	return all, s.read("checkpoints", func(f fact) {
		if f.version >= all[f.key.Stream].Position {
			all[f.key.Stream] = sinks.Checkpoint{Stream: f.key.Stream, Position: f.version, Tally: f.tally, Repeats: uint64(f.score)}
		}
	})
}

func (s *simStore) StoredDays(context.Context, []sinks.Stream) (map[sinks.Stream]map[uint16]int, error) {
	all := map[sinks.Stream]map[uint16]int{}
	return all, s.readAll(runningTotals, func(f fact) {
		if all[f.key.Stream] == nil {
			all[f.key.Stream] = map[uint16]int{}
		}
		all[f.key.Stream][f.key.day]++
	})
}

func (s *simStore) ReadTotals(_ context.Context, wanted sinks.Totals, each func(int32, kind.TotalRow)) error {
	switch {
	case wanted.InOrder:
		s.censuses++
	case wanted.Keys != nil:
		s.restoresByKey++
	case len(wanted.Days) > 1:
		s.jointRestores++
	}
	var found []fact
	err := s.read(wanted.Table.Name, func(f fact) {
		k := f.key
		key := sinks.TotalKey{Partition: k.Partition, Day: k.day, Site: k.site, Key: k.key}
		if k.Metric == wanted.Revision && slices.Contains(wanted.Days[k.Partition], k.day) &&
			(wanted.Keys == nil || slices.Contains(wanted.Keys, key)) {
			found = append(found, f)
		}
	})
	if wanted.InOrder {
		slices.SortStableFunc(found, func(a, b fact) int {
			return cmp.Or(cmp.Compare(a.key.key, b.key.key), cmp.Compare(a.key.cell.Period, b.key.cell.Period),
				cmp.Compare(a.key.cell.Combination, b.key.cell.Combination), cmp.Compare(a.key.interval, b.key.interval))
		})
	}
	row, _ := wanted.Table.NewTotal()
	for _, f := range found {
		if s.faulty && s.random.IntN(100) == 0 {
			return errTimeout
		}
		*row.Running() = kind.Total{Subject: kind.Subject{Day: f.key.day, Site: f.key.site, Key: f.key.key, Cell: f.key.cell},
			Score: f.score, Position: f.version, Since: f.key.since}
		if h, is := row.(*histogram.Row); is {
			h.Interval, h.Sum = f.key.interval, f.sum
		}
		each(f.key.Partition, row)
	}
	return err
}

// WritePending makes one insert a table, and does not send again what was acknowledged, as the real one does.
func (s *simStore) WritePending(_ context.Context, p *pending) error {
	var milestones []fact
	for _, m := range p.Milestones {
		key := factKey{table: "milestones", Stream: sinks.Stream{Partition: m.Partition}, day: m.Day}
		milestones = append(milestones, fact{key: key, version: math.MaxInt32 - m.Position}) // so that the lowest wins
	}
	if err := s.insert(milestones); err != nil {
		return err
	}
	p.Milestones = nil
	inserts := map[*kind.Table][]fact{}
	for _, change := range p.counts.Changes {
		for _, rows := range change.Rows {
			for row := range rows.Each {
				inserts[rows.Table] = append(inserts[rows.Table], factsOf(change.Stream, rows.Table, row)...)
			}
		}
	}
	for _, table := range stateTables {
		if err := s.insert(inserts[table]); err != nil {
			return err
		}
		for i, change := range p.counts.Changes {
			p.counts.Changes[i].Rows = slices.DeleteFunc(change.Rows, func(rows kind.Rows) bool { return rows.Table == table })
		}
	}
	if err := s.writeStretches(p.Stretches); err != nil {
		return err
	}
	p.Stretches = nil
	if err := s.writeDeadLetters(p.Letters); err != nil {
		return err
	}
	p.Letters = nil
	if err := s.writeMarks(p.Marks); err != nil {
		return err
	}
	p.Marks = nil
	return s.writeGaps(p.Gaps)
}

var (
	runningTotals = []string{"scores", "score_cells", "histograms", "histogram_cells"}
	stateTables   = append(kinds.Tables(func(*kind.Table) bool { return true }), kind.Labels.Table)
)

func factsOf(stream sinks.Stream, table *kind.Table, row kind.Row) (all []fact) {
	about := row.About()
	key := factKey{table: table.Name, Stream: stream, day: about.Day, site: about.Site, key: about.Key, cell: about.Cell}
	if total, is := row.(kind.TotalRow); is {
		key.since = total.Running().Since
		f := fact{key: key, version: total.Running().Position, score: total.Running().Score}
		if h, is := row.(*histogram.Row); is {
			f.key.interval, f.sum = h.Interval, h.Sum
		}
		return []fact{f}
	}
	key.Partition = 0
	switch row := row.(type) {
	case *kind.Label:
		key.member = strings.Join(row.Values, ",")
		return []fact{{key: key}}
	case *hll.Row:
		for _, code := range row.Codes {
			key.number = uint64(code)
			all = append(all, fact{key: key})
		}
	case *bitmap.Word:
		for bit := uint64(0); row.Bits>>bit != 0; bit++ {
			key.number = row.Index<<6 | bit
			if row.Bits>>bit&1 == 1 {
				all = append(all, fact{key: key})
			}
		}
	case *bitmap.Pack:
		for _, id := range row.UUIDs {
			key.member = fmt.Sprintf("%x", id)
			all = append(all, fact{key: key})
		}
		for _, key.member = range row.Names {
			all = append(all, fact{key: key})
		}
	}
	return all
}

func (s *simStore) writeDeadLetters(letters []letters.Letter) error {
	var rows []fact
	for _, d := range letters {
		for _, id := range d.Metrics {
			table := "letters"
			if strings.Contains(d.Reason, "retention.days") {
				table = lateLetters
			}
			rows = append(rows, fact{key: factKey{table: table, Stream: sinks.Stream{Metric: id, Partition: d.Partition},
				number: uint64(d.Position)}})
		}
	}
	return s.insert(rows)
}

func (s *simStore) writeGaps(gaps []sinks.Gap) error {
	var rows []fact
	for _, g := range gaps {
		rows = append(rows, fact{key: factKey{table: "gaps", Stream: g.Stream, number: uint64(g.Position)}, version: g.Records})
	}
	return s.insert(rows)
}

func (s *simStore) WriteCheckpoints(_ context.Context, t sinks.Ticket, checkpoints []sinks.Checkpoint) error {
	var rows []fact
	for _, c := range checkpoints {
		rows = append(rows, fact{key: factKey{table: "checkpoints", Stream: c.Stream}, version: c.Position, tally: c.Tally,
			score: int64(c.Repeats)})
	}
	return s.insertUnder(t, rows)
}
