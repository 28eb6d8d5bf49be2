package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/cli/eventfile"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/table"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase ID...",
		Short: "Remove users' ids from everything stored, for good",
		Long: "Remove ids from members, keys, lists, rollups and dead letters, and keep any replay from bringing them back.\n" +
			"Totals and sketches stay. An id of under 16 characters with no @ may also be an article's or another site's user's.\n" +
			"So it goes only from the fields in erase.fields, and from one site unless you name more.\n" +
			"It rewrites the tables that hold the ids, so erase many at once. If it fails, run it again.",
		Example: "  headcount erase 1001 u-42 --dry-run\n  headcount erase --file ids.csv --site shop\n  headcount erase -- -5",
	}
	flags := cmd.Flags()
	file := flags.String("file", "", `ids, one on each line or in a CSV column headed "user"; - is standard input`)
	var request erasure.Request
	flags.StringArrayVar(&request.Sites, "site", nil, "erase only from this site; repeat it for several, and give '' for events with none")
	flags.BoolVar(&request.AllSites, "all-sites", false, "erase short ids from every site, as they are the same users there")
	cmd.MarkFlagsMutuallyExclusive("site", "all-sites")
	dryRun := flags.Bool("dry-run", false, "list what would go, by metric, field and site, and change nothing")
	output := addFormat(flags)
	cmd.RunE = withServers(func(ctx context.Context, e *env) error {
		for _, id := range e.args {
			if info, err := os.Stat(id); err == nil && info.Mode().IsRegular() && filepath.Ext(id) != "" {
				return fmt.Errorf("%s is a file; to erase the ids in it, give it with --file", id)
			}
		}
		listed, err := readIDs(e, *file)
		if err != nil {
			return fmt.Errorf("%s: %w; nothing was erased", *file, err)
		}
		request.IDs = slices.Concat(listed, e.args)
		eraser := erasure.Eraser(e.planner())
		erase, summary := eraser.Erase, "Erased %s. The figures had %d of them. Deleted %s.\n"
		if *dryRun {
			erase, summary = eraser.Preview, "This is a dry run for %s. The figures have %d of them, and %s would go.\n"
		}
		erased, err := erase(ctx, request)
		if erased == nil { // else the error is a dry run's refusal
			return err
		}
		return errors.Join(e.printErased(erased, summary, *output), err)
	})
	return cmd
}

func (e *env) printErased(erased *erasure.Erased, summary string, f format) error {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(e.aside(f), format, args...) }
	say(summary, english.Plural(erased.IDs, "id", ""), erased.IDs-len(erased.NotFound), english.Plural(erased.Letters, "dead letter", ""))
	var taken table.Table
	taken.Start([]string{"metric", "field", "site", "ids"})
	for _, h := range erased.Taken {
		taken.Rows = append(taken.Rows, []any{h.Metric, h.Field, h.Site, h.IDs})
	}
	if len(taken.Rows) > 0 || f != "table" {
		if err := taken.Write(e.out, string(f)); err != nil {
			return err
		}
	}
	if len(erased.Kept) > 0 {
		say("Equal ids stay in these places, as the field is not in erase.fields, or the site was not chosen:\n")
	}
	for _, h := range erased.Kept {
		say("  %s of %s, on the site %q\n", table.Printable(h.Field), h.Metric, h.Site)
	}
	if len(erased.Undecided) > 0 {
		say("A short id stays in dead letters and unread records that have it only in %q. If such a field holds users, "+
			"add it to erase.fields and run this again.\n", erased.Undecided)
	}
	if len(erased.NotFound) > 0 {
		say("These were in no figure as users, as they are erased already, not counted yet, or spelled otherwise in their events:\n")
	}
	for _, id := range erased.NotFound {
		say("  %s\n", table.Printable(id))
	}
	return nil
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
	return eventfile.ReadIDs(in, e.cfg.Fields["user"], func(message string) { e.log.Warn(message, "file", name) })
}
