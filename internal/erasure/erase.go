package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/spelling"
	"github.com/headcount/headcount/sinks"
)

// maxErased is how many ids one erasure takes.
const maxErased = 100_000

// Eraser carries out the command. It needs all that a planner does.
type Eraser plan.Planner

// Request is the ids to erase, in any spelling, and from which sites.
// With neither Sites nor AllSites, a short id must be on one site alone.
type Request struct {
	IDs      []string
	Sites    []string
	AllSites bool
}

// Preview returns what Erase would find, beside any refusal of it. It writes nothing, and needs no Kafka.
func (x Eraser) Preview(ctx context.Context, r Request) (*Erased, error) {
	seen, err := x.checkRequest(ctx, &r)
	if err != nil {
		return nil, err
	}
	found, err := x.surveyIDs(ctx, seen, r)
	if err != nil {
		return nil, err
	}
	return found.summary(seen), found.refusal()
}

// Erase takes ids out of all that is stored, and keeps any replay from bringing them back. After an error it must be run again.
func (x Eraser) Erase(ctx context.Context, r Request) (*Erased, error) {
	seen, err := x.checkRequest(ctx, &r)
	if err != nil {
		return nil, err
	}
	sites, err := x.chooseSites(ctx, seen, r)
	if err != nil {
		return nil, err
	}
	seen, keys, err := x.prepareErasure(ctx)
	if err != nil {
		return nil, err
	}
	ends, err := x.logEnds(ctx, seen)
	if err != nil {
		return nil, err
	}
	swept, err := x.carryOut(ctx, keys, x.newErasures(keys, r.IDs, sites, ends), r.IDs)
	if err != nil {
		return nil, fmt.Errorf("%w; the erasure is not complete, so run it again", err)
	}
	return x.newFindings(keys, r, swept).summary(seen), nil
}

// checkRequest also tidies the sites, sorts the ids, and adds the spellings that their aliases need.
func (x Eraser) checkRequest(ctx context.Context, r *Request) (*registry.Registry, error) {
	r.IDs = slices.Compact(slices.Sorted(slices.Values(r.IDs)))
	if err := checkIDs(r.IDs); err != nil {
		return nil, err
	}
	seen, err := registry.Open(ctx, x.DB)
	if err != nil {
		return nil, err
	}
	if err := x.checkSpared(seen); err != nil {
		return nil, err
	}
	r.Sites = slices.Clone(r.Sites)
	for i, site := range r.Sites {
		r.Sites[i] = spelling.Tidy(site)
	}
	r.IDs, err = x.withStoredSpellings(ctx, seen, *r)
	return seen, err
}

// checkIDs takes them sorted. Its messages quote none, as they may end up in a log.
func checkIDs(ids []string) error {
	switch {
	case len(ids) == 0:
		return errors.New("name an id, or a file of them with --file")
	case len(ids) > maxErased:
		return fmt.Errorf("there are over %d ids; erase them in several runs", maxErased)
	case ids[0] == "":
		return errors.New("an id is empty")
	case slices.ContainsFunc(ids, func(id string) bool { return len(id) > metric.MaxKeyBytes }):
		return fmt.Errorf("an id is over %d bytes, so no event can have had it", metric.MaxKeyBytes)
	}
	return nil
}

// prepareErasure registers the topics too, as an erasure must cover what they hold before any worker has read it.
func (x Eraser) prepareErasure(ctx context.Context) (*registry.Registry, *Keys, error) {
	topics, err := x.Kafka.Topics(ctx)
	if err != nil {
		return nil, nil, err
	}
	for {
		seen, err := registry.Open(ctx, x.DB)
		if err != nil {
			return nil, nil, err
		}
		p, err := plan.Match(x.Config, seen, topics)
		if err != nil {
			return nil, nil, err
		}
		keys, err := LoadKeys(ctx, x.DB, x.Config.IDSecret)
		unknown := slices.IndexFunc(topics, func(t ingest.Topic) bool { return seen.Sources[x.Config.Kafka.SourceName(t.Name)].ID == 0 })
		switch {
		case err != nil:
		case keys == nil:
			err = ChooseSecret(ctx, x.DB, x.Config.IDSecret)
		case unknown >= 0:
			_, err = sources.Logs(x).Register(ctx, seen, topics[unknown])
		default:
			return seen, keys, plan.Planner(x).Verify(ctx, p) // the ends of a log that was cut would not cover its next records
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

// logEnds lie past any open transaction, whose records are in Kafka too.
func (x Eraser) logEnds(ctx context.Context, seen *registry.Registry) (map[uint64][]int64, error) {
	bounds, err := x.Kafka.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	ends := map[uint64][]int64{}
	for name, source := range seen.Sources {
		ends[source.ID] = nil
		if !sources.IsRead(x.Config.Kafka, seen, source.ID) && !seen.Retired[source.ID] {
			x.Log.Warn("a stored topic is not in these settings, so the ids stay erased from all that it will ever hold", "topic", name)
		}
	}
	for _, topic := range x.Config.Kafka.Topics {
		source := seen.Sources[x.Config.Kafka.SourceName(topic)]
		var positions []int64
		for at := (ingest.Partition{Topic: topic}); ; at.Index++ {
			b, exists := bounds[at]
			if !exists {
				break
			}
			positions = append(positions, source.Position(at.Index, b.End))
		}
		ends[source.ID] = positions
	}
	return ends, nil
}

func (x Eraser) carryOut(ctx context.Context, keys *Keys, erasures []*Erasure, ids []string) (Swept, error) {
	if err := store(ctx, x.DB, erasures); err != nil {
		return Swept{}, err
	}
	if err := x.awaitFlushes(ctx, erasures[0].Ends); err != nil {
		return Swept{}, err
	}
	stored, err := LoadKeys(ctx, x.DB, x.Config.IDSecret)
	if err != nil {
		return Swept{}, err
	}
	if stored == nil || *stored != *keys {
		return Swept{}, errors.New("the database's secret has just changed")
	}
	return eraseStored(ctx, x.DB, keys, erasures, ids, uint16(x.Config.Days.Today()))
}

// awaitFlushes lets a flush that is under way store its rows, so that they are deleted with the rest.
// It waits for each stream's next checkpoint, but not for long, as there may be no worker. One that stores rows later sweeps them itself.
func (x Eraser) awaitFlushes(ctx context.Context, logEnds map[uint64][]int64) error {
	seen, err := registry.Read(ctx, x.DB)
	if err != nil {
		return err
	}
	metrics, err := seen.Counted(x.Config)
	if err != nil {
		return err
	}
	first, err := x.DB.Checkpoints(ctx)
	now := first
	standsBefore := func(m registry.Counted) bool {
		for source, ends := range logEnds {
			for partition, end := range ends {
				stream := sinks.Stream{Metric: m.ID, Source: source, Partition: int32(partition)}
				if position := now[stream].Position; position < end && position == first[stream].Position {
					return true
				}
			}
		}
		return false
	}
	const pause = 200 * time.Millisecond
	patience := min(2*x.Config.Flush.Interval, time.Minute)
	for left := patience; err == nil && left > 0 && slices.ContainsFunc(metrics, standsBefore); left -= pause {
		retry.Sleep(ctx, pause)
		now, err = x.DB.Checkpoints(ctx)
	}
	return err
}
