package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

func configCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "config",
		Short:   "Print the effective settings, with secrets hidden",
		Example: "  headcount config\n  headcount config --config headcount.yaml --timezone Asia/Shanghai",
		Args:    cobra.NoArgs,
		RunE: action(func(_ context.Context, e *env) error {
			out := yaml.NewEncoder(e.out)
			out.SetIndent(2)
			return out.Encode(e.cfg.Effective())
		}),
	}
}

// version is what the go command stamped: the tag, or else the commit.
func version() string {
	stamp := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", stamp, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  headcount version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "headcount version", version())
			return err
		},
	}
}
