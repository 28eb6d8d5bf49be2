package sinks

import (
	"context"
	"errors"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const BlockBytes = blockBytes

// Conn is for what no template asks.
func (db *DB) Conn() driver.Conn { return db.conn }

// MakeSchema3 runs the released migrations alone, and stores a metric as that release did.
func (db *DB) MakeSchema3(ctx context.Context) error {
	err := db.EachSchema(ctx, "make schema 3", func(found *Schema) error {
		script := statements(render(found.sql, "start", nil))[0] + ";\n"
		for _, file := range migrations[:3] {
			script += render(found.sql, file, nil)
		}
		return errors.Join(found.CreateDatabase(ctx), execAll(ctx, found.conn, script), found.RecordVersion(ctx, 3))
	})
	if err != nil {
		return err
	}
	return db.conn.Exec(ctx, `INSERT INTO registry (kind, name, epoch, id, value) SELECT 'metric', 'old', 1, 7, '{"kind":"zset"}'`)
}
