package stack_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func start(t *testing.T, opts stack.ClickHouseOptions) *stack.ClickHouse {
	t.Helper()
	ch, err := stack.StartClickHouse(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, ch.Close()) })
	return ch
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

func wantRow(t *testing.T, dsn, sql string, want ...string) {
	t.Helper()
	if got := testrig.Query(t, dsn, sql); !reflect.DeepEqual(got, [][]string{want}) {
		t.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

func TestDataSurvivesEveryKindOfStop(t *testing.T) {
	opts := stack.ClickHouseOptions{Dir: filepath.Join(t.TempDir(), "it's new")}
	ch := start(t, opts)
	testrig.Exec(t, ch.DSN("shop"), "CREATE DATABASE shop")
	databases := []string{"shop", "default"}
	for _, db := range databases {
		testrig.Exec(t, ch.DSN(db), "CREATE TABLE t (x UInt8) ENGINE MergeTree ORDER BY x")
		testrig.Exec(t, ch.DSN(db), "CREATE VIEW plain AS SELECT count() AS n FROM t")
		testrig.Exec(t, ch.DSN(db), "CREATE VIEW above AS SELECT count() AS n FROM t WHERE x > {least:UInt8}")
	}

	for i, stop := range []func(){
		func() { ch.Kill(); must(t, ch.Restart(t.Context())) },
		func() { must(t, ch.Restart(t.Context())) },
		func() { must(t, ch.Close()); ch = start(t, opts) },
		func() { ch.Kill(); must(t, ch.Close()); ch = start(t, opts) },
	} {
		for _, db := range databases {
			testrig.Exec(t, ch.DSN(db), "INSERT INTO t SELECT ?", i)
		}
		old := ch.PID()
		stop()
		if syscall.Kill(old, 0) == nil {
			t.Fatalf("stop %d left the old engine running", i)
		}
		for _, db := range databases {
			wantRow(t, ch.DSN(db), "SELECT * FROM plain", fmt.Sprint(i+1))
			wantRow(t, ch.DSN(db), "SELECT * FROM above(least = 0)", fmt.Sprint(i))
		}
	}
}

func TestKillClosesConnectionsAndKeepsPorts(t *testing.T) {
	port := testrig.FreePort(t)
	ch := start(t, stack.ClickHouseOptions{NativePort: port})
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{fmt.Sprint("127.0.0.1:", port)}})
	must(t, err)
	defer conn.Close()
	must(t, conn.Ping(t.Context()))

	ch.Kill()
	if conn.Ping(t.Context()) == nil {
		t.Fatal("a killed server answered")
	}
	must(t, ch.Restart(t.Context()))
	must(t, conn.Ping(t.Context()))

	must(t, ch.Close()) // with the connection still open
	wantError(t, ch.Restart(t.Context()), "closed")
}

// reset hangs up as the kernel does for a killed process with unread data.
func reset(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.(*net.TCPConn).SetLinger(0))
	must(t, conn.Close())
}

func TestResetClientsDoNotAbortTheEngine(t *testing.T) {
	const query = "SELECT number FROM numbers(300000) SETTINGS max_block_size = 1000"
	ch := start(t, stack.ClickHouseOptions{})
	for i := range 100 {
		var socket net.Conn
		conn, err := clickhouse.Open(&clickhouse.Options{
			Addr: []string{ch.Native},
			DialContext: func(_ context.Context, addr string) (_ net.Conn, err error) {
				socket, err = net.Dial("tcp", addr)
				return socket, err
			},
		})
		must(t, err)
		if i%2 == 0 {
			must(t, conn.Ping(t.Context()))
			reset(t, socket)
		} else {
			rows, err := conn.Query(t.Context(), query)
			must(t, err)
			reset(t, socket)
			rows.Close()
		}
		conn.Close()

		web, err := net.Dial("tcp", ch.HTTP)
		must(t, err)
		fmt.Fprintf(web, "GET /?query=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", url.QueryEscape(query))
		_, err = web.Read(make([]byte, 1))
		must(t, err)
		reset(t, web)
	}

	client := http.Client{Timeout: time.Minute}
	resp, err := client.Get("http://" + ch.HTTP + "/?query=SELECT+42")
	must(t, err)
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); err != nil || string(body) != "42\n" {
		t.Fatalf("got %q, %v", body, err)
	}
}

func TestRefusedClientsDoNotAbortTheEngine(t *testing.T) {
	ch := start(t, stack.ClickHouseOptions{})
	for want, auth := range map[string]clickhouse.Auth{
		"does not exist":        {Database: "missing"},
		"Authentication failed": {Username: "nobody", Password: "wrong"},
	} {
		conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{ch.Native}, Auth: auth})
		must(t, err)
		wantError(t, conn.Ping(t.Context()), want)
		conn.Close()
	}
	wantRow(t, ch.DSN(""), "SELECT 1", "1")
}

func TestConfigReachesTheServer(t *testing.T) {
	ch := start(t, stack.ClickHouseOptions{Config: "<macros><shard>seven</shard></macros>"})
	wantRow(t, ch.DSN(""), "SELECT getMacro('shard')", "seven")
}

func TestFailedStartSaysWhy(t *testing.T) {
	dir := t.TempDir()
	_, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{Dir: dir, Config: "<unclosed>"})
	wantError(t, err, "engine.xml")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = stack.StartClickHouse(ctx, stack.ClickHouseOptions{Dir: dir}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v from a cancelled start", err)
	}

	// Neither failure kept the directory locked.
	port := testrig.FreePort(t)
	start(t, stack.ClickHouseOptions{Dir: dir, HTTPPort: port})
	_, err = stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{Dir: dir})
	wantError(t, err, "in use by another headcount")
	_, err = stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{HTTPPort: port})
	wantError(t, err, "address already in use")
}

func TestRigRendersCellsAsText(t *testing.T) {
	wantRow(t, testrig.ClickHouse(t),
		`SELECT toDate('2026-02-03'), toDateTime('2026-02-03 04:05:06', 'UTC'), 18446744073709551615, toInt128(-7),
			true, toLowCardinality('a'), toNullable(3), CAST(NULL AS Nullable(UInt8)), 1.5`,
		"2026-02-03", "2026-02-03 04:05:06", "18446744073709551615", "-7", "true", "a", "3", "NULL", "1.5")
}
