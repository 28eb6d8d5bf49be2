package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/tools/idfile"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase ID...",
		Short: "Remove users' ids from everything stored, for good",
		Long: "Remove ids from members, keys, lists, rollups and dead letters, and keep any replay from bringing them back.\n" +
			"Totals and sketches stay. Any key or member that equals an id goes, unless its field is in erase.spare.\n" +
			"It rewrites the tables that hold the ids, so erase many at once. If it fails, run it again.",
		Example: "  headcount erase 1001 u-42\n  headcount erase --file ids.csv\n  headcount erase -- -5",
	}
	file := cmd.Flags().String("file", "", `ids, one on each line or in a CSV column headed "user"; - is standard input`)
	cmd.RunE = withCatalog(func(ctx context.Context, e *env, c *catalog.Catalog) error {
		for _, id := range e.args {
			if info, err := os.Stat(id); err == nil && info.Mode().IsRegular() && filepath.Ext(id) != "" {
				return fmt.Errorf("%s is a file; to erase the ids in it, give it with --file", id)
			}
		}
		listed, err := readIDs(e, *file)
		if err != nil {
			return fmt.Errorf("%s: %w; nothing was erased", *file, err)
		}
		erased, err := c.Erase(ctx, append(listed, e.args...))
		if err != nil {
			return err
		}
		e.printf("Erased %s. The figures had %d of them. Deleted %s.\n",
			english.Plural(erased.IDs, "id", ""), erased.IDs-len(erased.NotFound), english.Plural(erased.Letters, "dead letter", ""))
		if len(erased.NotFound) > 0 {
			e.printf("These were in no figure, as they are erased already, not counted yet, or spelled otherwise in their events:\n")
		}
		for _, id := range erased.NotFound {
			e.printf("  %s\n", table.Printable(id))
		}
		return nil
	})
	return cmd
}

func readIDs(e *env, name string) ([]string, error) {
	in := e.in
	switch name {
	case "":
		return nil, nil
	case "-":
	default:
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	return idfile.Read(in, e.cfg.Fields["user"], func(message string) { e.log.Warn(message, "file", name) })
}
