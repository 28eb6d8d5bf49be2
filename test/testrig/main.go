// Package testrig gives tests real servers and the built program. All that it
// starts ends with the test process, even if that is killed.
package testrig

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
)

// Race says that the tests were built with the race detector. The program that they run is then too.
var Race = func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

// shared tracks what the tests of one binary have started between them.
var shared struct {
	sync.Mutex
	inMain bool
	stops  []func() error
}

// Main is the body of TestMain in a package that uses [ClickHouse] or [Binary].
// It returns if all went well, so TestMain may check more afterwards.
func Main(m *testing.M) {
	stack.ServeEngine()
	shared.inMain = true
	if Race {
		// So that a race ends the built program at once, even one that a test is going to kill.
		_ = os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	}
	code := m.Run()

	shared.Lock()
	stops := shared.stops
	shared.Unlock()
	for _, stop := range slices.Backward(stops) {
		if err := stop(); err != nil {
			fmt.Fprintln(os.Stderr, "testrig:", err)
			code = 1
		}
	}
	if code != 0 {
		os.Exit(code)
	}
}

// lazy makes a value on first use and leaves it to [Main] to stop.
func lazy[T any](start func() (value T, stop func() error, err error)) func(testing.TB) T {
	once := sync.OnceValues(func() (T, error) {
		value, stop, err := start()
		if err == nil {
			shared.Lock()
			defer shared.Unlock()
			shared.stops = append(shared.stops, stop)
		}
		return value, err
	})
	return func(t testing.TB) T {
		t.Helper()
		if !shared.inMain {
			t.Fatal("this package needs: func TestMain(m *testing.M) { testrig.Main(m) }")
		}
		value, err := once()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Tests may change directory, and the build must run inside the module.
var startDir, _ = os.Getwd()

var binary = lazy(func() (string, func() error, error) {
	dir, err := stack.NewTempDir()
	if err != nil {
		return "", nil, err
	}
	path := filepath.Join(dir.Path, "headcount")
	// With its profile, every package would be compiled a second time. Debugging information is slow to link.
	build := exec.Command("go", "build", "-pgo=off", "-ldflags=-w", fmt.Sprint("-race=", Race), "-o", path,
		"github.com/headcount/headcount/cmd/headcount")
	build.Dir = startDir
	if out, err := build.CombinedOutput(); err != nil {
		return "", nil, errors.Join(fmt.Errorf("build headcount: %w\n%s", err, out), dir.Remove())
	}
	return path, dir.Remove, nil
})

var otherBinary = flag.String("binary", "", "absolute path of a headcount program to test, instead of building this one")

// Binary returns the path of the headcount program, built once per test binary.
func Binary(t testing.TB) string {
	t.Helper()
	if *otherBinary != "" {
		return *otherBinary
	}
	return binary(t)
}

// IsOtherBinary reports whether -binary names the program, which may then lack today's settings.
func IsOtherBinary() bool { return *otherBinary != "" }

// Need returns the path of a program. If it is missing the test is skipped,
// except in CI, where a skip would go unnoticed.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		msg := program + " is not on PATH; .ci/run shows how to install it"
		if os.Getenv("CI") != "" {
			t.Fatal(msg)
		}
		t.Skip(msg)
	}
	return path
}

var long = flag.Bool("long", false, "run the tests whose names start with TestLong too")

// Long skips a test unless -long is given. Its name must start with TestLong, by which .ci/run finds it.
func Long(t testing.TB) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestLong") {
		t.Fatal("CI would never run this test")
	}
	if !*long {
		t.Skip("it runs only with -long")
	}
}
