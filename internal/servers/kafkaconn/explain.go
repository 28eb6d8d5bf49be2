package kafkaconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/headcount/headcount/internal/retry"
)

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
	var network net.Error
	var op *net.OpError
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return retry.Refuse("%s: %w; check kafka.tls.ca_file and kafka.tls.server_name", at, err)
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return c.login.refused(at, err)
	case errors.Is(err, kafka.UnsupportedSASLMechanism), errors.Is(err, kafka.IllegalSASLState):
		return retry.Refuse("%s does not take SASL %s; check kafka.sasl.mechanism", at, c.cfg.SASL.Mechanism)
	case errors.Is(err, kafka.InvalidSessionTimeout):
		return retry.Refuse("%s does not allow a kafka.session_timeout of %v; see its group.min.session.timeout.ms",
			at, c.cfg.SessionTimeout)
	case errors.Is(err, kafka.InconsistentGroupProtocol):
		return retry.Refuse("%s: another program uses the group %q; set kafka.group", at, c.cfg.Group)
	case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.GroupAuthorizationFailed):
		return retry.Refuse("%s: %w; grant Read on the group, and Read and DescribeConfigs on the topics", at, err)
	case errors.As(err, new(kafka.Error)):
		return fmt.Errorf("%s: %w", at, err)
	case errors.As(err, &network) && network.Timeout(), errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("cannot reach %s (kafka.brokers): %w", at, err)
	case errors.Is(err, errHungUp):
		// Some brokers answer a wrong password so. One that is stopping does too, so it is no refusal.
		return fmt.Errorf("%s hung up at the login of %s; check %s", at, c.login.who, c.login.check)
	case errors.As(err, &op) && op.Op == "remote error":
		return fmt.Errorf("%s: %w; check kafka.tls.cert_file and kafka.tls.key_file", at, err)
	}
	// A broker answers a wrong protocol, or a missing login, by hanging up.
	return fmt.Errorf("%s: %w; if this lasts, check kafka.tls and the login in kafka.sasl", at, err)
}
