package testrig

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// leash becomes the program, so that signals and the exit status are its own. It leaves
// a watcher that kills their process group once descriptor 3 closes.
const leash = `(read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-`

const keptOutput = 16 << 10

// Process is a program that ends with the test process, even if it is frozen then.
type Process struct {
	// Stdin feeds the program.
	Stdin io.WriteCloser

	cmd  *exec.Cmd
	done chan struct{}
	err  error

	mu     sync.Mutex
	output []byte
}

// Start runs a program, with env added to the test's environment.
func Start(env []string, program string, args ...string) (*Process, error) {
	watched, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", leash, "sh", program}, args...)...)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), env...), []*os.File{watched}
	cmd.Stdout, cmd.Stderr = (*processOutput)(p), (*processOutput)(p)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.Stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		hold.Close()
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	go func() {
		p.err = cmd.Wait()
		hold.Close()
		close(p.done)
	}()
	return p, nil
}

// Signal does nothing to a program that has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Done is closed once the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns how the program ended. It may be called more than once.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Output returns the last of what the program wrote to either stream.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.output)
}

type processOutput Process

func (p *processOutput) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output = append(p.output, b...)
	p.output = p.output[max(0, len(p.output)-keptOutput):]
	return len(b), nil
}
