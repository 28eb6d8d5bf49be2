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

	"github.com/headcount/headcount/internal/table"
)

//go:embed flink
var flinkJob embed.FS

var flinkFlags = []string{
	"-XX:+UseSerialGC", "-Xms4g", "-Xmx4g", "-Xmn256m", "-XX:MaxTenuringThreshold=1", "-XX:+UseTransparentHugePages",
	"-cp", "target/classes:target/dependency/*", "Tuned",
}

// The sizes between which the cost of a further event is taken, as multiples of the standard load.
var flinkSizes = [2]int{2, 6}

// againstFlink compares the CPU of each further event, as the JVM's start and warm-up take many seconds.
// It prints the seconds behind each figure, with their spread over the rounds.
func againstFlink(ctx context.Context) (table.Table, error) {
	out := table.Table{Columns: []string{"", "counted by", "s, smaller", "s, larger", "ns a further event", "headcount ÷ this"}}
	dir, err := buildFlink(ctx, scratch)
	if err != nil {
		return out, err
	}
	for _, l := range chosen(smallLoads()) {
		var costs [2][][]cost // by size, contender and round
		for i, size := range flinkSizes {
			w := l.workload
			w.events *= size
			if costs[i], err = raceFlink(ctx, w, dir); err != nil {
				return out, fmt.Errorf("%s: %w", l.name, err)
			}
		}
		further := func(contender int) float64 {
			seconds := median(costs[1][contender]).cpu() - median(costs[0][contender]).cpu()
			return seconds * 1e9 / float64(l.events*(flinkSizes[1]-flinkSizes[0]))
		}
		for i, name := range []string{"headcount", "Flink, one slot", "Flink, two slots"} {
			out.Rows = append(out.Rows, []any{l.name, name, spread(costs[0][i]), spread(costs[1][i]), int(further(i)),
				fmt.Sprintf("%.2f", further(0)/further(i))})
		}
	}
	return out, nil
}

func spread(costs []cost) string {
	middle := median(costs) // which sorts them
	return fmt.Sprintf("%.1f (%.1f to %.1f)", middle.cpu(), costs[0].cpu(), costs[len(costs)-1].cpu())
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

// raceFlink returns the costs in each round of headcount, and of Flink with one slot and with two.
func raceFlink(ctx context.Context, w workload, dir string) ([][]cost, error) {
	t, err := filled(ctx, w)
	if err != nil {
		return nil, err
	}
	defer t.close()
	ids := map[style]string{integers: "integer", uuids: "uuid"}[w.style]
	costs := make([][]cost, 3)
	for range *rounds {
		took, answers, err := runHeadcount(ctx, t, w)
		if err != nil {
			return nil, err
		}
		costs[0] = append(costs[0], took)
		for slots := 1; slots < len(costs); slots++ {
			job := exec.CommandContext(ctx, "java", slices.Concat(flinkFlags, []string{t.kafka.Brokers[0], ids, strconv.Itoa(slots)})...)
			job.Dir = dir
			if took, err = runFlink(job, answers); err != nil {
				return nil, err
			}
			costs[slots] = append(costs[slots], took)
		}
	}
	return costs, nil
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
