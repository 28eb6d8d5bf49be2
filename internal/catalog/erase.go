package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// MaxErased is how many ids one erasure takes.
const MaxErased = 100_000

// EraseRequest is the ids to erase, and from which sites. With neither Sites nor AllSites, a short id must be on one site alone.
type EraseRequest struct {
	IDs      []string
	Sites    []string
	AllSites bool
}

// PreviewErasure returns what Erase would find, beside any refusal of it. It writes nothing, and needs no Kafka.
func (c *Catalog) PreviewErasure(ctx context.Context, r EraseRequest) (*Erased, error) {
	registry, err := c.checkRequest(ctx, &r)
	if err != nil {
		return nil, err
	}
	found, err := c.surveyIDs(ctx, registry, r)
	if err != nil {
		return nil, err
	}
	return found.summary(registry), found.refusal()
}

// Erase takes ids out of all that is stored, and keeps any replay from bringing them back. After an error it must be run again.
func (c *Catalog) Erase(ctx context.Context, r EraseRequest) (*Erased, error) {
	registry, err := c.checkRequest(ctx, &r)
	if err != nil {
		return nil, err
	}
	sites, err := c.chooseSites(ctx, registry, r)
	if err != nil {
		return nil, err
	}
	registry, keys, err := c.prepareErasure(ctx)
	if err != nil {
		return nil, err
	}
	ends, err := c.logEnds(ctx, registry)
	if err != nil {
		return nil, err
	}
	swept, err := c.carryOut(ctx, keys, c.newErasures(keys, r.IDs, sites, ends), r.IDs)
	if err != nil {
		return nil, fmt.Errorf("%w; the erasure is not complete, so run it again", err)
	}
	return c.newFindings(keys, r, swept).summary(registry), nil
}

// checkRequest also sorts the ids, and drops their repeats.
func (c *Catalog) checkRequest(ctx context.Context, r *EraseRequest) (*sinks.Registry, error) {
	r.IDs = slices.Compact(slices.Sorted(slices.Values(r.IDs)))
	if err := checkIDs(r.IDs); err != nil {
		return nil, err
	}
	registry, err := c.registry(ctx)
	if err != nil {
		return nil, err
	}
	return registry, c.checkSpared(registry)
}

// checkIDs takes them sorted. Its messages quote none, as they may end up in a log.
func checkIDs(ids []string) error {
	switch {
	case len(ids) == 0:
		return errors.New("name an id, or a file of them with --file")
	case len(ids) > MaxErased:
		return fmt.Errorf("there are over %d ids; erase them in several runs", MaxErased)
	case ids[0] == "":
		return errors.New("an id is empty")
	case slices.ContainsFunc(ids, func(id string) bool { return len(id) > aggregators.MaxKeyBytes }):
		return fmt.Errorf("an id is over %d bytes, so no event can have had it", aggregators.MaxKeyBytes)
	}
	return nil
}

// prepareErasure registers the topics too, as an erasure must cover what they hold before any worker has read it.
func (c *Catalog) prepareErasure(ctx context.Context) (*sinks.Registry, *erasure.Keys, error) {
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return nil, nil, err
	}
	for {
		registry, err := c.registry(ctx)
		if err != nil {
			return nil, nil, err
		}
		p, err := c.match(registry, topics)
		if err != nil {
			return nil, nil, err
		}
		keys, err := c.DB.Keys(ctx, c.cfg.IDSecret)
		unknown := slices.IndexFunc(topics, func(t ingest.Topic) bool { return registry.Sources[c.SourceName(t.Name)].ID == 0 })
		switch {
		case err != nil:
		case keys == nil:
			err = c.DB.ChooseSecret(ctx, c.cfg.IDSecret)
		case unknown >= 0:
			_, err = c.registerTopic(ctx, registry, topics[unknown])
		default:
			return registry, keys, c.Verify(ctx, p) // the ends of a log that was cut would not cover its next records
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

// logEnds lie past any open transaction, whose records are in Kafka too.
func (c *Catalog) logEnds(ctx context.Context, registry *sinks.Registry) (map[uint64][]int64, error) {
	bounds, err := c.Kafka.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	ends := map[uint64][]int64{}
	for name, source := range registry.Sources {
		ends[source.ID] = nil
		if !c.reads(registry, source) && !registry.Retired[source.ID] {
			c.log.Warn("a stored topic is not in these settings, so the ids stay erased from all that it will ever hold", "topic", name)
		}
	}
	for _, topic := range c.cfg.Kafka.Topics {
		source := registry.Sources[c.SourceName(topic)]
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

func (c *Catalog) carryOut(ctx context.Context, keys *erasure.Keys, erasures []*erasure.Erasure, ids []string) (sinks.Swept, error) {
	if err := c.DB.RecordErasures(ctx, erasures); err != nil {
		return sinks.Swept{}, err
	}
	if err := c.awaitFlushes(ctx, erasures[0].Ends); err != nil {
		return sinks.Swept{}, err
	}
	stored, err := c.DB.Keys(ctx, c.cfg.IDSecret)
	if err != nil {
		return sinks.Swept{}, err
	}
	if stored == nil || *stored != *keys {
		return sinks.Swept{}, errors.New("the database's secret has just changed")
	}
	return c.DB.Erase(ctx, keys, erasures, ids, uint16(c.cfg.Days.Today()))
}

// awaitFlushes lets a flush that is under way store its rows, so that they are deleted with the rest.
// It waits for each stream's next checkpoint, but not for long, as there may be no worker. One that stores rows later sweeps them itself.
func (c *Catalog) awaitFlushes(ctx context.Context, logEnds map[uint64][]int64) error {
	registry, err := c.DB.Registry(ctx)
	if err != nil {
		return err
	}
	metrics, err := c.Counted(registry)
	if err != nil {
		return err
	}
	first, err := c.DB.Checkpoints(ctx)
	now := first
	standsBefore := func(m Metric) bool {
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
	patience := min(2*c.cfg.Flush.Interval, time.Minute)
	for left := patience; err == nil && left > 0 && slices.ContainsFunc(metrics, standsBefore); left -= pause {
		retry.Sleep(ctx, pause)
		now, err = c.DB.Checkpoints(ctx)
	}
	return err
}
