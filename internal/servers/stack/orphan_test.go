package stack_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// victimEnv holds the data directory of a copy of the test that is to be killed.
const victimEnv = "STACK_TEST_VICTIM"

func TestMain(m *testing.M) { testrig.Main(m) }

// victim is what that copy reports about itself.
type victim struct {
	EnginePID int
	DSN       string
	Redis     string
	Brokers   []string
	TopicID   [16]byte
}

// spawn runs the calling test again in a child, which calls serve and waits to
// be killed with SIGKILL, along with its process group if group is set.
func spawn(t *testing.T, dir string, serve func(dir string) victim) (v victim, kill func(group bool)) {
	t.Helper()
	if dir := os.Getenv(victimEnv); dir != "" {
		must(t, json.NewEncoder(os.Stdout).Encode(serve(dir)))
		_, _ = io.Copy(io.Discard, os.Stdin)
		t.Fatal("not killed")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), victimEnv+"="+dir, "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())

	out := bufio.NewReader(stdout)
	if line, _ := out.ReadBytes('\n'); json.Unmarshal(line, &v) != nil {
		rest, _ := io.ReadAll(out)
		t.Fatalf("the child failed: %s%s", line, rest)
	}
	return v, func(group bool) {
		pid := cmd.Process.Pid
		if group {
			pid = -pid
		}
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		wantError(t, cmd.Wait(), "killed")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// exited counts a zombie too, as a container may have nothing that reaps orphans.
func exited(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
}

func TestKilledParentLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	v, kill := spawn(t, dir, func(string) victim {
		ch := start(t, stack.ClickHouseOptions{})
		return victim{EnginePID: ch.PID(), DSN: ch.DSN("")}
	})
	left := func() int {
		found, err := filepath.Glob(filepath.Join(dir, "headcount-*"))
		must(t, err)
		return len(found)
	}
	testrig.Exec(t, v.DSN, "CREATE TABLE t ENGINE MergeTree ORDER BY x AS SELECT 1 AS x")
	if left() != 1 {
		t.Fatal("the engine has no temporary directory")
	}
	if group, err := syscall.Getpgid(v.EnginePID); err != nil || group != v.EnginePID {
		t.Fatalf("Ctrl-C would reach the engine: it is in process group %d (%v)", group, err)
	}

	kill(true)
	eventually(t, "the engine exits", func() bool { return exited(v.EnginePID) })
	eventually(t, "its directory is removed", func() bool { return left() == 0 })
}

func TestRedisEndsWithAKilledTest(t *testing.T) {
	testrig.Need(t, "redis-server")
	v, kill := spawn(t, t.TempDir(), func(string) victim {
		client := testrig.Redis(t)
		must(t, client.Ping(t.Context()).Err())
		return victim{Redis: client.Options().Addr}
	})
	conn, err := net.Dial("tcp", v.Redis)
	must(t, err)
	defer conn.Close()

	kill(false)
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
		t.Fatalf("redis-server is still running: %v", err)
	}
}

func TestDataSurvivesAKilledParent(t *testing.T) {
	startBoth := func(dir string) victim {
		ch := start(t, stack.ClickHouseOptions{Dir: filepath.Join(dir, "clickhouse")})
		k := startKafka(t, stack.KafkaOptions{Dir: filepath.Join(dir, "kafka"), Topics: []string{"events"}, Partitions: 2})
		return victim{DSN: ch.DSN(""), Brokers: k.Brokers, TopicID: k.TopicInfo("events").TopicID}
	}
	dir := t.TempDir()
	before, kill := spawn(t, dir, startBoth)
	testrig.Exec(t, before.DSN, "CREATE TABLE t ENGINE MergeTree ORDER BY x AS SELECT 7 AS x")
	testrig.Produce(t, before.Brokers, "events", [][]byte{[]byte("a"), []byte("b"), []byte("c")})
	var offsets kadm.Offsets
	offsets.AddOffset("events", 0, 1, -1)
	must(t, kadm.NewClient(connect(t, before.Brokers)).CommitAllOffsets(t.Context(), "group", offsets))

	kill(false)
	after := startBoth(dir) // at once, while the old engine may still be stopping

	wantRow(t, after.DSN, "SELECT x FROM t", "7")
	if after.TopicID != before.TopicID {
		t.Error("the topic's id changed")
	}
	client := connect(t, after.Brokers, kgo.ConsumeTopics("events"))
	wantRecords(t, client, "0:a", "0:c", "1:b")
	committed, err := kadm.NewClient(client).FetchOffsets(t.Context(), "group")
	must(t, err)
	if got, _ := committed.Lookup("events", 0); got.At != 1 {
		t.Errorf("the committed offset is %d, want 1", got.At)
	}
}
