package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
)

// span is a range of a request's versions.
type span struct{ oldest, newest int16 }

// spoken has every request that we make, with the versions that will do.
var spoken = map[kmsg.Key]span{
	kmsg.SASLHandshake:        {1, 1},
	kmsg.SASLAuthenticate:     {0, 1},
	kmsg.Metadata:             {4, 12}, // before 4, asking for a topic creates it
	kmsg.ListOffsets:          {2, 7},  // this and Fetch begin where transactions do
	kmsg.Fetch:                {4, 13},
	kmsg.OffsetForLeaderEpoch: {2, 4},
	kmsg.DescribeConfigs:      {0, 4},
	kmsg.FindCoordinator:      {0, 3},
	kmsg.JoinGroup:            {1, 5},
	kmsg.SyncGroup:            {0, 3},
	kmsg.DescribeGroups:       {0, 4},
	kmsg.Heartbeat:            {0, 3},
	kmsg.LeaveGroup:           {0, 2},
	kmsg.OffsetCommit:         {2, 7},
}

// The versions at which Metadata gained leaders' epochs, and at which Fetch gained a rack and lost its topics' names.
const (
	metadataWithEpochs = 7
	fetchWithRack      = 11
	fetchByID          = 13
)

// ErrLacking is wrapped by the refusal of a request that the broker does not offer.
var ErrLacking = errors.New("the broker lacks a request that headcount needs")

// offer has the versions of the requests that a broker takes.
type offer map[kmsg.Key]span

func offerOf(versions kmsg.Response) offer {
	o := offer{}
	for _, api := range versions.(*kmsg.ApiVersionsResponse).ApiKeys {
		o[kmsg.Key(api.ApiKey)] = span{api.MinVersion, api.MaxVersion}
	}
	return o
}

// best returns the newest of the wanted versions that the broker takes.
func (o offer) best(key kmsg.Key, wanted span) (int16, error) {
	offered, known := o[key]
	version := min(offered.newest, wanted.newest)
	if known && version >= max(offered.oldest, wanted.oldest) {
		return version, nil
	}
	has := "none"
	if known {
		has = fmt.Sprintf("%d to %d", offered.oldest, offered.newest)
	}
	return 0, retry.Refuse("%w: %s, in a version from %d to %d, where it offers %s; Apache Kafka 2.3 and later have them all",
		ErrLacking, key.Name(), wanted.oldest, wanted.newest, has)
}

func (o offer) setVersion(req kmsg.Request) error {
	key := kmsg.Key(req.Key())
	wanted := spoken[key]
	if fetch, is := req.(*kmsg.FetchRequest); is && slices.ContainsFunc(fetch.Topics, lacksID) {
		wanted.newest = fetchByID - 1
	}
	version, err := o.best(key, wanted)
	req.SetVersion(version)
	return err
}

func lacksID(topic kmsg.FetchRequestTopic) bool { return topic.TopicID == [16]byte{} }

// Ask sends one of the spoken requests, in the newest version that both sides know.
func (c *Conn) Ask(ctx context.Context, broker int32, req kmsg.Request) (kmsg.Response, error) {
	return c.AskInto(ctx, broker, req, nil)
}

// AskInto is Ask for a response whose memory is rationed. Room may be nil.
func (c *Conn) AskInto(ctx context.Context, broker int32, req kmsg.Request, room Room) (kmsg.Response, error) {
	o, err := c.offerAt(ctx, broker)
	if err != nil {
		return nil, err
	}
	if err := o.setVersion(req); err != nil {
		return nil, err
	}
	res, err := c.roundTrip(ctx, broker, req, room)
	if err != nil {
		c.offers.Delete(broker) // it may come back as another release
	}
	return res, err
}

func (c *Conn) offerAt(ctx context.Context, broker int32) (offer, error) {
	if o, known := c.offers.Load(broker); known {
		return o.(offer), nil
	}
	res, err := c.roundTrip(ctx, broker, kmsg.NewPtrApiVersionsRequest(), nil)
	if err != nil {
		return nil, err
	}
	o := offerOf(res)
	c.offers.Store(broker, o)
	return o, nil
}
