package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gofrs/flock"
)

// ClickHouseOptions configures [StartClickHouse]. The zero value is a
// throwaway server on free ports.
type ClickHouseOptions struct {
	// Dir holds the data. If empty, a temporary directory is used and removed
	// afterwards, even if this process is killed.
	Dir string
	// NativePort and HTTPPort are the loopback ports; 0 means any free one.
	NativePort, HTTPPort int
	// Config is XML to place inside the <clickhouse> element of the server's configuration.
	Config string
	// Log hears of the download and of a crash; nil discards.
	Log *slog.Logger
}

// ClickHouse is a server in a child process that ends when this one does. Its
// one user, default, has no password, so it listens on loopback only.
type ClickHouse struct {
	// Native and HTTP are the host:port of each protocol. A restart keeps them.
	Native, HTTP string

	log          *slog.Logger
	library, dir string
	temp         *TempDir
	lock         *flock.Flock
	native, http *relay

	mu       sync.Mutex
	engine   *engine
	watching sync.WaitGroup
	closed   bool
}

// StartClickHouse returns once the server takes queries, after downloading it
// if this is the first use. ctx bounds the start only.
func StartClickHouse(ctx context.Context, opts ClickHouseOptions) (*ClickHouse, error) {
	if os.Getenv(libraryEnv) != "" {
		// Going on would start copies of this program without end.
		return nil, errors.New("start ClickHouse: this program did not call stack.ServeEngine first")
	}
	c := &ClickHouse{log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler)), dir: opts.Dir}
	if err := c.prepare(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("start ClickHouse: %w", err), c.Close())
	}
	if err := c.Restart(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// prepare claims all that outlives a restart.
func (c *ClickHouse) prepare(ctx context.Context, opts ClickHouseOptions) (err error) {
	if c.dir == "" {
		if c.temp, err = NewTempDir(); err != nil {
			return err
		}
		c.dir = c.temp.Path
	}
	if c.lock, err = lockDir(c.dir); err != nil {
		return err
	}
	if c.native, err = startRelay(opts.NativePort); err != nil {
		return fmt.Errorf("native port: %w", err)
	}
	if c.http, err = startRelay(opts.HTTPPort); err != nil {
		return fmt.Errorf("HTTP port: %w", err)
	}
	c.Native, c.HTTP = c.native.listener.Addr().String(), c.http.listener.Addr().String()

	if c.library, err = library(ctx, runtime.GOOS+"/"+runtime.GOARCH, c.log); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.dir, configName), []byte("<clickhouse>"+opts.Config+"</clickhouse>\n"), 0o600)
}

// DSN returns the native-protocol address of a database, which need not exist.
func (c *ClickHouse) DSN(database string) string {
	return (&url.URL{Scheme: "clickhouse", Host: c.Native, Path: "/" + database}).String()
}

// PID returns the id of the server's latest process.
func (c *ClickHouse) PID() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.engine.cmd.Process.Pid
}

// Kill ends the server with SIGKILL. The data and ports are kept, and every
// connection is closed until [ClickHouse.Restart].
func (c *ClickHouse) Kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.engine.kill()
	c.watching.Wait()
}

// Restart starts the server again on the same data and ports, after a clean
// stop if it is still running.
func (c *ClickHouse) Restart(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errors.New("start ClickHouse: already closed")
	}
	if err := c.stopEngine(); err != nil {
		c.log.Warn("restarting the local ClickHouse after an unclean stop", "error", err)
	}
	var hold *os.File
	if c.temp != nil {
		hold = c.temp.hold // so that the directory is not removed under the engine
	}
	e, err := startEngine(ctx, c.library, c.dir, hold)
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	c.engine = e
	c.route(e.nativePort, e.httpPort)
	c.watching.Go(func() {
		<-e.done
		c.route(0, 0) // another program may take the ports now
		if !e.told.Load() {
			c.log.Error("the local ClickHouse stopped unexpectedly", "error", e.err)
		}
	})
	return nil
}

func (c *ClickHouse) route(nativePort, httpPort int) {
	c.native.port.Store(int32(nativePort))
	c.http.port.Store(int32(httpPort))
}

func (c *ClickHouse) stopEngine() error {
	if c.engine == nil {
		return nil
	}
	defer c.watching.Wait()
	if err := c.engine.stop(); err != nil {
		return fmt.Errorf("stop ClickHouse: %w", err)
	}
	return nil
}

// Close stops the server cleanly and frees its ports and directory. It also
// reports a crash since the last start. Calling it again does nothing.
func (c *ClickHouse) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true

	// Clients go first, as the engine waits for open connections.
	for _, r := range []*relay{c.native, c.http} {
		if r != nil {
			r.close()
			defer r.running.Wait()
		}
	}
	err := c.stopEngine()
	if c.lock != nil {
		err = errors.Join(err, c.lock.Close())
	}
	if c.temp != nil {
		err = errors.Join(err, c.temp.Remove())
	}
	return err
}
