package ingest

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// racks makes broker 0 the leader, which sends every reader with a rack to broker 1. kfake does not do that by itself.
type racks struct {
	rig
	mu     sync.Mutex
	served []int32     // the broker of each fetch that was answered from the log
	fault  kafka.Error // of the follower, unless 0
}

func newRacks(t *testing.T) *racks {
	r := &racks{rig: newRig(t, kfake.NumBrokers(2))}
	r.client.cfg.Rack = "b"
	must(t, r.MoveTopicPartition("events", 0, 0))
	r.SetFollowers("events", 0, []int32{1})
	r.send(r.producer(), words("a b")...)
	r.send(r.producer(), words("c d")...)
	r.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		r.mu.Lock()
		defer r.mu.Unlock()
		req, answer := request.(*kmsg.FetchRequest), kmsg.NewFetchResponseTopicPartition()
		switch node := r.CurrentNode(); {
		case node == 0 && req.Rack == "b":
			answer.PreferredReadReplica = 1
		case node == 1 && r.fault != 0:
			answer.ErrorCode = int16(r.fault)
		default:
			r.served = append(r.served, node)
			return nil, nil, false
		}
		res := req.ResponseKind().(*kmsg.FetchResponse)
		res.Topics = []kmsg.FetchResponseTopic{{TopicID: req.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
		return res, nil, true
	})
	return r
}

// readThrough returns the brokers that served the records, and the failures on the way.
func (r *racks) readThrough(c *Cursor) (served []int32, failures []error) {
	failed := func(_ Partition, err error) error {
		failures = append(failures, err)
		return nil
	}
	reader := Reader{Cursors: []*Cursor{c}, Bytes: 1 << 20, Memory: &meter{most: 1 << 20}, Failed: failed, Recovered: func(Partition) {}}
	values, err := readAll(r.t, reader, 4, func() {})
	must(r.t, err)
	equal(r.t, values, [][]string{{"a", "b", "c", "d"}})
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Compact(slices.Clone(r.served)), failures
}

func TestAReaderGoesToTheFollowerThatTheLeaderNames(t *testing.T) {
	r := newRacks(t)
	served, failures := r.readThrough(r.cursor(beginning, 1))
	equal(t, served, []int32{1})
	equal(t, failures, nil)
}

// From the leader, that error would mean that the records have expired.
func TestAFollowerThatLacksTheOffsetIsLeftForTheLeader(t *testing.T) {
	r := newRacks(t)
	r.mu.Lock()
	r.fault = kafka.OffsetOutOfRange
	r.mu.Unlock()
	served, failures := r.readThrough(r.cursor(beginning, 1))
	equal(t, served, []int32{0})
	equal(t, len(failures), 1)
	equal(t, errors.Is(failures[0], ErrMoved), false)
}

func TestADetourEnds(t *testing.T) {
	r := newRacks(t)
	c := r.cursor(beginning, 1)
	c.detour = &detour{follower: noFollower, until: time.Now()}
	served, _ := r.readThrough(c)
	equal(t, served, []int32{0, 1})
}
