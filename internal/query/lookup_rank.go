package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// keptRanks is how much of a ranking is kept. Reading more for every flush would cost more than it saves.
const keptRanks = 100_000

var (
	topOfRanking = &Question{
		Name:    "top-of-ranking",
		SQL:     ranked + ` FROM (` + totals + ` ORDER BY total DESC, key DESC LIMIT @limit) ORDER BY rank`,
		Columns: rankColumns,
	}
	ranksOfItems = &Question{
		Name:    "ranks-of-items",
		SQL:     everyRank + ` WHERE key IN @items`,
		Columns: rankColumns,
	}
)

// standing is an item's place in a ranking. The rank 0 says that it has none.
type standing struct {
	rank  uint64
	score int64
}

// ranking takes rows of rankColumns, for as long as it has room.
type ranking struct {
	items      map[string]standing
	size, room int // in bytes
	cut        bool
}

func (r *ranking) Bytes() int { return r.size }

func (r *ranking) Start([]string) { r.items = map[string]standing{} }

func (r *ranking) Add(row []any) error {
	const entryBytes = 64
	if len(r.items) == keptRanks || r.size > r.room {
		r.cut = true
		return errEnough
	}
	item := row[1].(string)
	r.items[item] = standing{row[0].(uint64), row[2].(int64)}
	r.size += entryBytes + len(item)
	return nil
}

func lookUpRank(ctx context.Context, s *Service, a *asked, out rowSink) error {
	item := value[string](a, "item")
	readTop := func(ctx context.Context) (*ranking, error) {
		return s.readRanking(ctx, a, topOfRanking, Values{"limit": Limit(keptRanks + 1)})
	}
	top, err := keep(ctx, s.kept, fmt.Sprintf("ranking %#v", a.scope()), forAll(func(ctx context.Context) (*ranking, error) {
		return inTurn(ctx, s.rankingTurns, readTop)
	}))
	if err != nil {
		return err
	}
	stands, known := top.items[item]
	if !known && top.cut {
		stands, err = s.ranks.get(a.scope(), item, len(item), func(ctx context.Context, items []string) (map[string]standing, error) {
			some, err := s.readRanking(ctx, a, ranksOfItems, Values{"items": items})
			return some.items, err
		})
	}
	if len(top.items) == 0 {
		a.Log.Warn("this site has no scores on these days", "site", a.site())
	}
	out.Start([]string{"rank", "key", "score"})
	if err != nil || stands.rank == 0 {
		return err
	}
	return out.Add([]any{stands.rank, item, stands.score})
}

// readRanking gives scores in their smallest unit. They are shown by the kept facts' scale, so it checks that those still hold.
func (s *Service) readRanking(ctx context.Context, a *asked, q *Question, more Values) (*ranking, error) {
	given := Values{"metric": a.metric(), "site": a.site()}
	maps.Copy(given, more)
	r := &ranking{room: s.kept.room / 2}
	own := s.db.unchecked(q, given, a.span)
	own.spellings = a.spellings
	if _, err := own.run(ctx, r); err != nil && !errors.Is(err, errEnough) {
		return r, err
	}
	return r, s.confirm(ctx, a.version)
}
