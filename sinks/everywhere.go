package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// queryEverywhere runs a named template on every server, with some tables beside it, and calls scan for each row.
func (s *Store) queryEverywhere(ctx context.Context, name string, data any, sent []sentTable, scan func(driver.Rows) error) error {
	return s.sendEverywhere(ctx, name, sent, func(ctx context.Context, node *chconn.Conn) error {
		return scanAll(ctx, node, render(s.sql, name, data), scan)
	})
}

// execEverywhereWith is queryEverywhere for a statement with no answer.
func (s *Store) execEverywhereWith(ctx context.Context, name string, data any, sent []sentTable) error {
	return s.sendEverywhere(ctx, name, sent, func(ctx context.Context, node *chconn.Conn) error {
		return node.Exec(ctx, render(s.sql, name, data))
	})
}

func (s *Store) sendEverywhere(ctx context.Context, step string, sent []sentTable, do func(context.Context, *chconn.Conn) error) error {
	return s.eachNode(step, func(node *chconn.Conn) error {
		ctx, err := sending(ctx, sent...)
		if err != nil {
			return err
		}
		return do(ctx, node)
	})
}

// deleteIfAny runs the script "delete ROWS" if the query "find ROWS" has an answer, as a deletion costs even if it finds nothing.
func (s *Store) deleteIfAny(ctx context.Context, rows string, data any) error {
	found := false
	err := s.query(ctx, own("find", rows), data, func(driver.Rows) error {
		found = true
		return nil
	})
	if err != nil || !found {
		return err
	}
	return s.execEverywhere(ctx, own("delete", rows), data)
}
