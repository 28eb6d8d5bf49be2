package stack

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// An engine is the parent's handle on one run of [ServeEngine].
type engine struct {
	cmd    *exec.Cmd
	stdin  io.Closer
	output tail

	nativePort, httpPort int

	told atomic.Bool   // its exit was asked for
	done chan struct{} // closed once it has exited
	err  error         // why it exited; read after done
}

// startEngine returns once the engine listens. The engine keeps hold, if any,
// open for as long as it lives.
func startEngine(ctx context.Context, lib, dir string, hold *os.File) (*engine, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ports, report, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ports.Close()
	defer report.Close()

	// The argument only tells the two processes apart in ps.
	e := &engine{cmd: exec.Command(self, "clickhouse-engine"), done: make(chan struct{})}
	e.cmd.Dir = dir
	e.cmd.Env = append(e.cmd.Environ(), libraryEnv+"="+lib)
	e.cmd.Stdout, e.cmd.Stderr = &e.output, &e.output
	e.cmd.ExtraFiles = []*os.File{report, hold}
	// Away from our terminal, so that on Ctrl-C the worker can flush first.
	e.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if e.stdin, err = e.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := e.cmd.Start(); err != nil {
		return nil, err
	}
	report.Close()
	go func() {
		defer close(e.done)
		if err := e.cmd.Wait(); err != nil {
			e.err = fmt.Errorf("%w; its last output:\n%s", err, e.output.String())
		}
	}()

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not listening after %s", startTimeout))
	defer cancel()
	keep := context.AfterFunc(ctx, e.kill) // which ends the read below
	_, err = fmt.Fscanln(ports, &e.nativePort, &e.httpPort)
	if keep() && err == nil {
		return e, nil
	}
	_ = e.stop() // e.err is reported below
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w; its last output:\n%s", context.Cause(ctx), e.output.String())
	case e.err != nil:
		return nil, e.err
	}
	return nil, fmt.Errorf("read its ports: %w; its last output:\n%s", err, e.output.String())
}

func (e *engine) kill() {
	e.told.Store(true)
	_ = e.cmd.Process.Kill() // fails only if it has already exited
	<-e.done
}

// stop shuts the engine down in order. It reports a crash, but not a kill.
func (e *engine) stop() error {
	if e.told.Swap(true) {
		<-e.done
		return nil
	}
	e.stdin.Close()
	select {
	case <-e.done:
	case <-time.After(stopGrace + 5*time.Second):
		e.kill()
	}
	return e.err
}
