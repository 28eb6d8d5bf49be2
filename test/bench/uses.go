package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/headcount/headcount/internal/query"
)

// spent is what one use of an installation took. Its CPU is the program's and ClickHouse's together.
type spent struct{ wall, cpu time.Duration }

// timings has them by name, in the order in which they were taken.
type timings struct {
	names []string
	spent map[string]spent
}

// take keeps the median by CPU of so many rounds, unless the flag only leaves the name out.
func (t *timings) take(name string, rounds int, use func(round int) (spent, error)) error {
	if !strings.Contains(name, *only) {
		return nil
	}
	all := make([]spent, rounds)
	for round := range all {
		var err error
		if all[round], err = use(round); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	slices.SortFunc(all, func(a, b spent) int { return cmp.Compare(a.cpu, b.cpu) })
	if t.spent == nil {
		t.spent = map[string]spent{}
	}
	t.names, t.spent[name] = append(t.names, name), all[rounds/2]
	return nil
}

// cpuOf reads the clocks that clock_getcpuclockid would name, as /proc counts only hundredths of a second.
func cpuOf(pids ...int) (sum time.Duration, _ error) {
	const scheduledTime = 2
	for _, pid := range pids {
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &used); err != nil {
			return 0, err
		}
		sum += time.Duration(used.Nano())
	}
	return sum, nil
}

// during says what some processes spent while work ran.
func during(work func() error, pids ...int) (spent, error) {
	before, err := cpuOf(pids...)
	if err != nil {
		return spent{}, err
	}
	started := time.Now()
	if err := work(); err != nil {
		return spent{}, err
	}
	wall := time.Since(started)
	after, err := cpuOf(pids...)
	return spent{wall, after - before}, err
}

// run takes a command's words and flags. Those go last, so that they may replace the installation's.
func (in *installation) run(ctx context.Context, args ...string) (spent, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, *program, slices.Concat(in.flags, args)...)
	cmd.Stdout, cmd.Stderr = new(byteCount), &complaint
	s, err := during(cmd.Run, in.PID())
	if err != nil {
		return s, fmt.Errorf("%w: %s", err, &complaint)
	}
	s.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return s, nil
}

// fetch asks a server that has only just started, so that it has kept nothing.
func (in *installation) fetch(ctx context.Context, path string) (spent, error) {
	r, err := in.serve(ctx)
	if err != nil {
		return spent{}, err
	}
	defer r.stop()
	return during(func() error {
		_, err := r.get(ctx, path)
		return err
	}, in.PID(), r.cmd.Process.Pid)
}

// sampleArguments has, by name, values for the parameters that questions require.
var sampleArguments = map[string][]string{
	"item": {"post:1"}, "user": {"1000007"}, "key": {"post:1", "post:2"}, "reason": {"item is missing"},
}

func argumentsOf(p query.Param) []string {
	switch p.Syntax {
	case query.Argument:
		return sampleArguments[p.Name][:1]
	case query.Arguments:
		return sampleArguments[p.Name]
	}
	return nil
}

// commandOf asks a question about the last thirty days, if it has days.
func commandOf(q *query.Question) (args []string) {
	if q.Command == query.UnderQuery {
		args = []string{"query"}
	}
	args = append(args, q.Name)
	for _, p := range q.Params {
		args = append(args, argumentsOf(p)...)
	}
	if q.Days != query.NoDays {
		args = append(args, strings.Fields("--"+strings.ReplaceAll(thirtyDays, "&", " --"))...)
	}
	return args
}

// routeOf is commandOf for the API, or for the dashboard if the question is that one's own.
func routeOf(q *query.Question) string {
	values, folder := url.Values{}, "/api/v1/"
	if q.Command == query.NoCommand {
		folder = "/page/"
	}
	if q.Days != query.NoDays {
		values, _ = url.ParseQuery(thirtyDays) // it is a constant
	}
	for _, p := range q.Params {
		values[p.Name] = argumentsOf(p)
	}
	return folder + q.Name + "?" + values.Encode()
}

func withoutQuery(route string) string {
	path, _, _ := strings.Cut(route, "?")
	return path
}
