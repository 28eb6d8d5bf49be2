package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/cli/dryrun"
	"github.com/headcount/headcount/internal/cli/records"
	"github.com/headcount/headcount/internal/table"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Show what files of events would count, with no server",
		Long: "Read files as `send` does, and print what a worker with these settings would count, ignore and reject.\n" +
			"It asks only a Schema Registry, if one is set. The numbers of keys and members are estimates.\n" +
			"It exits 1 if records are rejected and none is counted.",
		Example: "  headcount check events.jsonl\n  headcount check --config segment.yaml --events sample.jsonl",
		Args:    cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	f := addFormat(flags)
	topic := flags.String("topic", "", "topic that the events would be in (default: the first of kafka.topics)")
	subject := addSubject(cmd)
	list := flags.Bool("events", false, "list each event as it was understood")
	strict := flags.Bool("strict", false, "exit 1 if any record is rejected")
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		files, err := openFiles(ctx, e)
		if err != nil {
			return err
		}
		defer files.close()
		run, err := dryrun.New(e.cfg, *list)
		if err != nil {
			return err
		}
		lines, err := newLineReader(e, *topic, *subject)
		if err != nil {
			return err
		}
		lines.Offline = true
		add := func(file string, line int, value []byte) error {
			r, err := lines.record(ctx, value)
			if _, misfit := errors.AsType[records.Misfit](err); misfit {
				run.Reject(file, line, err)
				return nil
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
			run.Add(file, line, r)
			return nil
		}
		if err := files.read(ctx, "checking", add); err != nil {
			return err
		}
		counted := run.Events
		if !*list {
			counted = run.Days()
		}
		err = counted.Write(e.out, f.String())
		for _, t := range []table.Table{run.Choices(), run.Types(), run.Rejections, run.Reasons()} {
			if len(t.Rows) > 0 {
				err = cmp.Or(err, t.Write(e.aside(*f), "table"))
			}
		}
		for _, doubt := range run.Doubts() {
			e.log.Warn(doubt)
		}
		if run.Repeats > 0 {
			_, _ = fmt.Fprintf(e.aside(*f), "Repeats, which are ignored: %d.\n", run.Repeats)
		}
		_, _ = fmt.Fprintf(e.aside(*f), "%d counted, %d ignored, %d rejected.\n", run.Counted, run.Ignored, run.Rejected)
		if err == nil && run.Rejected > 0 && (*strict || run.Counted == 0) {
			return errors.New("records would be rejected")
		}
		return err
	})
	return cmd
}
