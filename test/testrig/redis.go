package testrig

import (
	"bytes"
	"net"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// tether runs a program until stdin closes, as it does however the test
// process ends.
const tether = `"$@" & read -r _; kill -9 $!; wait`

// Redis starts an empty redis-server for this test alone. Options are added to its command line.
func Redis(t testing.TB, options ...string) *redis.Client {
	t.Helper()
	return RedisAt(t, strconv.Itoa(FreePort(t)), options...)
}

// RedisAt is Redis on a given loopback port, such as that of a server which has been shut down.
func RedisAt(t testing.TB, port string, options ...string) *redis.Client {
	t.Helper()
	program := Need(t, "redis-server")
	addr := net.JoinHostPort("127.0.0.1", port)

	var output bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", tether, "sh", program, "--bind", "127.0.0.1", "--port", port, "--save", "")
	cmd.Args = append(cmd.Args, options...)
	cmd.Dir = t.TempDir()
	cmd.Stdout, cmd.Stderr = &output, &output
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		stdin.Close()
		_ = cmd.Wait() // the status of a killed server says nothing
	}
	t.Cleanup(stop)

	// A bare dial, as the client logs each refused connection.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			stop()
			t.Fatalf("redis-server did not start: %v\n%s", err, &output)
		}
	}
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { client.Close() })
	return client
}
