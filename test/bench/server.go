package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/prometheus/procfs"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
)

// usage is what one process took.
type usage struct {
	cpu  float64 // seconds
	peak uint64  // resident bytes
}

func usageOf(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	return usage{stat.CPUTime(), status.VmHWM}, err
}

// cost is what a contender took.
type cost struct {
	worker, server usage
	wall           time.Duration
	disk           uint64
}

func (c cost) cpu() float64 { return c.worker.cpu + c.server.cpu }

var costColumns = []string{"CPU ns/event", "worker", "server", "wall s", "worker MiB", "server MiB", "disk MiB"}

func (c cost) cells(events int) []any {
	each := func(seconds float64) int { return int(seconds * 1e9 / float64(events)) }
	return []any{each(c.cpu()), each(c.worker.cpu), each(c.server.cpu), fmt.Sprintf("%.1f", c.wall.Seconds()),
		c.worker.peak >> 20, c.server.peak >> 20, c.disk >> 20}
}

func show(c cost, events int) {
	_ = table.Table{Columns: costColumns, Rows: [][]any{c.cells(events)}}.Write(os.Stdout, "table")
}

// server is a ClickHouse that one contender has to itself.
type server struct {
	*stack.ClickHouse
	*query.DB
	before    usage
	workerPID int
}

func newServer(ctx context.Context) (*server, error) {
	ch, err := stack.StartClickHouse(ctx, stack.ClickHouseOptions{
		Config: "<backups><allowed_path>" + os.TempDir() + "</allowed_path></backups>",
	})
	if err != nil {
		return nil, err
	}
	dsn := fmt.Sprint(ch.DSN("default"), "?dial_timeout=1m&max_open_conns=", clients, "&max_idle_conns=", clients)
	db, err := query.Open(config.ClickHouse{DSN: config.Secret(dsn), Timeout: time.Hour})
	return &server{ClickHouse: ch, DB: db}, err
}

func (s *server) close() {
	_ = s.DB.Close()
	s.Kill()
	_ = s.ClickHouse.Close()
}

// begin leaves the start and the schema out of the cost.
func (s *server) begin() (err error) {
	s.before, err = usageOf(s.PID())
	return err
}

func (s *server) exec(ctx context.Context, statement string) error {
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{s.Native}})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, statement)
}

func (s *server) number(ctx context.Context, sql string) (uint64, error) {
	t, err := s.Select(ctx, "SELECT toUInt64(assumeNotNull(("+sql+")))")
	if err != nil {
		return 0, err
	}
	return t.Rows[0][0].(uint64), nil
}

const activeParts = "FROM system.parts WHERE active AND database = 'default'"

// end waits until no merge has run for two seconds, and fills in the server's side of a cost.
func (s *server) end(ctx context.Context, c *cost) (err error) {
	for last, quiet := uint64(0), 0; quiet < 2; retry.Sleep(ctx, time.Second) {
		parts, err := s.number(ctx, "SELECT if((SELECT count() FROM system.merges) > 0, 0, count()) "+activeParts)
		if err != nil {
			return err
		}
		quiet++
		if parts == 0 || parts != last {
			last, quiet = parts, 0
		}
	}
	if c.server, err = usageOf(s.PID()); err != nil {
		return err
	}
	c.server.cpu -= s.before.cpu
	c.disk, err = s.number(ctx, "SELECT sum(bytes_on_disk) "+activeParts)
	return err
}
