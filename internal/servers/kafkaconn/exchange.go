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
)

// AnyBroker sends a request over the bootstrap connection.
const AnyBroker = -1

const (
	requestTimeout = 15 * time.Second
	maxResponse    = 256 << 20
	correlationID  = 0x68630001 // far from the ids kafka-go counts up on the same connection
)

// exchange rides on kafka-go's routing and pooling, but reads the answer itself:
// kafka-go's own decoding delivers aborted records, skips the CRC and costs ten times as much.
type exchange struct {
	req    kmsg.Request
	broker int32
	wire   []byte
	room   func(size int) ([]byte, error)
	buf    []byte
}

func (c *Conn) newExchange(broker int32, req kmsg.Request) *exchange {
	anyRoom := func(size int) ([]byte, error) { return make([]byte, size), nil }
	return &exchange{req: req, broker: broker, wire: c.formatter.AppendRequest(nil, req, correlationID), room: anyRoom}
}

var _ interface {
	protocol.RawExchanger
	protocol.BrokerMessage
} = (*exchange)(nil)

func (e *exchange) ApiKey() protocol.ApiKey                 { return protocol.ApiKey(e.req.Key()) }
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

func (c *Conn) roundTrip(ctx context.Context, broker int32, req kmsg.Request, room Room) (kmsg.Response, error) {
	timeout := requestTimeout
	if key := kmsg.Key(req.Key()); key == kmsg.JoinGroup || key == kmsg.SyncGroup {
		timeout += c.cfg.SessionTimeout // the broker holds these until the other members have answered
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := c.newExchange(broker, req)
	if room != nil {
		e.room = func(size int) ([]byte, error) { return room(ctx, size) }
	}
	if _, err := c.transport.RoundTrip(ctx, c.addr, e); err != nil {
		return nil, err
	}
	return e.response()
}

// converse makes a request on a connection that kafka-go is not using.
func (c *Conn) converse(conn io.ReadWriter, req kmsg.Request) (kmsg.Response, error) {
	e := c.newExchange(AnyBroker, req)
	if _, err := e.RawExchange(conn); err != nil {
		return nil, err
	}
	return e.response()
}

func (e *exchange) response() (kmsg.Response, error) {
	res, body := e.req.ResponseKind(), e.buf
	res.SetVersion(e.req.GetVersion())
	if res.IsFlexible() {
		// Kafka defines no tags for the response header, so their count is one zero byte.
		if len(body) == 0 || body[0] != 0 {
			return nil, errors.New("unknown response header")
		}
		body = body[1:]
	}
	if err := res.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("read the %s response: %w", kmsg.NameForKey(e.req.Key()), err)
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
