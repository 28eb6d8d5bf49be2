package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/table"
)

// format is the --format flag.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return strings.Join(table.Formats, "|") }

func (f *format) Set(value string) error {
	*f = format(strings.ToLower(value))
	if !slices.Contains(table.Formats, string(*f)) {
		return fmt.Errorf("want one of %s", strings.Join(table.Formats, ", "))
	}
	return nil
}

func addFormat(flags *pflag.FlagSet) *format {
	f := format("table")
	flags.Var(&f, "format", "how to print the answer")
	return &f
}

// aside is where remarks go. Standard output is kept to one table when a program reads it.
func (e *env) aside(f format) io.Writer {
	if f == "table" {
		return e.out
	}
	return e.err
}

func completeFormats(cmd *cobra.Command) {
	if cmd.Flags().Lookup("format") != nil {
		_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(table.Formats, cobra.ShellCompDirectiveNoFileComp))
	}
	for _, child := range cmd.Commands() {
		completeFormats(child)
	}
}

func addDays(flags *pflag.FlagSet) *calendar.Choice {
	days := new(calendar.Choice)
	flags.StringVar(&days.From, "from", "", "first day: a date, today or yesterday")
	flags.StringVar(&days.To, "to", "", "last day")
	flags.StringVar(&days.Day, "day", "", "one day, instead of --from and --to")
	flags.StringVar(&days.Month, "month", "", "one month, such as 2024-03, instead of --from and --to")
	return days
}
