package stack

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/ebitengine/purego"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const (
	// libraryEnv marks the engine's process and holds the library's path.
	libraryEnv = "_HEADCOUNT_ENGINE_LIBRARY"
	// configName is the engine's configuration, in its working directory.
	configName = "engine.xml"
	// stopGrace bounds how long running queries may delay a stop.
	stopGrace = 15 * time.Second
)

// The library has no serve call: it listens for as long as a script runs. This
// one reports its ports on descriptor 3, then blocks on a pipe, which costs no
// CPU and ends in an orderly shutdown when the pipe is closed.
const script = `SYSTEM START LISTEN TCP;
SYSTEM START LISTEN HTTP;
SELECT getServerPort('tcp_port'), getServerPort('http_port') INTO OUTFILE '/dev/fd/3' APPEND FORMAT TSV;
SELECT * FROM file('/dev/fd/%d', LineAsString) FORMAT Null`

// ServeEngine runs ClickHouse and never returns if [StartClickHouse] started
// this process. Otherwise it returns at once. Call it first in main and TestMain.
func ServeEngine() {
	lib := os.Getenv(libraryEnv)
	if lib == "" {
		return
	}
	if err := serve(lib); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(lib string) error {
	// The parent decides when to stop, as it may still have rows to write. Its
	// death also breaks our stderr, which must not cut the shutdown short.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)

	// Run as a script, the engine aborts on any error that ends a connection,
	// such as an unknown database or a wrong password. Run interactively it
	// carries on as a server does, and for that stdin must be a terminal.
	parent, err := unix.Dup(0)
	if err != nil {
		return err
	}
	if err := replaceStdin("/dev/ptmx"); err != nil {
		return err
	}

	blocked, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer blocked.Close()
	go func() {
		// This ends when the parent closes the pipe or dies.
		_, _ = io.Copy(io.Discard, os.NewFile(uintptr(parent), "parent"))
		// The prompt that follows the script must see the end of its input.
		if err := replaceStdin(os.DevNull); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		release.Close()
		time.Sleep(stopGrace)
		fmt.Fprintln(os.Stderr, "still busy after", stopGrace)
		os.Exit(1)
	}()

	// The engine of a killed parent may still be shutting down here.
	lock := flock.New("engine.lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer runtime.KeepAlive(lock) // held until exit

	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return runCommand(lib, "clickhouse", "--config-file="+configName, "--path="+dir,
		"--listen_host=127.0.0.1", "--tcp_port=0", "--http_port=0",
		"--interactive", "--disable_suggestion", "--history_file="+os.DevNull,
		"--progress=off", "--progress-table=off", "--enable-progress-table-toggle=0",
		"--logger.console", "--log-level=fatal", // or a crash says nothing
		"--query="+fmt.Sprintf(script, blocked.Fd()))
}

func replaceStdin(device string) error {
	fd, err := unix.Open(device, unix.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", device, err)
	}
	return errors.Join(unix.Dup2(fd, 0), unix.Close(fd))
}

// runCommand runs the library as if it were the clickhouse-local program.
func runCommand(lib string, args ...string) error {
	handle, err := purego.Dlopen(lib, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("%w\ndelete %s to download it again, or %s", err, lib, useExisting)
	}
	var (
		query       func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	purego.RegisterLibFunc(&query, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, handle, "chdb_result_error")

	var pinned runtime.Pinner
	defer pinned.Unpin()
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		if argv[i], err = syscall.BytePtrFromString(arg); err != nil {
			return err
		}
		pinned.Pin(argv[i])
	}
	pinned.Pin(&argv[0])

	result := query(int32(len(args)), &argv[0])
	if result == 0 {
		return errors.New("the engine returned no result")
	}
	if msg := resultError(result); msg != "" {
		return errors.New(msg)
	}
	return nil
}
