package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/internal/table"
)

//go:embed flink
var flinkJob embed.FS

var flinkFlags = []string{
	"-XX:+UseSerialGC", "-Xms4g", "-Xmx4g", "-Xmn256m", "-XX:MaxTenuringThreshold=1", "-XX:+UseTransparentHugePages",
	"-cp", "target/classes:target/dependency/*", "Tuned",
}

// againstFlink compares the CPU of each further event, as the JVM's start and warm-up take many seconds.
func againstFlink(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"ids", "headcount, ns an event", "Flink", "ratio"}}
	temp, err := stack.NewTempDir()
	if err != nil {
		return out, err
	}
	defer func() { _ = temp.Remove() }()
	dir, err := buildFlink(ctx, temp.Path)
	if err != nil {
		return out, err
	}
	for ids, name := range []string{integers: "integer", uuids: "uuid"} {
		if !strings.Contains(name, *only) {
			continue
		}
		ours, theirs, err := furtherEvents(ctx, style(ids), func(t *topic) *exec.Cmd {
			cmd := exec.CommandContext(ctx, "java", slices.Concat(flinkFlags, []string{t.kafka.Brokers[0], name})...)
			cmd.Dir = dir
			return cmd
		})
		if err != nil {
			return out, err
		}
		out.Rows = append(out.Rows, []any{name, int(ours), int(theirs), fmt.Sprintf("%.2f", ours/theirs)})
	}
	return out, nil
}

func buildFlink(ctx context.Context, under string) (dir string, err error) {
	if err := os.CopyFS(under, flinkJob); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "compile")
	build.Dir = filepath.Join(under, "flink")
	if said, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("mvn: %w\n%s", err, said)
	}
	return build.Dir, nil
}

// furtherEvents returns the nanoseconds an event by which three times the standard load costs more than that load.
func furtherEvents(ctx context.Context, ids style, flink func(*topic) *exec.Cmd) (ours, theirs float64, err error) {
	loads := []workload{standard(ids), standard(ids)}
	loads[1].events *= 3
	var topics [2]*topic
	for i, w := range loads {
		if topics[i], err = filled(ctx, w); err != nil {
			return 0, 0, err
		}
		defer topics[i].close()
	}
	var ourCosts, theirCosts [2][]cost
	for range *rounds {
		for i, w := range loads {
			took, answers, err := runHeadcount(ctx, topics[i], w)
			if err != nil {
				return 0, 0, err
			}
			ourCosts[i] = append(ourCosts[i], took)
			if took, err = runFlink(flink(topics[i]), answers); err != nil {
				return 0, 0, err
			}
			theirCosts[i] = append(theirCosts[i], took)
		}
	}
	further := func(costs [2][]cost) float64 {
		return (median(costs[1]).cpu() - median(costs[0]).cpu()) * 1e9 / float64(loads[1].events-loads[0].events)
	}
	return further(ourCosts), further(theirCosts), nil
}

// runFlink holds the job's sums against ours. It prints no single figure.
func runFlink(job *exec.Cmd, ours figures) (c cost, err error) {
	said, err := job.CombinedOutput()
	if err != nil {
		return c, fmt.Errorf("flink: %w\n%s", err, said)
	}
	c.worker.cpu = (job.ProcessState.UserTime() + job.ProcessState.SystemTime()).Seconds()
	sums := map[string]int64{}
	for name, figure := range ours {
		parts := strings.SplitN(name, " ", 3)
		if parts[2] != "" || parts[0] == "attendance" {
			sums[parts[0]] += figure
		}
	}
	for figure, theirs := range map[string]string{"pv": "pages.count", "likes": "likes.count", "attendance": "check_ins.exact"} {
		if line := theirs + " " + strconv.FormatInt(sums[figure], 10) + "\n"; !strings.Contains(string(said), line) {
			return c, fmt.Errorf("flink does not say %q:\n%s", line, said)
		}
	}
	return c, nil
}
