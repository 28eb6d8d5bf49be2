// Package apache runs real Apache Kafka on loopback for tests. It needs Java, and Maven
// on the first use. A missing one is a failure, as whoever asks for this broker means it.
package apache

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// User and Password are the SASL PLAIN login that [Cluster.LoginBrokers] take.
const (
	User     = "headcount"
	Password = "right-horse-battery"
)

const (
	clusterID    = "aGVhZGNvdW50LXRlc3RzAA"
	startTimeout = 3 * time.Minute
)

//go:embed server.properties
var sharedProperties string

// Cluster is KRaft brokers with ids from 0. The first is also the controller.
type Cluster struct {
	// Brokers and LoginBrokers hold each broker's host:port, without and with SASL. A restart keeps them.
	Brokers, LoginBrokers []string

	dir   string
	nodes []*testrig.Process
}

// Start returns a cluster with no topics, for this test alone. Every broker holds a replica of each topic.
// Each of more gives a broker further lines of properties, which win over the usual ones.
func Start(t testing.TB, brokers int, more ...func(c *Cluster, id int) string) *Cluster {
	t.Helper()
	dir, err := stack.NewTempDir()
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{dir: dir.Path, nodes: make([]*testrig.Process, brokers)}
	t.Cleanup(func() {
		for id := range c.nodes {
			c.Kill(id)
		}
		if err := dir.Remove(); err != nil {
			t.Error(err)
		}
	})
	address := func() string { return fmt.Sprintf("127.0.0.1:%d", testrig.FreePort(t)) }
	controller := address()
	for range brokers {
		c.Brokers, c.LoginBrokers = append(c.Brokers, address()), append(c.LoginBrokers, address())
	}
	group, ctx := errgroup.WithContext(t.Context())
	for id := range brokers {
		properties := c.properties(id, controller)
		for _, lines := range more {
			properties += lines(c, id)
		}
		group.Go(func() error {
			if err := c.format(id, properties); err != nil {
				return err
			}
			return c.Restart(ctx, id)
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Cluster) propertiesFile(id int) string {
	return filepath.Join(c.dir, fmt.Sprintf("%d.properties", id))
}

func (c *Cluster) properties(id int, controller string) string {
	roles, listeners := "broker", "PLAINTEXT://"+c.Brokers[id]+",LOGIN://"+c.LoginBrokers[id]
	if id == 0 {
		roles, listeners = roles+",controller", listeners+",CONTROLLER://"+controller
	}
	var text strings.Builder
	text.WriteString(sharedProperties)
	for key, value := range map[string]any{
		"node.id":                  id,
		"process.roles":            roles,
		"listeners":                listeners,
		"controller.quorum.voters": "0@" + controller,
		"log.dirs":                 filepath.Join(c.dir, fmt.Sprint(id)),

		"default.replication.factor":               len(c.nodes),
		"offsets.topic.replication.factor":         len(c.nodes),
		"transaction.state.log.replication.factor": len(c.nodes),

		"listener.name.login.plain.sasl.jaas.config": fmt.Sprintf(
			"org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;", User, Password),
	} {
		fmt.Fprintf(&text, "%s=%v\n", key, value)
	}
	return text.String()
}

func (c *Cluster) format(id int, properties string) error {
	if err := os.WriteFile(c.propertiesFile(id), []byte(properties), 0o600); err != nil {
		return err
	}
	tool, err := Java("kafka.tools.StorageTool", "format", "-t", clusterID, "-c", c.propertiesFile(id))
	if err != nil {
		return err
	}
	if err := tool.Wait(); err != nil {
		return fmt.Errorf("format broker %d: %w\n%s", id, err, tool.Output())
	}
	return nil
}

// Kill ends a broker with SIGKILL. Its data is kept.
func (c *Cluster) Kill(id int) {
	if c.nodes[id] != nil {
		c.nodes[id].Kill()
	}
}

// Restart starts a broker again, killing it first if it runs, and returns once it serves clients.
// That needs the controller, so restart broker 0 before any other.
func (c *Cluster) Restart(ctx context.Context, id int) error {
	c.Kill(id)
	node, err := Java("kafka.Kafka", c.propertiesFile(id))
	if err != nil {
		return err
	}
	c.nodes[id] = node
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !c.serves(ctx, id) {
		select {
		case <-node.Done():
			return fmt.Errorf("broker %d ended: %w\n%s", id, node.Wait(), node.Output())
		case <-ctx.Done():
			return fmt.Errorf("start broker %d: %w\n%s", id, ctx.Err(), node.Output())
		case <-time.After(200 * time.Millisecond):
		}
	}
	return nil
}

// serves reports whether a broker lists itself, as it does once the controller has let it in.
func (c *Cluster) serves(ctx context.Context, id int) bool {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Brokers[id]), kgo.RequestRetries(0))
	if err != nil {
		return false
	}
	defer client.Close()
	meta, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return false
	}
	for _, broker := range meta.Brokers {
		if int(broker.NodeID) == id {
			return true
		}
	}
	return false
}
