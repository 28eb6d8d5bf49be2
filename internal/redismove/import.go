package redismove

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

const (
	keysAtOnce = 1000
	heldBytes  = 64 << 20
)

// importer gathers rows until they are worth an insert.
type importer struct {
	*Job
	store    *sinks.Store
	stream   sinks.Stream
	closed   calendar.Day
	sketches map[name]*registers
	members  *aggregators.Windows
	scores   []sinks.Change
	held     int
}

// Import writes rows that merge with those of events, and that a second run leaves as they are.
func (j *Job) Import(ctx context.Context, store *sinks.Store, registry *sinks.Registry) error {
	in := &importer{Job: j, store: store, stream: streamOf(registry, j.Metric), closed: calendar.Day(registry.Closed)}
	in.reset()
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		keys, next, err := j.redis.Scan(ctx, cursor, j.pattern.glob, keysAtOnce).Result()
		if cursor = next; err != nil {
			return j.explain(err)
		}
		if err := in.take(ctx, keys); err != nil {
			return err
		}
	}
	return in.flush(ctx)
}

func (in *importer) reset() {
	in.sketches, in.members, in.scores, in.held = map[name]*registers{}, aggregators.NewWindows(&in.Metric, 0, nil), nil, 0
}

// found is a Redis key whose name fits.
type found struct {
	name
	redisKey string
}

func (in *importer) take(ctx context.Context, keys []string) error {
	var all []found
	for _, key := range keys {
		n, err := in.pattern.read(key, name{site: in.Site, day: in.Days.From})
		last := n.day
		if in.pattern.has("month") {
			last = n.day.Month().To
		}
		switch {
		case err != nil:
			in.done(key, err)
		case last < in.Days.From || n.day > in.Days.To:
		case max(n.day, in.Days.From) < in.closed:
			in.done(key, fmt.Errorf("the days before %v are past retention.days", in.closed))
		default:
			all = append(all, found{n, key})
		}
	}
	if in.Metric.Kind == "zset" {
		return in.takeSortedSets(ctx, all)
	}
	size := keysAtOnce
	if in.Metric.Kind == "bitmap" && !in.pattern.has("member") {
		size = 1 // each has a bit for every user
	}
	for some := range slices.Chunk(all, size) {
		if err := in.takeStrings(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (in *importer) takeStrings(ctx context.Context, all []found) error {
	pipe, values := in.redis.Pipeline(), make([]*redis.StringCmd, len(all))
	for i, f := range all {
		values[i] = pipe.Get(ctx, f.redisKey)
	}
	if _, err := pipe.Exec(ctx); err != nil && !answered(err) {
		return in.explain(err)
	}
	for i, f := range all {
		value, err := values[i].Result()
		switch {
		case errors.Is(err, redis.Nil):
			err = errors.New("it is gone")
		case answered(err):
			err = errors.New("it is not a string")
		case err != nil:
			return in.explain(err)
		case in.Metric.Kind == "hll":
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
	for _, at := range []name{n, {site: n.site, day: n.day}} {
		if in.sketches[at] == nil {
			in.sketches[at], in.held = new(registers), in.held+len(r)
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
	e := aggregators.Event{Day: uint16(n.day), Site: []byte(n.site), Key: []byte(n.key), Member: []byte(n.member)}
	if !in.pattern.has("member") {
		for user := range setBits(value) {
			e.Member = strconv.AppendInt(e.Member[:0], int64(user), 10)
			_ = in.members.Add(&e) // a bitmap refuses nothing
		}
		return nil
	}
	for bit := range setBits(value) {
		if bit < in.FirstBit || bit-in.FirstBit > int(n.day.Month().To-n.day) {
			return fmt.Errorf("bit %d is no day of that month; if bit 0 is the first day, give --first-bit 0", bit)
		}
	}
	for bit := range setBits(value) {
		if day := n.day.Plus(bit - in.FirstBit); day >= in.Days.From && day <= in.Days.To {
			e.Day = uint16(day)
			_ = in.members.Add(&e)
		}
	}
	return nil
}

// takeSortedSets makes each a source of its own, as of now. So its scores add to those of events,
// and a later import of the same key replaces them.
func (in *importer) takeSortedSets(ctx context.Context, all []found) error {
	streams := make([]sinks.Stream, len(all))
	for i, f := range all {
		hash := sha256.Sum256([]byte("redis\x00" + in.Source + "\x00" + f.redisKey + "\x00" + f.site))
		streams[i] = sinks.Stream{Metric: in.stream.Metric, Source: binary.BigEndian.Uint64(hash[:])}
	}
	before, err := in.store.StoredDays(ctx, streams)
	for i := 0; i < len(all) && err == nil; i++ {
		err = in.takeSortedSet(ctx, all[i], streams[i], before[streams[i]][uint16(all[i].day)] > 0)
	}
	return err
}

func (in *importer) takeSortedSet(ctx context.Context, f found, stream sinks.Stream, again bool) error {
	scores, asOf := map[string]int64{}, time.Now().UnixMicro()
	if again {
		// Members that have left go to zero. The clock may have been ahead last time.
		err := in.store.ReadScores(ctx, stream, []uint16{uint16(f.day)}, func(row *aggregators.Row) {
			scores[row.Key], asOf = 0, max(asOf, row.Position+1)
		})
		if err != nil {
			return err
		}
	}
	var unfit error
	for pairs := in.redis.ZScan(ctx, f.redisKey, 0, "", keysAtOnce).Iterator(); unfit == nil; {
		if !pairs.Next(ctx) {
			if unfit = pairs.Err(); answered(unfit) {
				unfit = errors.New("it is not a sorted set")
			} else if unfit != nil {
				return in.explain(unfit)
			}
			break
		}
		if member := pairs.Val(); pairs.Next(ctx) {
			scores[member], unfit = wholeScore(member, pairs.Val())
		}
	}
	if in.done(f.redisKey, unfit); unfit != nil {
		return nil
	}
	var total int64
	for member, score := range scores {
		total, in.held = total+score, in.held+len(member)+64
	}
	scores[""] = total
	in.scores = append(in.scores, sinks.Change{Stream: stream, Rows: []aggregators.Rows{{Shape: aggregators.Scores, Day: uint16(f.day),
		All: func(yield func(*aggregators.Row) bool) {
			row := aggregators.Row{Day: uint16(f.day), Site: f.site, Position: asOf}
			for row.Key, row.Score = range scores {
				if !yield(&row) {
					return
				}
			}
		}}}})
	return in.flushIfFull(ctx)
}

func wholeScore(member, text string) (int64, error) {
	score, err := strconv.ParseFloat(text, 64)
	if err != nil || score != math.Trunc(score) || math.Abs(score) > 1<<53 {
		return 0, fmt.Errorf("%.40q has the score %s, which is not a whole number within 2^53", member, text)
	}
	if member == "" {
		return 0, errors.New("it has an empty member")
	}
	return int64(score), checkText(member)
}

func (in *importer) flushIfFull(ctx context.Context) error {
	if in.held+in.members.Size() < heldBytes {
		return nil
	}
	return in.flush(ctx)
}

func (in *importer) flush(ctx context.Context) error {
	change := sinks.Change{Stream: in.stream, Rows: in.members.Cut()}
	for n, r := range in.sketches {
		// With no exact members beside it, the day of this key is no longer audited.
		change.Rows = append(change.Rows, aggregators.Rows{Shape: aggregators.Sketches, Day: uint16(n.day), All: func(yield func(*aggregators.Row) bool) {
			if codes := r.appendCodes(nil); len(codes) > 0 {
				yield(&aggregators.Row{Day: uint16(n.day), Site: n.site, Key: n.key, Codes: codes, Precision: precision})
			}
		}})
	}
	defer in.reset()
	return in.store.WriteRows(ctx, append(in.scores, change))
}
