package testrig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// These ports lie below those that the kernel gives to connections, so none is taken while its server starts or is down.
const firstPort, ports = 10_000, 22_000

var (
	// Random, so that test binaries that run side by side seldom try the same ports.
	portsStart = rand.Int32N(ports)
	portsTried atomic.Int32
)

// FreePort returns a loopback port that was free a moment ago, and that it has not returned before.
func FreePort(t testing.TB) int {
	t.Helper()
	for tried := portsTried.Add(1); tried <= ports; tried = portsTried.Add(1) {
		port := firstPort + (portsStart+tried)%ports
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			l.Close()
			return int(port)
		}
	}
	t.Fatal("no loopback port is free")
	return 0
}
