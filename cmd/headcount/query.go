package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

func queryCommand() *cobra.Command {
	const example = "  headcount query uv --month 2024-03\n  headcount query top --metric likes --format csv"
	return parent("query", "Ask the figures a question", example, questionCommands(query.UnderQuery, "headcount query")...)
}

// questionCommands makes a command of each question that belongs under a parent.
func questionCommands(place query.Command, parentName string) (commands []*cobra.Command) {
	for _, q := range query.All {
		if q.Command != place {
			continue
		}
		cmd := questionCommand(q)
		prefix := "  " + parentName + " "
		cmd.Example = prefix + strings.ReplaceAll(q.Example, "\n", "\n"+prefix)
		commands = append(commands, cmd)
	}
	return commands
}

func questionCommand(q *query.Question) *cobra.Command {
	cmd := &cobra.Command{Use: q.Name, Short: q.Summary, Args: cobra.NoArgs}
	flags := cmd.Flags()
	var arguments []query.Param
	readers := map[string]func() any{}
	for _, p := range q.AllParams() {
		if p.Syntax == query.Flag {
			readers[p.Name] = addParam(flags, p)
			continue
		}
		arguments = append(arguments, p)
		addArgument(cmd, p, len(arguments))
	}
	days := new(calendar.Choice)
	if q.Days != query.NoDays {
		days = addDays(flags)
	}
	f := addFormat(flags)
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		given := argumentValues(arguments, e.args)
		for name, read := range readers {
			if flags.Changed(name) {
				given[name] = read()
			}
		}
		db, err := query.Open(e.cfg.ClickHouse)
		if err != nil {
			return err
		}
		defer db.Close()
		if err := db.CheckVersion(); err != nil {
			return err
		}
		request := query.Request{Given: given, Days: *days, ForPeople: *f == "table", Config: e.cfg, Log: e.log}
		return db.AnswerAndWarn(ctx, q, request, table.NewWriter(e.out, f.String()))
	})
	return cmd
}

// addParam adds a flag of the parameter's type, and returns what reads it.
func addParam(flags *pflag.FlagSet, p query.Param) func() any {
	switch byDefault := p.Default.(type) {
	case string:
		return reader(flags.String(p.Name, byDefault, p.Help))
	case bool:
		return reader(flags.Bool(p.Name, byDefault, p.Help))
	case int64:
		return reader(flags.Int64(p.Name, byDefault, p.Help))
	case uint64:
		return reader(flags.Uint64(p.Name, byDefault, p.Help))
	case query.Limit:
		return reader((*query.Limit)(flags.Uint64P(p.Name, "n", uint64(byDefault), p.Help)))
	case []int:
		return reader(flags.IntSlice(p.Name, byDefault, p.Help))
	case []string:
		return reader(flags.StringArray(p.Name, byDefault, p.Help))
	case query.List:
		return reader((*query.List)(flags.StringSlice(p.Name, byDefault, p.Help)))
	}
	panic(fmt.Sprintf("--%s: no flag has the type %T", p.Name, p.Default)) // the questions are compiled in
}

func reader[T any](value *T) func() any { return func() any { return *value } }

// addArgument makes a parameter the command's nth and last argument.
func addArgument(cmd *cobra.Command, p query.Param, nth int) {
	name := strings.ToUpper(p.Name)
	switch p.Syntax {
	case query.OptionalArgument:
		cmd.Use += " [" + name + "]"
		cmd.Args = cobra.MatchAll(cobra.MinimumNArgs(nth-1), cobra.MaximumNArgs(nth))
	case query.Arguments:
		cmd.Use += " " + name + "..."
		cmd.Args = cobra.MinimumNArgs(nth)
	default:
		cmd.Use += " " + name
		cmd.Args = cobra.ExactArgs(nth)
	}
}

func argumentValues(params []query.Param, args []string) query.Values {
	values := query.Values{}
	for i, p := range params[:min(len(params), len(args))] {
		if p.Syntax == query.Arguments {
			values[p.Name] = args[i:]
		} else {
			values[p.Name] = args[i]
		}
	}
	return values
}
