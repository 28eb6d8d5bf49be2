package faults

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// restoreBackup takes a backup amid the other faults, and later restores it under the workers. One restore is killed on the way.
// Unlike in a database that is made again, nobody repeats the erasures by hand.
func (r *round) restoreBackup(t turn) error {
	place, err := r.backUp()
	if err != nil {
		return err
	}
	if err := r.awaitProgress(); err != nil {
		return err
	}
	return r.replaceDatabase(func(server clickhouse.Conn) error {
		const old = "old"
		err := await(r.ctx, "the renaming", func(ctx context.Context) error {
			err := server.Exec(ctx, "RENAME DATABASE "+database+" TO "+old)
			if chconn.Is(err, chconn.UnknownDatabase) { // only the answer was lost
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		r.note("the database is renamed")
		restore := []string{"restore", place, "--erasures-from", old}
		doomed, err := r.start(restore...)
		if err != nil {
			return err
		}
		time.AfterFunc(time.Duration(t.IntN(3000))*time.Millisecond, doomed.Kill)
		_ = doomed.Wait() // it may also have finished
		err = await(r.ctx, "a whole restore", func(context.Context) error {
			err := r.try(restore...)
			if err != nil && strings.Contains(err.Error(), "is not empty") { // an earlier one got past its last step
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		r.note("the backup is restored")
		// With no SYNC, as only the name must be free. A statement that still has one of the tables would hold that up.
		return await(r.ctx, "the drop", func(ctx context.Context) error { return server.Exec(ctx, "DROP DATABASE IF EXISTS "+old) })
	})
}

func (r *round) backUp() (place string, err error) {
	err = await(r.ctx, "a whole backup", func(context.Context) error {
		place = fmt.Sprintf("File('%d')", time.Now().UnixNano())
		err := r.try("backup", place, "--flush.interval=400ms")
		if err != nil {
			r.note("%v", err)
			_ = r.try("rollup") // it finishes the sweep of a worker that was killed
		}
		return err
	})
	return place, err
}
