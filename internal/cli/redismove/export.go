package redismove

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

var errExists = errors.New("it exists; give --replace to overwrite it")

// value is a Redis key in the making.
type value struct {
	bytes  []byte
	scores []redis.Z
	unfit  error
}

// exporter holds the keys that the rows read so far belong to.
type exporter struct {
	*Job
	open  map[name]*value
	group place // no key spans rows that differ in this
	held  int
}

// StoredDays lists the days for Export, and tells of any that retention has taken.
func (j *Job) StoredDays(ctx context.Context, db *query.DB, log *slog.Logger) ([]calendar.Day, error) {
	stored, err := db.Stored(ctx, j.Metric.Name)
	if err != nil {
		return nil, err
	}
	if stored.Expired() && j.Days.From < stored.DetailFrom {
		log.Warn("the export leaves out earlier days, which are past retention.days", "detail_from", stored.DetailFrom.String())
	}
	return db.Days(ctx, j.Metric.Name)
}

// Export writes each key whole, so a month's has all its days. Stored lists the metric's days in order.
func (j *Job) Export(ctx context.Context, db *sinks.DB, seen *registry.Registry, stored []calendar.Day) error {
	out := &exporter{Job: j, open: map[name]*value{}}
	next := 0
	for _, day := range stored {
		span := calendar.Span{From: day, To: day}
		if j.pattern.has("month") {
			span = day.Month()
		}
		if int(day) < next || span.To < j.Days.From || span.From > j.Days.To {
			continue
		}
		next = int(span.To) + 1
		if span.From < seen.Histories[j.Metric.Name].Closed {
			j.done(j.pattern.write(name{"*", "*", "*", day}), errors.New("some of its days are past retention.days"))
			continue
		}
		err := j.read(ctx, db, seen, span, func(row *row) error { return out.take(ctx, row) })
		if err == nil {
			err = out.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	return j.checkUnchanged(ctx, db, seen)
}

// checkUnchanged is needed because an export can take long, and rows that have gone out of view meanwhile read as none.
func (j *Job) checkUnchanged(ctx context.Context, db *sinks.DB, before *registry.Registry) error {
	after, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	if !showSameRows(before.Histories[j.Metric.Name], after.Histories[j.Metric.Name]) {
		return errors.New("the metric was changed, or some of its days were sealed, during the export; " +
			"its keys in Redis may be incomplete until --replace overwrites them")
	}
	return nil
}

// showSameRows looks at every revision, as one that starts earlier can go live after the newest. A dropped metric has no history.
func showSameRows(before, after *registry.History) bool {
	return after != nil && after.Sealed == before.Sealed && slices.Equal(after.LiveIDs(), before.LiveIDs())
}

func (out *exporter) take(ctx context.Context, row *row) error {
	n, ranked := name{site: row.Site, key: row.Key, day: calendar.Day(row.Day)}, out.kind == zset.Kind
	if !out.pattern.has("site") && row.Site != out.Site || (row.Key != "") != (ranked || out.pattern.has("key")) {
		return nil
	}
	group := place{Site: row.Site, Key: row.Key}
	if ranked {
		n.key, group.Key = "", ""
	} else if out.pattern.has("member") {
		group.Member, group.Word = row.Member, row.Word
	}
	same := group == out.group
	out.group = group
	if !same && (len(out.open) >= keysAtOnce || out.held >= heldBytes) {
		if err := out.flush(ctx); err != nil {
			return err
		}
	}
	switch {
	case ranked:
		v := out.at(n)
		v.scores = append(v.scores, redis.Z{Member: row.Key, Score: float64(row.Score)})
		out.held += len(row.Key) + 64
	case out.kind == hll.Kind:
		out.at(n).bytes = fromCodes(row.Codes, row.Precision).encode()
	default:
		out.addBits(n, row)
	}
	return nil
}

func (out *exporter) at(n name) *value {
	if out.open[n] == nil {
		out.open[n] = new(value)
	}
	return out.open[n]
}

func (out *exporter) addBits(n name, row *row) {
	for word := row.Bits; word != 0; word &= word - 1 {
		id := row.Word<<6 | uint64(bits.TrailingZeros64(word))
		member := row.Member
		if member == "" {
			member = strconv.FormatUint(id, 10)
		}
		switch first := n.day.Month().From; {
		case out.pattern.has("member"):
			out.setBit(out.at(name{n.site, n.key, member, first}), int(n.day-first)+out.FirstBit)
		case row.Member != "" || id > math.MaxUint32:
			out.at(n).unfit = fmt.Errorf("the id %.40q is not the number of a bit; use a pattern with {member} and {month}", member)
		default:
			out.setBit(out.at(n), int(id))
		}
	}
}

func (out *exporter) setBit(v *value, bit int) {
	if short := bit/8 + 1 - len(v.bytes); short > 0 {
		v.bytes = append(v.bytes, make([]byte, short)...)
		out.held += short
	}
	v.bytes[bit/8] |= 0x80 >> (bit % 8)
}

func (out *exporter) flush(ctx context.Context) error {
	look, exists := out.redis.Pipeline(), map[name]*redis.IntCmd{}
	for n := range out.open {
		exists[n] = look.Exists(ctx, out.pattern.write(n))
	}
	if _, err := look.Exec(ctx); err != nil {
		return out.explain(err)
	}
	write := out.redis.Pipeline()
	for n, v := range out.open {
		key := out.pattern.write(n)
		switch {
		case v.unfit != nil:
		case exists[n].Val() > 0 && !out.Replace:
			v.unfit = errExists
		case v.scores == nil:
			write.Set(ctx, key, v.bytes, 0)
		default:
			if err := out.writeSortedSet(ctx, key, v.scores); err != nil {
				return out.explain(err)
			}
		}
	}
	if _, err := write.Exec(ctx); err != nil {
		return out.explain(err)
	}
	for n, v := range out.open {
		out.done(out.pattern.write(n), v.unfit)
	}
	out.open, out.held = map[name]*value{}, 0
	return nil
}

// writeSortedSet shows no reader a part of the set. Each has its own transaction, as one in a cluster cannot span slots.
func (out *exporter) writeSortedSet(ctx context.Context, key string, scores []redis.Z) error {
	write := out.redis.TxPipeline()
	write.Del(ctx, key)
	for some := range slices.Chunk(scores, keysAtOnce) {
		write.ZAdd(ctx, key, some...)
	}
	_, err := write.Exec(ctx)
	return err
}
