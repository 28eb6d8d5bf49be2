package stack

import (
	"context"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A relay stands in front of one of the engine's ports. It keeps the address
// the same when the engine restarts. It also turns a killed client's reset into
// a half-close and reads on until the engine is done, as a reset aborts an
// engine that is not in the interactive mode that serve arranges.
type relay struct {
	listener net.Listener
	port     atomic.Int32 // the engine's, or 0 while it is down
	hangUp   context.CancelFunc
	running  sync.WaitGroup
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func startRelay(port int) (*relay, error) {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, hangUp: cancel}
	r.running.Go(func() {
		for ctx.Err() == nil {
			client, err := listener.Accept()
			if err != nil {
				time.Sleep(10 * time.Millisecond) // closed, or out of descriptors for now
				continue
			}
			r.running.Go(func() { r.forward(ctx, client) })
		}
	})
	return r, nil
}

func (r *relay) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()

	port := int(r.port.Load())
	if port == 0 {
		return
	}
	server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return
	}
	defer server.Close()

	// A failed copy means that one side has gone, and the other sees that for itself.
	r.running.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.CloseWrite()
	})
	_, _ = io.Copy(client, server)
	_, _ = io.Copy(io.Discard, server)
}

// close drops every client. Draining goes on until the engine lets go.
func (r *relay) close() {
	r.hangUp()
	r.listener.Close()
}
