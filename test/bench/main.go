// Bench measures headcount beside its peers, on real servers on loopback. It needs Linux.
//
//	go run ./test/bench [flags] [SCENARIO...]
//
// docs/performance.md describes the scenarios.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
)

var (
	share    = flag.Float64("share", 1, "run this share of each scenario's events")
	rounds   = flag.Int("rounds", 3, "times that each contender counts a topic; the median by CPU is shown")
	peers    = flag.Bool("peers", true, "run the Kafka engine and Redis too")
	duration = flag.Duration("duration", 10*time.Minute, "length of the steady scenario")
	profiles = flag.String("profiles", "", "directory for a CPU profile of each run of the worker")
	program  = flag.String("program", "", "headcount program to measure; by default it is built")
	plot     = flag.String("plot", "", "SVG file for the scenario accuracy to plot error against count in")
	only     = flag.String("only", "", "of a scenario with several loads, run those whose names contain this")
)

var scenarios = map[string]func(context.Context) (table.Table, error){
	"web":         webEvents,
	"small":       smallEvents,
	"cells":       manyCells,
	"breakdowns":  breakdowns,
	"formats":     formats,
	"expressions": expressions,
	"dedupe":      repeats,
	"flink":       againstFlink,
	"partitions":  partitions,
	"idle":        idle,
	"batches":     batches,
	"year":        year,
	"months":      months,
	"memory":      memory,
	"limits":      limits,
	"urls":        urls,
	"questions":   questions,
	"scale":       func(ctx context.Context) (table.Table, error) { return scale(ctx, integers) },
	"scale-uuids": func(ctx context.Context) (table.Table, error) { return scale(ctx, uuids) },
	"steady":      steady,
	"dashboard":   dashboard,
	"lookups":     lookups,
	"accuracy":    accuracy,
	"age":         age,
	"interfaces":  interfaces,
	"revisions":   revisions,
	"erase":       erase,
	"letters":     letters,
	"followers":   followers,
	"send":        sendFiles,
}

func main() {
	stack.ServeEngine()
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	if len(names) == 0 {
		names = []string{"web", "small"}
	}
	dir, err := stack.NewTempDir()
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove() }()
	scratch = dir.Path
	if *program == "" {
		*program = filepath.Join(dir.Path, "headcount")
		build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", *program, "github.com/headcount/headcount/cmd/headcount")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, out)
		}
	}
	for _, name := range names {
		if scenarios[name] == nil {
			return fmt.Errorf("no scenario %q", name)
		}
		fmt.Println(name)
		t, err := scenarios[name](ctx)
		if len(t.Rows) > 0 {
			_ = t.Write(os.Stdout, "table")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func scaled(n int) int { return int(float64(n) * *share) }
