package kafkaconn

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/base/retry"
)

// AnyBroker sends a request over the bootstrap connection.
const AnyBroker = -1

const (
	requestTimeout = 15 * time.Second
	maxResponse    = 256 << 20
	correlationID  = 0x68630001 // far from the ids kafka-go counts up on the same connection
)

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// exchange rides on kafka-go's routing, pooling, TLS and SASL, but reads the answer itself:
// kafka-go's own decoding delivers aborted records, skips the CRC and costs ten times as much.
type exchange struct {
	key    int16
	broker int32
	wire   []byte
	room   func(size int) ([]byte, error)
	buf    []byte
}

var _ interface {
	protocol.RawExchanger
	protocol.BrokerMessage
} = (*exchange)(nil)

func (e *exchange) ApiKey() protocol.ApiKey                 { return protocol.ApiKey(e.key) }
func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: e.broker}, nil
}

func (e *exchange) RawExchange(rw io.ReadWriter) (protocol.Message, error) {
	if _, err := rw.Write(e.wire); err != nil {
		return nil, err
	}
	var header [8]byte
	if _, err := io.ReadFull(rw, header[:]); err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(header[:]))) - 4
	if size < 0 || size > maxResponse || binary.BigEndian.Uint32(header[4:]) != correlationID {
		return nil, errors.New("the answer is not a Kafka response")
	}
	var err error
	if e.buf, err = e.room(size); err != nil {
		return nil, err
	}
	_, err = io.ReadFull(rw, e.buf)
	return e, err
}

// Room gives the bytes that a response is read into. It is called on the connection's goroutine,
// which may still write into them after a request has failed.
type Room func(ctx context.Context, size int) ([]byte, error)

// Ask sends req at the highest version from oldest to newest that the broker knows. Room may be nil.
func (c *Conn) Ask(ctx context.Context, broker int32, req kmsg.Request, oldest, newest int16, room Room) (kmsg.Response, error) {
	known, err := c.newestVersion(ctx, broker, req.Key())
	if err != nil {
		return nil, err
	}
	if known < oldest {
		return nil, retry.Refuse("the broker is too old for %s v%d; Kafka 2.3 or later is needed", kmsg.NameForKey(req.Key()), oldest)
	}
	req.SetVersion(min(known, newest))
	res, err := c.roundTrip(ctx, broker, req, room)
	if err != nil {
		c.versions.Delete(broker) // it may come back as another release
	}
	return res, err
}

func (c *Conn) newestVersion(ctx context.Context, broker int32, key int16) (int16, error) {
	if versions, ok := c.versions.Load(broker); ok {
		return versions.(map[int16]int16)[key], nil
	}
	res, err := c.roundTrip(ctx, broker, kmsg.NewPtrApiVersionsRequest(), nil)
	if err != nil {
		return 0, err
	}
	versions := map[int16]int16{}
	for _, api := range res.(*kmsg.ApiVersionsResponse).ApiKeys {
		versions[api.ApiKey] = api.MaxVersion
	}
	c.versions.Store(broker, versions)
	return versions[key], nil
}

func (c *Conn) roundTrip(ctx context.Context, broker int32, req kmsg.Request, room Room) (kmsg.Response, error) {
	timeout := requestTimeout
	if key := kmsg.Key(req.Key()); key == kmsg.JoinGroup || key == kmsg.SyncGroup {
		timeout += c.cfg.SessionTimeout // the broker holds these until the other members have answered
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := &exchange{key: req.Key(), broker: broker, wire: formatter.AppendRequest(nil, req, correlationID)}
	e.room = func(size int) ([]byte, error) {
		if room == nil {
			return make([]byte, size), nil
		}
		return room(ctx, size)
	}
	if _, err := c.Transport.RoundTrip(ctx, c.Addr, e); err != nil {
		return nil, err
	}
	res, body := req.ResponseKind(), e.buf
	res.SetVersion(req.GetVersion())
	if res.IsFlexible() {
		// Kafka defines no tags for the response header, so their count is one zero byte.
		if len(body) == 0 || body[0] != 0 {
			return nil, errors.New("unknown response header")
		}
		body = body[1:]
	}
	if err := res.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("read the %s response: %w", kmsg.NameForKey(req.Key()), err)
	}
	return res, nil
}

// Code turns a response's error code into an error, or nil.
func Code(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}
