package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// rig is a cluster whose topic has two partitions, each with three records.
type rig struct {
	*stack.Kafka
	t   *testing.T
	cfg config.Kafka
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	k := testrig.Kafka(t, 2, kfake.GroupMinSessionTimeout(time.Second))
	testrig.Produce(t, k.Brokers, "events", slices.Repeat([][]byte{[]byte("x")}, 6))
	return &rig{k, t, config.Kafka{Brokers: k.Brokers, Topics: []string{"events"}, Group: "g", SessionTimeout: 2 * time.Second}}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("gave up waiting for ", what)
		}
	}
}

func (r *rig) client(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(r.Brokers...))...)
	r.must(err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) run(ctx context.Context, member Member) error {
	conn, err := kafkaconn.New(r.cfg)
	if err != nil {
		return err
	}
	defer conn.Close()
	return Run(ctx, conn, r.cfg, member)
}

// idler is a member that only waits for each generation to end.
type idler struct {
	current atomic.Pointer[Generation] // nil during a rebalance
	gaveWay atomic.Bool
	stop    func()
}

func (r *rig) join(metadata string) *idler {
	m := new(idler)
	member := Member{
		Metadata: func(context.Context) (string, error) { return metadata, nil },
		Failed:   func(err error) { m.gaveWay.CompareAndSwap(false, errors.Is(err, errLeading)) },
		Work: func(ctx context.Context, g *Generation) error {
			m.current.Store(g)
			<-ctx.Done()
			m.current.Store(nil)
			return nil
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.run(ctx, member); err != nil {
			r.t.Error(err)
		}
	})
	m.stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(m.stop)
	return m
}

// among waits for a generation whose members have some metadata, in any order.
func (r *rig) among(m *idler, sorted ...string) (g *Generation) {
	r.t.Helper()
	r.await(fmt.Sprintf("the members %q", sorted), func() bool {
		g = m.current.Load()
		return g != nil && slices.Equal(slices.Sorted(slices.Values(g.Members)), sorted)
	})
	return g
}

func TestMembersSeeEachOtherInOneOrder(t *testing.T) {
	r := newRig(t)
	a, b, c := r.join("a"), r.join("b"), r.join("c")
	order := r.among(a, "a", "b", "c").Members
	for _, other := range []*idler{b, c} {
		if seen := r.among(other, "a", "b", "c").Members; !slices.Equal(seen, order) {
			t.Errorf("one member sees %q, and another %q", order, seen)
		}
	}
	b.stop()
	r.among(a, "a", "c")
}

func TestLagToolsSeeTheCommitsOfEveryMember(t *testing.T) {
	r := newRig(t)
	for partition, m := range []*idler{r.join("a"), r.join("b")} {
		r.must(r.among(m, "a", "b").Commit(map[string]map[int32]int64{"events": {int32(partition): int64(1 + partition)}}))
	}
	lags, err := kadm.NewClient(r.client()).Lag(t.Context(), "g")
	r.must(err)
	if lag := lags["g"].Lag["events"]; lags["g"].State != "Stable" || lag[0].Lag != 2 || lag[1].Lag != 1 {
		t.Errorf("got %+v", lags["g"])
	}
}

// To the group, a worker of schema version 3 is such a program.
func TestAnotherProgramKeepsItsPartitionsAndItsOffsets(t *testing.T) {
	for _, first := range []string{"the worker", "the other"} {
		t.Run(first+" is first", func(t *testing.T) {
			r := newRig(t)
			var worker *idler
			if first == "the worker" {
				worker = r.join("a")
				r.among(worker, "a")
			}
			var assigned atomic.Int64
			other := r.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("events"), kgo.Balancers(kgo.RangeBalancer()),
				kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100*time.Millisecond),
				kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, own map[string][]int32) {
					assigned.Store(int64(len(own["events"])))
				}),
				kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { assigned.Store(0) }))
			hasAll := func() bool { return assigned.Load() == 2 }
			if worker == nil {
				r.await("the other to lead", hasAll)
				worker = r.join("a")
			}
			r.must(r.among(worker, "", "a").Commit(map[string]map[int32]int64{"events": {0: 2}}))
			r.await("the other to have every partition", hasAll)
			if offsets, err := kadm.NewClient(other).FetchOffsets(t.Context(), "g"); err != nil || offsets["events"][0].At > 0 {
				t.Errorf("its offsets were moved: %v, %v", offsets, err)
			}
			if gaveWay := worker.gaveWay.Load(); gaveWay != (first == "the worker") {
				t.Errorf("the worker gave way: %t", gaveWay)
			}
		})
	}
}

func TestAMemberRejoinsWithNewMetadataUntilItsWorkFails(t *testing.T) {
	r := newRig(t)
	errDown, errStop := errors.New("down"), errors.New("stop")
	var asked int
	var events []string
	err := r.run(t.Context(), Member{
		Metadata: func(context.Context) (string, error) {
			if asked++; asked == 2 {
				return "", errDown
			}
			return fmt.Sprint(asked), nil
		},
		Failed: func(err error) { events = append(events, fmt.Sprint("down: ", errors.Is(err, errDown))) },
		Work: func(_ context.Context, g *Generation) error {
			if events = append(events, g.Members...); asked > 1 {
				return errStop
			}
			return nil
		},
	})
	if !errors.Is(err, errStop) || !slices.Equal(events, []string{"1", "down: true", "3"}) {
		t.Errorf("got %v after %q", err, events)
	}
	groups, err := kadm.NewClient(r.client()).DescribeGroups(t.Context(), "g")
	if err != nil || len(groups["g"].Members) > 0 {
		t.Errorf("it has not left: %+v, %v", groups, err)
	}
}

func TestARefusalEndsTheMembership(t *testing.T) {
	r := newRig(t)
	r.cfg.SessionTimeout = time.Millisecond
	err := r.run(t.Context(), Member{Metadata: func(context.Context) (string, error) { return "a", nil }})
	if !retry.Refused(err) {
		t.Errorf("got %v", err)
	}
}

func TestAGroupOfTheNewProtocolIsLeftAndTriedAgain(t *testing.T) {
	r := newRig(t)
	r.ControlKey(int16(kmsg.DescribeGroups), func(req kmsg.Request) (kmsg.Response, error, bool) {
		res := req.ResponseKind().(*kmsg.DescribeGroupsResponse)
		res.Groups = []kmsg.DescribeGroupsResponseGroup{{Group: "g", State: "Dead"}}
		return res, nil, true
	})
	var failures []error
	errJoined := errors.New("joined")
	err := r.run(t.Context(), Member{
		Metadata: func(context.Context) (string, error) { return "a", nil },
		Failed:   func(err error) { failures = append(failures, err) },
		Work:     func(context.Context, *Generation) error { return errJoined },
	})
	if !errors.Is(err, errJoined) || len(failures) != 1 || !errors.Is(failures[0], errNotClassic) {
		t.Errorf("got %v after %v", err, failures)
	}
}
