package headcount_test

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headcount/headcount"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// setUp names servers in the environment, with events in Kafka.
func setUp(t *testing.T) (dsn string, want *recount.Recount) {
	brokers, dsn, want := testrig.Kafka(t, 2).Brokers, testrig.ClickHouse(t), recount.New()
	t.Setenv("HEADCOUNT_KAFKA_BROKERS", strings.Join(brokers, ","))
	t.Setenv("HEADCOUNT_CLICKHOUSE_DSN", dsn)
	testrig.Produce(t, brokers, "events", recount.NewEvents(5, 2, 100, 10).Take(500, want))
	return dsn, want
}

func get(url string) string {
	res, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return string(body)
}

func TestTheExampleCountsServesAndStops(t *testing.T) {
	dsn, want := setUp(t)
	t.Setenv("HEADCOUNT_FLUSH_INTERVAL", "100ms")
	printed := bufio.NewScanner(testrig.RunExample(t, ExampleRun))
	printed.Scan()
	url := printed.Text()
	for start := time.Now(); !strings.Contains(get(url+"metrics"), "headcount_records_read_total 500"); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("not all was read: %s", get(url+"readyz"))
		}
	}
	if err := syscall.Kill(syscall.Getpid(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	printed.Scan() // until the example has returned
	want.Check(t, dsn)
	if answer := get(url + "healthz"); !strings.Contains(answer, "refused") {
		t.Errorf("the listener is still open: %s", answer)
	}
}

func TestADrainTakesAnyListenerAndClosesIt(t *testing.T) {
	dsn, want := setUp(t)
	cfg, err := config.Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	options := headcount.Options{Drain: true, Listener: listener, Log: slog.New(slog.DiscardHandler)}
	if err := headcount.Run(t.Context(), cfg, options); err != nil {
		t.Fatal(err)
	}
	want.Check(t, dsn)
	if _, err := net.Dial("unix", socket); err == nil {
		t.Error("the listener is still open")
	}
}
