package kafkaconn

import (
	"bytes"
	"encoding/binary"
	"net"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
)

// recorder keeps all that a broker reads, by connection.
type recorder struct {
	net.Listener
	mu    sync.Mutex
	conns []*recorded
}

type recorded struct {
	net.Conn
	mu   *sync.Mutex
	read []byte
}

func (r *recorder) Accept() (net.Conn, error) {
	conn, err := r.Listener.Accept()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, &recorded{Conn: conn, mu: &r.mu})
	return r.conns[len(r.conns)-1], nil
}

func (c *recorded) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = append(c.read, into[:n]...)
	return n, err
}

// take returns the whole requests that were read since the last call, without their lengths.
func (r *recorder) take() (requests [][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		for len(c.read) >= 4 && len(c.read) >= 4+int(binary.BigEndian.Uint32(c.read)) {
			end := 4 + binary.BigEndian.Uint32(c.read)
			requests, c.read = append(requests, c.read[4:end]), c.read[end:]
		}
	}
	return requests
}

func TestEveryRequestHasTheClientID(t *testing.T) {
	t.Parallel()
	broker := new(recorder)
	listen := func(network, address string) (_ net.Listener, err error) {
		broker.Listener, err = net.Listen(network, address)
		return broker, err
	}
	k := testrig.Kafka(t, 1, kfake.ListenFn(listen), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "right"))
	broker.take()
	cfg := config.Kafka{Brokers: k.Brokers, ClientID: "headcount,ws_az=eu-west-1a"}
	cfg.SASL.Mechanism, cfg.SASL.Username, cfg.SASL.Password = "PLAIN", "ann", "right"
	conn := connect(t, cfg)
	if _, err := conn.Retention(t.Context(), "events"); err != nil {
		t.Fatal(err)
	}
	testrig.Produce(t, k.Brokers, "events", [][]byte{[]byte("{}")}, conn.ProducerOptions()...)

	const idAt = 10 // after the key, the version, the correlation id and the id's length
	seen := map[kmsg.Key]bool{}
	for _, request := range broker.take() {
		key := kmsg.Key(binary.BigEndian.Uint16(request))
		seen[key] = true
		if !bytes.HasPrefix(request[idAt:], []byte(cfg.ClientID)) {
			t.Errorf("%s starts %.40q", key.Name(), request)
		}
	}
	for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.SASLAuthenticate, kmsg.Metadata, kmsg.DescribeConfigs, kmsg.Produce} {
		if !seen[key] {
			t.Errorf("no %s was seen", key.Name())
		}
	}
}
