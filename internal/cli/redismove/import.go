package redismove

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

const (
	keysAtOnce = 1000
	heldBytes  = 64 << 20
	// No HyperLogLog or month is longer, and a key that matches by chance may be huge.
	smallValueBytes = 40 << 10
)

// importer gathers rows until they are worth an insert.
type importer struct {
	*Job
	db       *sinks.DB
	history  *registry.History
	signer   signer
	sketches map[name]*registers
	members  *aggregators.Windows
	scores   []sinks.Change
	held     int
}

// Import writes rows that merge with those of events, and that a second run leaves as they are.
func (j *Job) Import(ctx context.Context, db *sinks.DB, seen *registry.Registry) error {
	in := &importer{Job: j, db: db, history: seen.Histories[j.Metric.Name]}
	if slices.ContainsFunc(in.history.Revisions, in.history.Pending) {
		return errors.New("the metric is being counted again, which would discard the import; " +
			"wait until `headcount metric list` shows it live")
	}
	if j.Metric.HasCells() || slices.ContainsFunc(in.history.Revisions, in.takesCells) {
		return errors.New("the metric has by or every, and its breakdowns would lack what Redis has; " +
			"import into a metric without them, and then add them with `headcount metric update`")
	}
	in.reset()
	var err error
	if in.signer, err = newSigner(ctx, j.redis); err != nil {
		return j.explain(err)
	}
	if err := in.checkKeys(ctx); err != nil {
		return err
	}
	ticket, err := db.NewTicket(ctx)
	if err != nil {
		return err
	}
	if err := j.scan(ctx, func(keys []string) error { return in.take(ctx, keys) }); err != nil {
		return err
	}
	if err := in.flush(ctx); err != nil {
		return err
	}
	return in.confirm(ctx, ticket)
}

// checkKeys looks at them all before any is written, where a wrong import could not be taken back.
func (in *importer) checkKeys(ctx context.Context) error {
	switch {
	case in.pattern.has("month") && !in.FirstBitGiven:
		return in.scan(ctx, func(keys []string) error { return in.checkFirstBit(ctx, keys) })
	case in.kind == zset.Kind && in.Source == "" && !in.Replace:
		return in.scan(ctx, func(keys []string) error { return in.checkSortedSets(ctx, keys) })
	}
	return nil
}

func (in *importer) takesCells(r registry.Revision) bool {
	return r.Definition.HasCells() && !in.history.Replaced(r)
}

// confirm checks that nothing has happened meanwhile that would hide the rows.
func (in *importer) confirm(ctx context.Context, ticket sinks.Ticket) error {
	now, err := registry.Read(ctx, in.db)
	if err != nil {
		return err
	}
	switch h := now.Histories[in.Metric.Name]; {
	case h == nil || !reflect.DeepEqual(h.Revisions, in.history.Revisions):
		return errors.New("the metric was dropped, updated or rebuilt during the import")
	case h.Closed != in.history.Closed:
		return errors.New("retention closed some days during the import, so keys of those days may be missing")
	}
	return in.db.CheckTicket(ctx, ticket)
}

// scan passes on the names of all the keys that the pattern may match.
func (j *Job) scan(ctx context.Context, each func(keys []string) error) error {
	for _, master := range j.redis.masters() {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			keys, next, err := master.Scan(ctx, cursor, j.pattern.glob, keysAtOnce).Result()
			cursor = next
			if err != nil {
				return j.explain(err)
			}
			if err := each(keys); err != nil {
				return err
			}
		}
	}
	if j.redis.cluster != nil {
		return j.explain(j.redis.cluster.checkSettled(ctx))
	}
	return nil
}

// checkFirstBit keeps check-ins from landing on the wrong day.
func (j *Job) checkFirstBit(ctx context.Context, keys []string) error {
	pipe, first := j.redis.Pipeline(), map[string]*redis.IntCmd{}
	for _, key := range keys {
		if _, err := j.pattern.read(key, name{}); err == nil {
			first[key] = pipe.GetBit(ctx, key, 0)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil && !answered(err) {
		return j.explain(err)
	}
	for key, bit := range first {
		if bit.Val() == 1 {
			return fmt.Errorf("%q has bit 0 set, so nothing was imported; "+
				"give --first-bit 0 if that is the month's first day, or --first-bit 1 to skip such keys", key)
		}
	}
	return nil
}

func (in *importer) reset() {
	in.sketches, in.members, in.scores, in.held = map[name]*registers{}, aggregators.NewWindows(&in.Metric, 0, nil), nil, 0
}

// found is a Redis key whose name fits.
type found struct {
	name
	redisKey string
}

// choose returns the keys that are to be imported.
func (in *importer) choose(keys []string, skip func(key string, why error)) (all []found) {
	closed := in.history.Closed
	for _, key := range keys {
		n, err := in.pattern.read(key, name{site: in.Site, day: in.Days.From})
		last := n.day
		if in.pattern.has("month") {
			last = n.day.Month().To
		}
		switch {
		case err != nil:
			skip(key, err)
		case last < in.Days.From || n.day > in.Days.To:
		case max(n.day, in.Days.From) < closed:
			skip(key, fmt.Errorf("the days before %v are past retention.days", closed))
		default:
			all = append(all, found{n, key})
		}
	}
	return all
}

func (in *importer) take(ctx context.Context, keys []string) error {
	all := in.choose(keys, in.done)
	if in.kind == zset.Kind {
		return in.takeSortedSets(ctx, all)
	}
	size, last := keysAtOnce, int64(smallValueBytes)
	if in.kind == bitmap.Kind && !in.pattern.has("member") {
		size, last = 1, -1 // each has a bit for every user
	}
	for some := range slices.Chunk(all, size) {
		if err := in.takeStrings(ctx, some, last); err != nil {
			return err
		}
	}
	return nil
}

func (in *importer) takeStrings(ctx context.Context, all []found, lastByte int64) error {
	pipe := in.redis.Pipeline()
	values := make([]*redis.StringCmd, len(all))
	for i, f := range all {
		values[i] = pipe.GetRange(ctx, f.redisKey, 0, lastByte)
	}
	if _, err := pipe.Exec(ctx); err != nil && !answered(err) {
		return in.explain(err)
	}
	for i, f := range all {
		value, err := values[i].Result()
		switch {
		case answered(err):
			err = errors.New("it is not a string")
		case err != nil:
			return in.explain(err)
		case lastByte > 0 && len(value) > smallValueBytes:
			err = errors.New("it is too long")
		case in.kind == hll.Kind:
			err = in.addSketch(f.name, value)
		default:
			err = in.addBitmap(f.name, value)
		}
		in.done(f.redisKey, err)
	}
	return in.flushIfFull(ctx)
}

// addSketch also merges a page's visitors into the total, as its events would have.
func (in *importer) addSketch(n name, value string) error {
	r, err := decodeHLL(value)
	if err != nil {
		return err
	}
	n = in.spell(n)
	for _, at := range []name{n, {site: n.site, day: n.day}} {
		if in.sketches[at] == nil {
			in.sketches[at] = new(registers)
			in.held += len(r)
		}
		in.sketches[at].merge(r)
	}
	return nil
}

// setBits numbers the bits as SETBIT does, from the top of the first byte.
func setBits(value string) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := range len(value) {
			for b := bits.Reverse8(value[i]); b != 0; b &= b - 1 {
				if !yield(8*i + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

func (in *importer) addBitmap(n name, value string) error {
	if strings.HasPrefix(value, magic) {
		return errors.New("it is a HyperLogLog, not a bitmap")
	}
	if _, err := strconv.ParseInt(value[:min(len(value), 24)], 10, 64); err == nil && !in.pattern.has("member") {
		return errors.New("it looks like a counter, not a bitmap")
	}
	eventOn := func(day calendar.Day) *metric.Event {
		own := in.spell(name{n.site, n.key, n.member, day})
		return &metric.Event{Day: uint16(day), Site: []byte(own.site), Key: []byte(own.key), Member: []byte(own.member)}
	}
	if !in.pattern.has("member") {
		e := eventOn(n.day)
		for user := range setBits(value) {
			e.Member = strconv.AppendInt(e.Member[:0], int64(user), 10)
			_ = in.members.Add(e) // a bitmap refuses nothing
		}
		return nil
	}
	for bit := range setBits(value) {
		if bit < in.FirstBit || bit-in.FirstBit > int(n.day.Month().To-n.day) {
			return fmt.Errorf("bit %d is no day of that month, with --first-bit %d", bit, in.FirstBit)
		}
	}
	for bit := range setBits(value) {
		if day := n.day.Plus(bit - in.FirstBit); day >= in.Days.From && day <= in.Days.To {
			_ = in.members.Add(eventOn(day))
		}
	}
	return nil
}

func (in *importer) flushIfFull(ctx context.Context) error {
	if in.held+in.members.Size() < heldBytes {
		return nil
	}
	return in.flush(ctx)
}

func (in *importer) flush(ctx context.Context) error {
	unranked := in.members.Snapshot()
	for n, r := range in.sketches {
		// With no exact members beside it, the day of this key is no longer audited.
		all := func(yield func(kind.Row) bool) {
			if codes := r.codes(); len(codes) > 0 {
				yield(&hll.Row{Subject: kind.Subject{Day: uint16(n.day), Site: n.site, Key: n.key}, Codes: codes, Precision: precision})
			}
		}
		unranked = append(unranked, aggregators.Rows{Table: hll.Sketches.Table, Day: uint16(n.day), Each: all})
	}
	defer in.reset()
	changes := in.scores
	for _, rows := range unranked {
		stream := sinks.Stream{Metric: in.owner(calendar.Day(rows.Day))}
		changes = append(changes, sinks.Change{Stream: stream, Rows: []aggregators.Rows{rows}})
	}
	lastDays := map[uint64]uint16{}
	for _, change := range changes {
		lastDays[change.Metric] = max(lastDays[change.Metric], change.Rows[0].Day)
	}
	for id, day := range lastDays {
		if err := registry.RecordImport(ctx, in.db, id, day); err != nil {
			return err
		}
	}
	return in.db.WriteRows(ctx, &sinks.Pending{Changes: changes})
}

// spell gives a name as the revision that has its day stores it.
func (in *importer) spell(n name) name {
	owner := in.history.Owner(n.day)
	return name{owner.Spell(n.site), owner.Spell(n.key), owner.Spell(n.member), n.day}
}

// owner is the id that a day's rows must have.
func (in *importer) owner(day calendar.Day) uint64 { return in.history.Owner(day).ID }
