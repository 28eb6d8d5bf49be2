package faults

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

var (
	kafkaFlag      = flag.String("kafka", "kfake", "the broker: kfake or apache")
	faultsFlag     = flag.Int("faults", 0, "faults to inject; never fewer than one of each kind")
	eventsFlag     = flag.Int("events", 200_000, "events to send, at least")
	partitionsFlag = flag.Int("partitions", 8, "partitions that the round starts with; at least 4, so that each worker has one")
	seedFlag       = flag.Uint64("seed", 0, "seed of the events and the faults; 0 picks one")
)

const (
	topic    = "events"
	database = "headcount"
)

// patience only tells stuck from slow, so it is long: the workers keep ClickHouse busy, and on a shared machine a seal takes minutes.
// An update outlasts all the other faults, as a database that is made again is counted anew. So it grows with the round.
func patience() time.Duration {
	return time.Duration(15+*eventsFlag/1_000_000+*faultsFlag/50) * time.Minute
}

func TestMain(m *testing.M) { testrig.Main(m) }

// rig is one test's servers. Its methods return errors, as faults run outside the test's goroutine.
type rig struct {
	t        *testing.T
	binary   string
	settings string // a file, or empty
	kafka    *kafka
	house    *stack.ClickHouse
	db       clickhouse.Conn

	// ctx ends at the first failure, so that nothing goes on waiting for what has died.
	ctx  context.Context
	fail context.CancelCauseFunc
}

func newRig(t *testing.T, brokers, partitions int) *rig {
	r := &rig{t: t, binary: testrig.Binary(t), kafka: startKafka(t, brokers, partitions)}
	r.ctx, r.fail = context.WithCancelCause(t.Context())
	var err error
	backups := "<backups><allowed_path>" + t.TempDir() + "</allowed_path></backups>"
	r.house, err = stack.StartClickHouse(r.ctx, stack.ClickHouseOptions{Config: backups, Log: slog.Default()})
	r.must(err)
	t.Cleanup(func() {
		if err := r.house.Close(); err != nil {
			t.Error(err)
		}
	})
	r.run("migrate")
	r.db, err = clickhouse.Open(&clickhouse.Options{Addr: []string{r.house.Native}, Auth: clickhouse.Auth{Database: database}})
	r.must(err)
	t.Cleanup(func() { r.db.Close() })
	return r
}

// must stops the test at err, or at an earlier failure in the background, which is likelier the cause.
func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.fail(err)
	}
	if err := context.Cause(r.ctx); err != nil {
		r.t.Fatal(err)
	}
}

// note logs with the time of day, to be read beside the workers' logs.
func (r *rig) note(format string, args ...any) {
	r.t.Helper()
	r.t.Log(time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (r *rig) addresses(clickHouse string) []string {
	args := []string{"--config", r.settings, "--kafka.brokers", strings.Join(r.kafka.brokers, ","), "--clickhouse.dsn",
		"clickhouse://" + clickHouse + "/" + database, "--rollup.schedule=off"} // so that a seed's faults do not depend on the hour
	if testrig.IsOtherBinary() {
		return args
	}
	return append(args, "--clickhouse.delete_delay=2s") // long enough for some faults to strike during it
}

// run runs a command to its end.
func (r *rig) run(args ...string) {
	r.t.Helper()
	r.must(r.try(args...))
}

// try is run for a command that another fault may rightly fail.
func (r *rig) try(args ...string) error {
	p, err := r.start(args...)
	if err != nil {
		return err
	}
	err = finish(r.ctx, fmt.Sprint("headcount ", args), p)
	if strings.Contains(p.Output(), "DATA RACE") {
		r.fail(err)
	}
	return err
}

func (r *rig) start(args ...string) (*testrig.Process, error) {
	return testrig.Start([]string{"HEADCOUNT_STARTUP_TIMEOUT=1m"}, r.binary, append(args, r.addresses(r.house.Native)...)...)
}

// finish waits for a program to end well.
func finish(ctx context.Context, name string, p *testrig.Process) error {
	ctx, cancel := context.WithTimeout(ctx, patience())
	defer cancel()
	defer context.AfterFunc(ctx, p.Kill)()
	if err := p.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, p.Output())
	}
	return nil
}

// await polls until check passes, and otherwise returns its last complaint.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience())
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("gave up waiting for %s: %w", what, last)
		}
	}
}

// awaitRise waits for a figure to pass its first reading.
func awaitRise(ctx context.Context, what string, read func(context.Context) (float64, error)) error {
	first := -1.0
	return await(ctx, what, func(ctx context.Context) error {
		now, err := read(ctx)
		if err != nil {
			return err
		}
		if first < 0 {
			first = now
		}
		if now <= first {
			return fmt.Errorf("still at %.0f", now)
		}
		return nil
	})
}
