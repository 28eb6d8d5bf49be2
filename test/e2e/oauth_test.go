package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
	"github.com/headcount/headcount/test/testrig/recount"
)

// startIssuer gives unsigned tokens of eight seconds, which Kafka's own validator for trials takes.
func startIssuer(t *testing.T) string {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.PostFormValue("client_secret") != rightPassword || r.PostFormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
			return
		}
		claims := fmt.Appendf(nil, `{"sub":%q,"scope":%q,"exp":%.3f}`,
			r.PostFormValue("client_id"), r.PostFormValue("scope"), float64(time.Now().UnixMilli())/1000+8)
		encode := base64.RawURLEncoding.EncodeToString
		fmt.Fprintf(w, `{"token_type":"Bearer","expires_in":8,"access_token":"%s.%s."}`, encode([]byte(`{"alg":"none"}`)), encode(claims))
	}))
	t.Cleanup(issuer.Close)
	return issuer.URL
}

// tap stands at the address that a broker gives out, and notes what passes.
type tap struct {
	net.Listener
	answered atomic.Int64 // bytes
	joins    atomic.Int64
	beaters  atomic.Int64 // connections that have carried a heartbeat
}

func (p *tap) Write(answer []byte) (int, error) {
	p.answered.Add(int64(len(answer)))
	return len(answer), nil
}

func startTap(t *testing.T, broker string) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &tap{Listener: listener}
	go func() {
		for client, err := p.Accept(); err == nil; client, err = p.Accept() {
			go p.forward(client, broker)
		}
	}()
	return p
}

func (p *tap) forward(client net.Conn, address string) {
	defer client.Close()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer broker.Close()
		p.watch(io.TeeReader(client, broker))
	}()
	_, _ = io.Copy(io.MultiWriter(client, p), broker)
}

func (p *tap) watch(requests io.Reader) {
	var head struct {
		Size int32
		Key  kmsg.Key
	}
	noteBeat := sync.OnceFunc(func() { p.beaters.Add(1) })
	for binary.Read(requests, binary.BigEndian, &head) == nil {
		switch head.Key {
		case kmsg.JoinGroup:
			p.joins.Add(1)
		case kmsg.Heartbeat:
			noteBeat()
		}
		_, _ = io.CopyN(io.Discard, requests, int64(head.Size)-2)
	}
}

// halfSession is when the worker renews one, with a heartbeat's pause to spare.
const halfSession = 3 * time.Second

const guardedBroker = `
broker.rack=rack%d
replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector
advertised.listeners=PLAINTEXT://%s,LOGIN://%s
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
sasl.enabled.mechanisms=OAUTHBEARER
connections.max.reauth.ms=4000
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
  unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
`

var documentedACL = regexp.MustCompile(`--allow-principal (\S+)((?: --operation \w+)+) --(topic|group) (\S+)`)

// grantAsDocumented gives the ACLs of docs/kafka.md, and no others.
func grantAsDocumented(t *testing.T, admin *kadm.Client) {
	for _, line := range documentedACL.FindAllStringSubmatch(read(t, "docs/kafka.md"), -1) {
		var operations []kadm.ACLOperation
		for name := range strings.FieldsSeq(strings.ReplaceAll(line[2], "--operation", "")) {
			operation, err := kmsg.ParseACLOperation(name)
			noError(t, err)
			operations = append(operations, operation)
		}
		acl := kadm.NewACLs().Allow(line[1]).Operations(operations...).ResourcePatternType(kadm.ACLPatternLiteral)
		map[string]func(...string) *kadm.ACLBuilder{"topic": acl.Topics, "group": acl.Groups}[line[3]](line[4])
		_, err := admin.CreateACLs(t.Context(), acl)
		noError(t, err)
	}
}

// The two brokers are in two racks, and each leads half of the partitions. They end every session after four seconds.
func TestLongOAuthRacksAndACLsOnApacheKafka(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	var taps []*tap
	cluster := apache.Start(t, 2, func(c *apache.Cluster, id int) string {
		taps = append(taps, startTap(t, c.LoginBrokers[id]))
		return fmt.Sprintf(guardedBroker, id, c.Brokers[id], taps[id].Addr())
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...))
	noError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(t.Context(), 4, 2, nil, "events")
	noError(t, err)
	grantAsDocumented(t, admin)

	s := (&site{t: t, dsn: testrig.ClickHouse(t)}).with(t,
		"kafka.brokers="+taps[0].Addr().String(), "kafka.sasl.mechanism=OAUTHBEARER", "http.addr=off",
		"kafka.oauth.token_url="+startIssuer(t), "kafka.oauth.client_id=headcount", "kafka.oauth.client_secret="+rightPassword,
		"kafka.oauth.scopes=kafka", "kafka.oauth.extensions=logicalCluster=lkc-1", "flush.interval=500ms", "startup.timeout=1m")
	s.set("clickhouse.dsn", s.dsn)
	want, events := recount.New(), recount.NewEvents(5, 2, 1000, 10)
	lines := bytes.Join(events.Take(100, want), []byte("\n"))
	s.with(t, "kafka.oauth.client_id=sender").run("send", s.file("events.jsonl", string(lines)))

	worker := s.start("run", "--kafka.rack=rack1", "--log.level=debug")
	worker.await("flushed")
	joins := func() int64 { return taps[0].joins.Load() + taps[1].joins.Load() }
	beaters := func() int64 { return taps[0].beaters.Load() + taps[1].beaters.Load() }
	joined, startingUp, began, sent := joins(), len(worker.String()), time.Now(), 100
	far, near := taps[0].answered.Load(), taps[1].answered.Load()
	eventually(t, "ten renewals, or a rebalance", func() bool {
		testrig.Produce(t, cluster.Brokers, "events", events.Take(1000, want), kgo.ProducerBatchCompression(kgo.NoCompression()))
		sent += 1000
		time.Sleep(time.Second)
		return time.Since(began) > 10*halfSession || joins() != joined
	})
	eventually(t, "all events", func() bool {
		return s.cell("SELECT min(counted + ignored + rejected) FROM progress") == fmt.Sprint(sent)
	})
	worker.stop()
	far, near = taps[0].answered.Load()-far, taps[1].answered.Load()-near
	t.Logf("%d sessions carried heartbeats; %d bytes came from afar, and %d from near", beaters(), far, near)
	if log := worker.String()[startingUp:]; joins() != joined || strings.Contains(log, "waiting to try again") || beaters() <= 10 {
		t.Errorf("the worker was disturbed, and joined %d more times", joins()-joined)
	}
	if far*10 > near {
		t.Errorf("%d bytes came from the other rack, and %d from the worker's own", far, near)
	}
	keepsSecrets(t, worker.String())
	want.Check(t, s.dsn)
	s.run("status")

	contains(t, s.told("run", "--drain", "--kafka.rack=zone1"), "kafka.rack has no effect", "rack0", "rack1")
	for setting, words := range map[string][]string{
		"kafka.oauth.client_secret=" + wrongPassword: {"invalid_client", "kafka.oauth.client_secret"},
		"kafka.oauth.scopes=mail":                    {`refused the login of the client "headcount"`, "insufficient_scope"},
		"kafka.oauth.client_id=sender":               {"DescribeConfigs on the topics"},
	} {
		s.with(t, setting).failsInOneLine([][]string{{"run"}}, words...)
	}
}
