package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

// patience only tells stuck from slow, so it is long. It also bounds the life of each process that a test starts.
const patience = 15 * time.Minute

func TestMain(m *testing.M) { testrig.Main(m) }

// site is a topic, a database, and the settings that name them.
type site struct {
	t     *testing.T
	kafka *stack.Kafka
	dsn   string
	env   []string
	batch *api // see inBatch
}

// newSite has a database with the schema, and no rows.
func newSite(t *testing.T, partitions int, opts ...kfake.Opt) *site {
	return siteAt(t, migratedDatabase(t), partitions, opts...)
}

func migratedDatabase(t *testing.T) string {
	return testrig.MigratedClickHouse(t, func(dsn string) { (&site{t: t}).run("migrate", "--clickhouse.dsn", dsn) })
}

// bareSite names a database that does not exist yet.
func bareSite(t *testing.T, partitions int) *site {
	return siteAt(t, testrig.ClickHouse(t), partitions)
}

func siteAt(t *testing.T, dsn string, partitions int, opts ...kfake.Opt) *site {
	s := &site{t: t, kafka: testrig.Kafka(t, partitions, opts...), dsn: dsn}
	s.set("kafka.brokers", strings.Join(s.kafka.Brokers, ","))
	s.set("clickhouse.dsn", s.dsn)
	s.set("kafka.session_timeout", "3s")
	s.set("http.addr", "off")
	s.set("rollup.schedule", "off") // or a test would depend on the hour
	s.deleteAtOnce()
	return s
}

// deleteAtOnce saves waiting. A test that reads while rows are deleted sets a delay of its own.
func (s *site) deleteAtOnce() {
	if !testrig.IsOtherBinary() {
		s.set("clickhouse.delete_delay", "0s")
	}
}

func (s *site) set(key, value string) {
	s.env = append(s.env, "HEADCOUNT_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
}

func (s *site) configure(yaml string) { s.set("config", s.file("headcount.yaml", yaml)) }

func (s *site) file(name, content string) string {
	path := filepath.Join(s.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *site) command(args ...string) *exec.Cmd {
	binary := testrig.Binary(s.t)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(os.Environ(), s.env...)
	return cmd
}

// run returns the standard output of a command that must succeed.
func (s *site) run(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("headcount %v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

// told returns both streams of a command that must succeed.
func (s *site) told(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("headcount %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// refused runs a command that must fail with the given words, and returns its output.
func (s *site) refused(args []string, words ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil || bytes.Contains(out, []byte("DATA RACE")) {
		s.t.Fatalf("headcount %v was not refused:\n%s", args, out)
	}
	contains(s.t, string(out), words...)
	return string(out)
}

var drain = []string{"run", "--drain"}

func (s *site) drain(args ...string) {
	s.t.Helper()
	s.run(append([]string{"run", "--drain"}, args...)...)
}

// replay has all that Kafka holds read again.
func (s *site) replay() {
	s.t.Helper()
	testrig.Exec(s.t, s.dsn, "TRUNCATE TABLE checkpoints")
	s.drain()
}

func (s *site) produce(values [][]byte) { testrig.Produce(s.t, s.kafka.Brokers, "events", values) }

func (s *site) send(values ...string) {
	records := make([][]byte, len(values))
	for i, value := range values {
		records[i] = []byte(value)
	}
	s.produce(records)
}

// want holds a query's rows, in any order, against lines of cells with | between them.
func (s *site) want(sql string, rows ...string) {
	s.t.Helper()
	recount.Same(s.t, s.dsn, cells(rows), sql)
}

func cells(rows []string) (all [][]string) {
	for _, row := range rows {
		all = append(all, strings.Split(row, "|"))
	}
	return all
}

func (s *site) cell(sql string) string {
	s.t.Helper()
	return testrig.Query(s.t, s.dsn, sql)[0][0]
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; {
		asked := time.Now()
		if happened() {
			return
		}
		if asked.After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		// Asking must leave most of the machine to what is waited for.
		time.Sleep(min(25*time.Millisecond+2*time.Since(asked), time.Second))
	}
}

// process is a command left running.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	mu  sync.Mutex
	out bytes.Buffer
}

func (s *site) start(args ...string) *process {
	p := &process{t: s.t, cmd: s.command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		p.kill()
		if strings.Contains(p.String(), "DATA RACE") {
			s.t.Fail()
		}
		if s.t.Failed() {
			s.t.Logf("headcount %v:\n%s", args, p)
		}
	})
	return p
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(b)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (p *process) await(words string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%q in the output", words), func() bool { return strings.Contains(p.String(), words) })
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) stop() {
	p.t.Helper()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("after SIGTERM: %v", err)
	}
}

// watchFetches signals once the worker has fetched from an offset twice. The first of those
// waits half a second, so it has by then counted all before that offset.
func (s *site) watchFetches(offset int64) <-chan struct{} {
	seen, fetches := make(chan struct{}), 0
	s.kafka.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset == offset {
			fetches++
			if fetches == 2 {
				close(seen)
			}
		}
		return nil, nil, false
	})
	return seen
}
