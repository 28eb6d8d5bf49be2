// Headcount turns Kafka events into daily unique visitors, rankings and attendance in ClickHouse.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/servers/stack"
)

func main() {
	stack.ServeEngine()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRoot().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "headcount:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "headcount",
		Short: "Kafka events in; daily unique visitors, rankings and attendance in ClickHouse",
		Long: "headcount turns Kafka events into daily unique visitors, rankings and attendance in ClickHouse,\n" +
			"and never counts a record twice.\n\n" +
			"A setting is a flag (--kafka.brokers), a variable (HEADCOUNT_KAFKA_BROKERS) and a key in\n" +
			"the --config file, in that order of strength. Your own metrics, fields and filters go in the file.",
		Example:       "  headcount demo",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addSettings(root.PersistentFlags())
	root.AddCommand(demoCommand(), devCommand(), runCommand(), serveCommand(), migrateCommand(), sendCommand(), checkCommand(),
		rollupCommand(), queryCommand(), redisCommand(), statusCommand(), metricCommand(), sourceCommand(), eraseCommand(),
		backupCommand(), restoreCommand(), initCommand(), configCommand(), versionCommand())
	root.AddCommand(questionCommands(query.TopLevel, "headcount")...)
	deadLetters, _, _ := root.Find([]string{"dead-letters"}) // it is among those questions
	deadLetters.AddCommand(exportLettersCommand())
	completeFormats(root)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
			message, _, _ := strings.Cut(err.Error(), "=") // the value may be a password
			return errors.New(message)
		}
		return err
	})
	return root
}

// parent is a command that only holds others. Unlike cobra's default, a mistyped one is an error.
func parent(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
