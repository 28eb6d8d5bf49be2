package main

import (
	"context"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/backup"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup PLACE",
		Short: "Have ClickHouse back up the database, while workers run",
		Long: "Have ClickHouse copy the tables to a new folder, in an order that makes the copy safe to count on from.\n" +
			"PLACE is File('FOLDER') on the server, Disk('DISK', 'FOLDER'), S3('URL') or S3('URL', 'KEY_ID', 'SECRET').",
		Example: `  headcount backup "Disk('backups', 'headcount/2024-03-07')"`,
		Args:    cobra.ExactArgs(1),
		RunE: withDatabase(func(ctx context.Context, e *env) error {
			place, err := backup.Parse(e.args[0])
			if err != nil {
				return err
			}
			if err := backup.Write(ctx, e.db, e.cfg, place, e.log); err != nil {
				return err
			}
			e.printf("Backed up to %v.\n", place)
			return nil
		}),
	}
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore PLACE",
		Short: "Fill an empty database from a backup",
		Long: "Fill the database of clickhouse.dsn, which must be empty, from a backup. Workers wait until that is done, and then\n" +
			"count on from the backup. Users who were erased since would come back, so give --erasures-from or --forget-erasures.\n" +
			"If it fails, run it again.",
		Example: `  headcount restore "Disk('backups', 'headcount/2024-03-07')" --erasures-from headcount_old`,
		Args:    cobra.ExactArgs(1),
	}
	var o backup.Request
	cmd.Flags().StringVar(&o.ErasuresFrom, "erasures-from", "", "repeat the erasures of this old database: a name, or a DSN")
	cmd.Flags().BoolVar(&o.MayForget, "forget-erasures", false, "go on even if erasures since the backup are lost")
	cmd.Flags().StringVar(&o.Plain, "plain", "", "for a backup that BACKUP DATABASE made: the name that the database had")
	cmd.RunE = withDatabase(func(ctx context.Context, e *env) error {
		place, err := backup.Parse(e.args[0])
		if err != nil {
			return err
		}
		o.From = place
		restored, err := backup.Restore(ctx, e.db, e.cfg, o)
		if err != nil {
			return err
		}
		reportRestore(e, o, restored)
		return nil
	})
	return cmd
}

func reportRestore(e *env, o backup.Request, restored backup.Restored) {
	e.printf("Restored %v.\n", o.From)
	if !restored.CountedUntil.IsZero() {
		e.printf("Its last checkpoint is from %s.\n", restored.CountedUntil.UTC().Format(time.RFC3339))
	}
	if o.ErasuresFrom != "" {
		e.printf("Repeated %s that the old database had and the backup lacked.\n", english.Plural(restored.Carried, "erasure", ""))
	}
	if o.MayForget {
		e.printf("Users who were erased since the backup may be back. Run `headcount erase` for them now.\n")
	}
	if o.Plain != "" {
		e.printf("A plain backup's checkpoints cannot be trusted, so workers will read again all that Kafka holds. Then run a rollup.\n" +
			"If days were sealed, an update went live or users were erased while it was taken, rows may be missing for good.\n")
	}
	e.printf("Once workers have caught up, `headcount status` shows any records that Kafka no longer had.\n")
}
