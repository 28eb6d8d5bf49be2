package sinks

import (
	"context"
	"errors"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const BlockBytes = blockBytes

// Conn is for what no template asks.
func (db *DB) Conn() driver.Conn { return db.conn }

// MakeSchema runs a release's migrations alone.
func (db *DB) MakeSchema(ctx context.Context, version int) error {
	return db.EachSchema(ctx, "make a released schema", func(found *Schema) error {
		err := errors.Join(found.CreateDatabase(ctx), found.Exec(ctx, shared.Of("make schema_versions", nil)))
		return errors.Join(err, found.runMigrations(ctx, migrations[:version]), found.RecordVersion(ctx, version))
	})
}

// MakeSchema3 also stores a metric as that release did.
func (db *DB) MakeSchema3(ctx context.Context) error {
	if err := db.MakeSchema(ctx, 3); err != nil {
		return err
	}
	return db.conn.Exec(ctx, `INSERT INTO registry (kind, name, epoch, id, value) SELECT 'metric', 'old', 1, 7, '{"kind":"zset"}'`)
}
