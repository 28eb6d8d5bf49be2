// Package kafkaconn connects to the configured Kafka cluster, and carries every request that headcount makes but those of a producer.
//
// kafka-go provides only the pool of connections. Its decoding loses what a reader must know, so requests are franz-go's kmsg, and go
// through its RawExchanger hook, which a test guards. It also has no OAUTHBEARER, and never renews a login. So each connection is
// logged in as it is dialled, with franz-go's mechanisms, and is replaced between two requests before its login ends.
package kafkaconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
)

const (
	usualClientID = "headcount"
	// dialTimeout includes TLS and the login. connectTimeout is shorter, which leaves time to try another broker.
	dialTimeout    = 5 * time.Second
	connectTimeout = 3 * time.Second
)

// Conn is a pool of connections to one cluster.
type Conn struct {
	cfg       config.Kafka
	formatter *kmsg.RequestFormatter
	tls       *tls.Config // nil without TLS
	login     *login      // nil without SASL
	transport *kafka.Transport
	addr      net.Addr
	offers    sync.Map // broker id to offer
}

// New does no I/O beyond reading files.
func New(cfg config.Kafka) (*Conn, error) {
	cfg.ClientID = cmp.Or(cfg.ClientID, usualClientID)
	c := &Conn{cfg: cfg, formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(cfg.ClientID)), addr: kafka.TCP(cfg.Brokers...)}
	var err error
	if c.tls, err = cfg.TLS.Client(); err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	if c.login, err = newLogin(cfg); err != nil {
		return nil, err
	}
	c.transport = &kafka.Transport{
		ClientID: cfg.ClientID, Dial: c.dial, DialTimeout: dialTimeout,
		MetadataTTL: 3 * time.Second, MetadataTopics: cfg.Topics,
	}
	return c, nil
}

// Close drops the connections.
func (c *Conn) Close() { c.transport.CloseIdleConnections() }

// ProducerOptions connect franz-go to the same cluster, with the same login.
func (c *Conn) ProducerOptions() []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(c.cfg.Brokers...), kgo.ClientID(c.cfg.ClientID), kgo.DialTLSConfig(c.tls)}
	if c.login != nil {
		options = append(options, kgo.SASL(c.login.mechanism))
	}
	return options
}

// dial hands kafka-go a connection that is already logged in, as its own login never renews a session.
func (c *Conn) dial(ctx context.Context, network, address string) (net.Conn, error) {
	s := &session{connect: func(ctx context.Context) (net.Conn, time.Time, error) { return c.connect(ctx, network, address) }}
	conn, endsAt, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	s.use(conn, endsAt)
	return s, nil
}

func (c *Conn) connect(ctx context.Context, network, address string) (conn net.Conn, endsAt time.Time, err error) {
	plain := &net.Dialer{Timeout: connectTimeout}
	open := plain.DialContext
	if c.tls != nil {
		open = (&tls.Dialer{NetDialer: plain, Config: c.tls}).DialContext
	}
	if conn, err = open(ctx, network, address); err != nil || c.login == nil {
		return conn, endsAt, err
	}
	if endsAt, err = c.logIn(ctx, conn, address); err != nil {
		conn.Close()
	}
	return conn, endsAt, err
}
