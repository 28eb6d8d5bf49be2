package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// A TempDir is a temporary directory that goes away even if this process is
// killed. A shell waits on a pipe and removes it once every holder of the
// other end has closed it or died.
type TempDir struct {
	Path string

	hold    *os.File
	janitor *exec.Cmd
}

// NewTempDir makes a TempDir in the system's directory for temporary files.
func NewTempDir() (*TempDir, error) { return tempDir(os.TempDir()) }

func tempDir(parent string) (*TempDir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	path, err := os.MkdirTemp(parent, "headcount-")
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	janitor := exec.Command("/bin/sh", "-c", `trap '' HUP TERM; read -r _; command -p rm -rf -- "$1"`, "sh", path)
	janitor.Stdin = r
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := janitor.Start(); err != nil {
		return nil, errors.Join(err, w.Close(), os.Remove(path))
	}
	return &TempDir{Path: path, hold: w, janitor: janitor}, nil
}

// Remove deletes the directory and all that is in it.
func (d *TempDir) Remove() error {
	if err := errors.Join(d.hold.Close(), d.janitor.Wait()); err != nil {
		return fmt.Errorf("remove %s: %w", d.Path, err)
	}
	return nil
}

// lockDir creates a data directory and claims it, as two servers in one
// directory would corrupt it.
func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "headcount.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another headcount: stop it, or choose another directory", dir)
	}
	return lock, nil
}
