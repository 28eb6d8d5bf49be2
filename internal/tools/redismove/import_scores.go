package redismove

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/sinks"
)

// takeSortedSets makes each a source of its own, as of now. So its scores add to those of events,
// and a later import of the same key replaces them.
func (in *importer) takeSortedSets(ctx context.Context, all []found) error {
	streams := make([]sinks.Stream, len(all))
	for i, f := range all {
		hash := sha256.Sum256([]byte("redis\x00" + in.Source + "\x00" + f.redisKey + "\x00" + f.site))
		streams[i] = sinks.Stream{Metric: in.owner(f.day), Source: binary.BigEndian.Uint64(hash[:])}
	}
	before, err := in.store.StoredDays(ctx, streams)
	for i := 0; i < len(all) && err == nil; i++ {
		days := slices.Collect(maps.Keys(before[streams[i]]))
		if len(days) > 0 && days[0] != uint16(all[i].day) {
			in.done(all[i].redisKey, fmt.Errorf("it was imported for %v; "+
				"give that day to replace those scores, or another --source to add to them", calendar.Day(days[0])))
			continue
		}
		err = in.takeSortedSet(ctx, all[i], streams[i], len(days) > 0)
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
	for cursor, more := uint64(0), true; more && unfit == nil; more = cursor != 0 {
		pairs, next, err := in.redis.ZScan(ctx, f.redisKey, cursor, "", keysAtOnce).Result()
		cursor = next
		if answered(err) {
			unfit = errors.New("it is not a sorted set")
		} else if err != nil {
			return in.explain(err)
		}
		for i := 0; i+1 < len(pairs) && unfit == nil; i += 2 {
			scores[pairs[i]], unfit = wholeScore(pairs[i], pairs[i+1])
		}
	}
	in.done(f.redisKey, unfit)
	if unfit != nil {
		return nil
	}
	var total int64
	for member, score := range scores {
		total += score
		in.held += len(member) + 64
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
