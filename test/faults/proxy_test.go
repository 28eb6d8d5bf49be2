package faults

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// endOfStream is the one-byte packet with which ClickHouse's native protocol ends an answer.
const endOfStream = 5

// proxy stands between one worker and ClickHouse, to lose an acknowledgement on demand.
type proxy struct {
	net.Listener
	server string
	armed  atomic.Pointer[trap]
}

type trap struct {
	query  []byte
	before func()
	sprung chan struct{}
}

func startProxy(server string) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{Listener: listener, server: server}
	go func() {
		for {
			client, err := p.Accept()
			if err != nil {
				return
			}
			go p.forward(client)
		}
	}()
	return p, nil
}

// loseAck lets an insert into table through. Once the server has finished it, loseAck
// calls before and hangs up on the worker, which has heard nothing of the outcome.
func (p *proxy) loseAck(ctx context.Context, table string, before func()) error {
	t := &trap{query: []byte("INSERT INTO " + table), before: before, sprung: make(chan struct{})}
	p.armed.Store(t)
	select {
	case <-t.sprung:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience()):
		return fmt.Errorf("gave up waiting for an insert into %s", table)
	}
}

func (p *proxy) forward(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()

	var muted atomic.Pointer[trap]
	go func() {
		defer server.Close()
		// The client sends the query, waits for the table's columns, and only then sends the rows.
		var asked *trap
		pump(client, func(chunk []byte) bool {
			if asked != nil {
				muted.Store(asked)
			} else if t := p.armed.Load(); t != nil && bytes.Contains(chunk, t.query) {
				asked = t
			}
			// An insert under a ticket brings its rows along, and waits for nothing.
			if asked != nil && bytes.Contains(chunk, []byte("sent_rows")) {
				muted.Store(asked)
			}
			_, err := server.Write(chunk)
			return err == nil
		})
	}()
	pump(server, func(chunk []byte) bool {
		t := muted.Load()
		if t == nil {
			_, err := client.Write(chunk)
			return err == nil
		}
		if chunk[len(chunk)-1] != endOfStream {
			return true
		}
		// If the server dies first, the trap stays armed for another insert.
		if p.armed.CompareAndSwap(t, nil) {
			t.before()
			close(t.sprung)
		}
		return false
	})
}

// pump hands on what it reads, until either fails.
func pump(from net.Conn, to func([]byte) bool) {
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if n > 0 && !to(buf[:n]) || err != nil {
			return
		}
	}
}
