package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// Anyone can join a consumer group: another installation, or a worker with other metrics. So the group only says who
// is there. A worker shares the partitions with its peers alone, and each set of peers reads every partition.
// That is safe, as any row may be written again. Peers count the same metrics from the same topics, into the same database.

// lossPause lets whoever is emptying the database finish, as tables go one at a time.
const lossPause = 3 * time.Second

// metadata is what a worker joins the group with. Its peers have the same scope, and tickets that its own database issued.
type metadata struct {
	ticket, scope uint64
	rules         uint32 // a hash of its ignore rules
	rollups       uint32 // and of its settings for the rollup job, which a drain does not run
}

func (m metadata) String() string {
	return fmt.Sprintf("%x %x %x %x", m.ticket, m.scope, m.rules, m.rollups)
}

func (w *Worker) newMetadata(ticket, scope uint64) metadata {
	hash := func(settings ...any) uint32 {
		text, _ := json.Marshal(settings) // they hold only text and numbers
		return crc32.ChecksumIEEE(text)
	}
	cfg := w.cfg
	return metadata{ticket, scope, hash(cfg.Input.Ignore), hash(cfg.Rollup, cfg.Retention, cfg.RetentionDays, w.options.Drain)}
}

// RollsUp reports whether this worker is to follow rollup.schedule. Of the peers with the same settings for that job, one is.
func (w *Worker) RollsUp() bool { return w.rollsUp.Load() }

func parseMetadata(text string) (m metadata, ok bool) {
	_, err := fmt.Sscanf(text, "%x %x %x %x", &m.ticket, &m.scope, &m.rules, &m.rollups)
	return m, err == nil
}

// enlist comes before each join. Its ticket is new, so that no copy of the database has it.
func (w *Worker) enlist(ctx context.Context) (string, error) {
	err := w.keepTrying(ctx, "open", func() error {
		p, err := w.replan(ctx)
		if err != nil {
			return err
		}
		if err := w.noticeLoss(ctx); err != nil {
			return err
		}
		ticket, err := w.store.NewTicket(ctx)
		if err == nil {
			w.ticket, w.metadata = ticket, w.newMetadata(ticket.ID, p.Scope())
		}
		return err
	})
	return w.metadata.String(), err
}

// noticeLoss tells the operator if the last ticket was lost. The next session mends it, by reading the checkpoints that are left.
func (w *Worker) noticeLoss(ctx context.Context) error {
	if w.ticket.ID == 0 {
		return nil
	}
	err := w.store.CheckTicket(ctx, w.ticket)
	if !errors.Is(err, sinks.ErrLost) {
		return err
	}
	w.ticket = sinks.Ticket{}
	w.retention.Forget()
	w.Monitor.losses.Inc()
	w.log.Warn("rows that this worker wrote are gone, so it counts again from the database's checkpoints; "+
		"what Kafka no longer holds is lost", "cause", err)
	retry.Sleep(ctx, lossPause)
	return nil
}

// planWithKeys also loads the keys, if the plan needs any. Choosing the database's secret changes the registry, so it then plans again.
func (w *Worker) planWithKeys(ctx context.Context, makePlan func(context.Context) (*plan.Plan, error)) (*plan.Plan, error) {
	for {
		p, err := makePlan(ctx)
		if err != nil || !erasure.NeedsKeys(p, w.cfg.IDSecret) {
			return p, err
		}
		if w.keys, err = w.store.Keys(ctx); err != nil || w.keys != nil {
			return p, err
		}
		if err := erasure.ChooseSecret(ctx, w.servers.DB, w.cfg.IDSecret); err != nil {
			return nil, err
		}
	}
}

// replan asks for the plan as it is now.
func (w *Worker) replan(ctx context.Context) (*plan.Plan, error) {
	p, err := w.planWithKeys(ctx, w.planner.Next)
	if err != nil {
		return nil, err
	}
	w.latest.Store(p)
	// A drop or a rebuild deletes the metric's checkpoints, which is no loss.
	if !slices.ContainsFunc(p.Metrics, func(m registry.Counted) bool { return m.ID == w.ticket.Last.Metric }) {
		w.ticket.Last = sinks.Checkpoint{}
	}
	return p, nil
}

// owner returns which of some peers reads a partition of the nth topic.
// It does not depend on how many partitions there are, so peers agree even while some are being added.
func owner(topic int, partition int32, peers int) int { return (topic + int(partition)) % peers }

// share returns this worker's partitions, given the metadata of the group's members.
func (w *Worker) share(ctx context.Context, p *plan.Plan, members []string) ([]ingest.Partition, error) {
	var alike []uint64
	rollups := map[uint64]uint32{} // by ticket
	for _, text := range members {
		m, ok := parseMetadata(text)
		if !ok || m.scope != w.metadata.scope {
			continue
		}
		alike = append(alike, m.ticket)
		rollups[m.ticket] = m.rollups
		if m.rules != w.metadata.rules {
			w.log.Sometimes("rules", "a member of the group has other ignore rules, so what is counted depends on who reads a partition")
		}
	}
	issued, err := w.store.FindTickets(ctx, alike)
	if err != nil {
		return nil, err
	}
	peers := slices.DeleteFunc(alike, func(ticket uint64) bool { return !slices.Contains(issued, ticket) })
	turn := slices.Index(peers, w.metadata.ticket)
	if turn < 0 {
		return nil, errRejoin
	}
	w.rollsUp.Store(turn == slices.IndexFunc(peers, func(ticket uint64) bool { return rollups[ticket] == w.metadata.rollups }))
	if len(peers) < len(members) {
		w.log.Sometimes("strangers", "some members of the group have another database, other metrics or topics, or an older release, "+
			"so the partitions are read more than once; give each installation its own kafka.group",
			"group", w.cfg.Kafka.Group, "members", len(members), "like_this_one", len(peers))
	}
	var own []ingest.Partition
	for nth, topic := range p.Topics {
		for index := range int32(topic.Partitions) {
			if owner(nth, index, len(peers)) == turn {
				own = append(own, ingest.Partition{Topic: topic.Name, Index: index})
			}
		}
	}
	return own, nil
}
