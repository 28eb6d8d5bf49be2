// Package kafkaconn connects kafka-go to the configured cluster, and carries the requests it lacks.
package kafkaconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/retry"
)

const (
	clientID    = "headcount"
	dialTimeout = 5 * time.Second
)

// Conn is a pool of connections to one cluster.
type Conn struct {
	Addr      net.Addr
	Transport *kafka.Transport

	cfg      config.Kafka
	login    *login
	versions sync.Map // broker id to map[int16]int16
}

// New does no I/O beyond reading certificates.
func New(cfg config.Kafka) (*Conn, error) {
	secure, err := cfg.TLS.Client()
	if err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	var mechanism sasl.Mechanism
	user, password := cfg.SASL.Username, string(cfg.SASL.Password)
	switch cfg.SASL.Mechanism {
	case "PLAIN":
		mechanism = plain.Mechanism{Username: user, Password: password}
	case "SCRAM-SHA-256":
		mechanism, err = scram.Mechanism(scram.SHA256, user, password)
	case "SCRAM-SHA-512":
		mechanism, err = scram.Mechanism(scram.SHA512, user, password)
	}
	if err != nil {
		// The library's own message quotes the password.
		return nil, errors.New("kafka.sasl: the username or password has a character that SCRAM forbids")
	}
	watched := &login{Mechanism: mechanism}
	if mechanism != nil {
		mechanism = watched
	}
	return &Conn{
		cfg:   cfg,
		login: watched,
		Addr:  kafka.TCP(cfg.Brokers...),
		Transport: &kafka.Transport{
			ClientID: clientID, TLS: secure, SASL: mechanism, DialTimeout: dialTimeout,
			MetadataTTL: 3 * time.Second, MetadataTopics: cfg.Topics,
		},
	}, nil
}

// Close drops the connections.
func (c *Conn) Close() { c.Transport.CloseIdleConnections() }

// explained is an error that already names the cluster.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

// Explain names the cluster in an error, once, and makes a refusal of one that waiting cannot cure.
func (c *Conn) Explain(err error) error {
	if err == nil || retry.Refused(err) || errors.As(err, new(explained)) {
		return err
	}
	return explained{c.advise(err)}
}

func (c *Conn) advise(err error) error {
	at := "kafka at " + strings.Join(c.cfg.Brokers, ",")
	var code kafka.Error
	var network net.Error
	var op *net.OpError
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return retry.Refuse("%s: %w; check kafka.tls.ca_file and kafka.tls.server_name", at, err)
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return retry.Refuse("%s refused the login of %q; check kafka.sasl.username and kafka.sasl.password", at, c.cfg.SASL.Username)
	case errors.Is(err, kafka.UnsupportedSASLMechanism), errors.Is(err, kafka.IllegalSASLState):
		return retry.Refuse("%s does not take SASL %s; check kafka.sasl.mechanism", at, c.cfg.SASL.Mechanism)
	case errors.Is(err, kafka.InvalidSessionTimeout):
		return retry.Refuse("%s does not allow a kafka.session_timeout of %v; see its group.min.session.timeout.ms",
			at, c.cfg.SessionTimeout)
	case errors.Is(err, kafka.InconsistentGroupProtocol):
		return retry.Refuse("%s: another program uses the group %q; set kafka.group", at, c.cfg.Group)
	case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.GroupAuthorizationFailed):
		return retry.Refuse("%s: %w; grant Read on the group, and Read and DescribeConfigs on the topics", at, err)
	case errors.As(err, &code):
		return fmt.Errorf("%s: %w", at, err)
	case errors.As(err, &network) && (network.Timeout() || isDial(err)):
		return fmt.Errorf("cannot reach %s (kafka.brokers): %w", at, err)
	case c.login.unanswered.Load() && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
		// Some brokers answer a wrong password so. One that is stopping does too, so it is no refusal.
		return fmt.Errorf("%s hung up at the login of %q; check kafka.sasl.username and kafka.sasl.password", at, c.cfg.SASL.Username)
	case errors.As(err, &op) && op.Op == "remote error":
		return fmt.Errorf("%s: %w; check kafka.tls.cert_file and kafka.tls.key_file", at, err)
	}
	// A broker answers a wrong protocol, or a missing login, by hanging up.
	return fmt.Errorf("%s: %w; if this lasts, check kafka.tls and the login in kafka.sasl", at, err)
}

func isDial(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}
