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
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/sinks"
)

// sortedSet is stored as a source of its own, as of the moment of its import. So its scores add to those of events,
// and a later import of the same key replaces them.
type sortedSet struct {
	found
	stream sinks.Stream
	again  bool  // it was imported before
	unfit  error // why it cannot be now
}

func (in *importer) sortedSets(ctx context.Context, all []found) ([]sortedSet, error) {
	streams := make([]sinks.Stream, len(all))
	for i := range all {
		all[i].name = in.spell(all[i].name)
		f := all[i]
		hash := sha256.Sum256([]byte("redis\x00" + in.Source + "\x00" + f.redisKey + "\x00" + f.site))
		streams[i] = sinks.Stream{Metric: in.owner(f.day), Source: binary.BigEndian.Uint64(hash[:])}
	}
	before, err := in.db.StoredDays(ctx, streams)
	sets := make([]sortedSet, len(all))
	for i, f := range all {
		days := slices.Collect(maps.Keys(before[streams[i]]))
		sets[i] = sortedSet{found: f, stream: streams[i], again: len(days) > 0}
		if len(days) > 0 && days[0] != uint16(f.day) {
			sets[i].unfit = fmt.Errorf("it was imported for %v; "+
				"give that day to replace those scores, or another --source to add to them", calendar.Day(days[0]))
		}
	}
	return sets, err
}

// checkSortedSets runs before any write. What a refused import had written would be added again under --source.
func (in *importer) checkSortedSets(ctx context.Context, keys []string) error {
	sets, err := in.sortedSets(ctx, in.choose(keys, func(string, error) {}))
	for i := 0; i < len(sets) && err == nil; i++ {
		err = in.checkSortedSet(ctx, sets[i])
	}
	return err
}

func (in *importer) checkSortedSet(ctx context.Context, set sortedSet) error {
	stored, err := in.readStored(ctx, set)
	if err != nil || in.mayReplace(set, stored) {
		return err
	}
	scores, err := in.readScores(ctx, &set, stored)
	if err != nil || set.unfit != nil {
		return err
	}
	return in.checkReplacing(set, stored, scores)
}

func (in *importer) takeSortedSets(ctx context.Context, all []found) error {
	sets, err := in.sortedSets(ctx, all)
	for i := 0; i < len(sets) && err == nil; i++ {
		err = in.takeSortedSet(ctx, sets[i])
	}
	return err
}

func (in *importer) takeSortedSet(ctx context.Context, set sortedSet) error {
	stored, err := in.readStored(ctx, set)
	if err != nil {
		return err
	}
	asOf := max(time.Now().UnixMicro(), stored.asOf+1) // the clock may have been ahead last time
	scores, err := in.readScores(ctx, &set, stored)
	if err != nil {
		return err
	}
	if set.unfit != nil {
		in.done(set.redisKey, set.unfit)
		return nil
	}
	if err := in.checkReplacing(set, stored, scores); err != nil { // again, as another import may have come between
		return err
	}
	in.done(set.redisKey, nil)
	for member := range scores {
		in.held += len(member) + 64
	}
	// The signatures go first, so that an import that failed halfway can be run again.
	in.scores = append(in.scores, in.signer.sign(set, asOf)...)
	in.scores = append(in.scores, set.change(0, scores, asOf))
	return in.flushIfFull(ctx)
}

// readScores returns what is to be stored: Redis's scores, 0 for each member that has left, and the total. It may find the set unfit.
func (in *importer) readScores(ctx context.Context, set *sortedSet, stored storedSet) (map[string]int64, error) {
	inRedis := map[string]int64{} // a scan may repeat a member
	for cursor, more := uint64(0), true; more && set.unfit == nil; more = cursor != 0 {
		pairs, next, err := in.redis.ZScan(ctx, set.redisKey, cursor, "", keysAtOnce).Result()
		cursor = next
		if answered(err) {
			set.unfit = errors.New("it is not a sorted set")
		} else if err != nil {
			return nil, in.explain(err)
		}
		for i := 0; i+1 < len(pairs) && set.unfit == nil; i += 2 {
			inRedis[pairs[i]], set.unfit = wholeScore(pairs[i], pairs[i+1])
		}
	}
	scores, owner := map[string]int64{}, in.history.Owner(set.day)
	for member := range stored.scores {
		scores[member] = 0
	}
	var total int64
	for member, score := range inRedis {
		scores[owner.Spell(member)] += score
		total += score
	}
	scores[""] = total
	return scores, nil
}

func (set sortedSet) change(partition int32, scores map[string]int64, asOf int64) sinks.Change {
	stream := set.stream
	stream.Partition = partition
	all := func(yield func(kind.Row) bool) {
		row := kind.Total{Subject: kind.Subject{Day: uint16(set.day), Site: set.site}, Position: asOf}
		for row.Key, row.Score = range scores {
			if !yield(&row) {
				return
			}
		}
	}
	return sinks.Change{Stream: stream, Rows: []aggregators.Rows{{Table: zset.Scores.Table, Day: uint16(set.day), Each: all}}}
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
