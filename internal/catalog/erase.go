package catalog

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// MaxErased is how many ids one erasure takes.
const MaxErased = 100_000

// Erased is what an erasure found.
type Erased struct {
	IDs      int
	NotFound []string // those that no figure had
	Letters  int
}

// Erase takes ids out of all that is stored, and keeps any replay from bringing them back. After an error it must be run again.
func (c *Catalog) Erase(ctx context.Context, ids []string) (Erased, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if err := checkIDs(ids); err != nil {
		return Erased{}, err
	}
	registry, keys, err := c.prepareErasure(ctx)
	if err != nil {
		return Erased{}, err
	}
	e := erasure.New(keys, ids)
	e.ID, e.Spared = rand.Uint64(), c.cfg.SparedPaths
	if e.Ends, err = c.logEnds(ctx, registry); err != nil {
		return Erased{}, err
	}
	swept, err := c.carryOut(ctx, keys, e, ids)
	if err != nil {
		return Erased{}, fmt.Errorf("%w; the erasure is not complete, so run it again", err)
	}
	erased := Erased{IDs: len(ids), Letters: swept.Letters}
	for _, id := range ids {
		if !swept.IDs[id] && !swept.IDs[string(keys.AppendAlias(nil, []byte(id)))] {
			erased.NotFound = append(erased.NotFound, id)
		}
	}
	return erased, nil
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
		keys, err := registry.Keys(c.cfg.IDSecret)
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

func (c *Catalog) carryOut(ctx context.Context, keys *erasure.Keys, e *erasure.Erasure, ids []string) (sinks.Swept, error) {
	if err := c.DB.RecordErasure(ctx, e); err != nil {
		return sinks.Swept{}, err
	}
	if err := c.awaitFlushes(ctx, e); err != nil {
		return sinks.Swept{}, err
	}
	registry, err := c.DB.Registry(ctx)
	if err != nil {
		return sinks.Swept{}, err
	}
	if stored, err := registry.Keys(c.cfg.IDSecret); err != nil || stored == nil || *stored != *keys {
		return sinks.Swept{}, errors.New("the database's secret has just changed")
	}
	return c.DB.Erase(ctx, keys, e, ids, uint16(c.cfg.Days.Today()))
}

// awaitFlushes lets a flush that is under way store its rows, so that they are deleted with the rest.
// A stream whose checkpoint has moved since has no such flush. For those that stand still, there may be no worker to wait for.
func (c *Catalog) awaitFlushes(ctx context.Context, e *erasure.Erasure) error {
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
		for source, ends := range e.Ends {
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
