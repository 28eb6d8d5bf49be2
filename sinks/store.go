// Package sinks owns the ClickHouse schema, and writes and restores the rows in it.
// Every write may be repeated, so after any error the caller simply tries again.
package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"text/template"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// required overrides whatever a profile or the DSN says, as the guarantee rests on it.
var required = clickhouse.Settings{
	// Acknowledged must mean stored.
	"async_insert": 0, "distributed_foreground_insert": 1, "parallel_distributed_insert_select": 0,
	// Rows are merged when parts are, and views group them anyway.
	"optimize_on_insert": 0,
	// A read must be whole and current, or fail.
	"use_query_cache": 0, "skip_unavailable_shards": 0, "timeout_overflow_mode": "throw",
	"read_overflow_mode": "throw", "result_overflow_mode": "throw", "group_by_overflow_mode": "throw",
}

// Store is one headcount database.
type Store struct {
	conn    *chconn.Conn
	layout  layout
	sql     *template.Template // reads every replica
	timeout time.Duration
	sizes   *sync.Map // *insertSize, by table
	delay   delay

	restoring bool // so a fence does not stop it
}

// Open connects on first use. Call Migrate or CheckSchema before anything else.
func Open(cfg config.ClickHouse) (*Store, error) {
	options, err := chconn.Options(cfg)
	if err != nil {
		return nil, err
	}
	if len(options.Addr) > 1 && cfg.Cluster == "" {
		return nil, errors.New("clickhouse.dsn names several servers, so set clickhouse.cluster: one of them alone may be stale")
	}
	maps.Copy(options.Settings, required)
	if cfg.Cluster == "" {
		// ClickHouse Cloud has several replicas behind one name, and without this a read may miss an acknowledged row.
		// On a cluster every replica is read instead: there the setting works only for inserts that are made one at a time.
		options.Settings["select_sequential_consistency"] = 1
	}
	if cfg.Replicated {
		askForQuorum(options.Settings)
	}
	conn, err := chconn.Open(options)
	if err != nil {
		return nil, err
	}
	l := layout{database: options.Auth.Database, cluster: cfg.Cluster, replicated: cfg.Replicated}
	return &Store{conn: conn, layout: l, sql: l.templates(l.everywhere), timeout: cfg.Timeout, sizes: new(sync.Map),
		delay: fixedDelay(cfg.DeleteDelay)}, nil
}

// askForQuorum has an insert acknowledged only once most of its shard's replicas have it, or one lost disk could take rows
// that a checkpoint vouches for. A Distributed table passes the settings on. The DSN may choose another quorum.
func askForQuorum(settings clickhouse.Settings) {
	if _, chosen := settings["insert_quorum"]; !chosen {
		settings["insert_quorum"] = "auto"
	}
	// Without it a table takes one insert at a time, and workers would fail each other's.
	settings["insert_quorum_parallel"] = 1
}

// Close drops the connections.
func (s *Store) Close() error { return s.conn.Close() }

// Ping checks that every server of the DSN answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.eachNode("connect", func(node *chconn.Conn) error { return node.Ping(ctx) })
}

// defines reports whether there is a template of that name.
func (s *Store) defines(name string) bool { return s.sql.Lookup(name) != nil }

// query runs a named template and calls scan for each row.
func (s *Store) query(ctx context.Context, name string, data any, scan func(driver.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.explain(name, scanAll(ctx, s.conn, render(s.sql, name, data), scan))
}

func scanAll(ctx context.Context, conn *chconn.Conn, sql string, scan func(driver.Rows) error) error {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	// A cancelled read must never pass for a short one.
	return cmp.Or(err, rows.Err(), rows.Close(), ctx.Err())
}

func (s *Store) explain(step string, err error) error {
	if chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) {
		err = fmt.Errorf("%w; if it was dropped, restore it or run `headcount migrate`", err)
	}
	return s.conn.Explain(step, err)
}

func (s *Store) exec(ctx context.Context, name string, data any) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.explain(name, s.conn.Exec(ctx, render(s.sql, name, data)))
}

// execEverywhere runs a named script on every server.
func (s *Store) execEverywhere(ctx context.Context, name string, data any) error {
	return s.eachNode(name, func(node *chconn.Conn) error { return execAll(ctx, node, render(s.sql, name, data)) })
}

// insert sends a few rows at once. Bulk rows go through WriteRows.
func insert[T any](ctx context.Context, s *Store, table, columns string, rows []T, values func(T) []any) error {
	if len(rows) == 0 {
		return nil
	}
	return s.withBatch(ctx, table, columns, func(batch driver.Batch) error {
		for _, row := range rows {
			if err := batch.Append(values(row)...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) withBatch(ctx context.Context, table, columns string, fill func(driver.Batch) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO "+table+" ("+columns+")")
	if err == nil {
		if err = fill(batch); err == nil {
			err = batch.Send()
		} else {
			_ = batch.Abort() // the first error says more
		}
	}
	return s.explain("insert into "+table, err)
}

// eachNode runs do on every server of the DSN in turn, outside any database. Unlike ON CLUSTER,
// this needs no Keeper for a cluster that is only sharded.
func (s *Store) eachNode(step string, do func(*chconn.Conn) error) error {
	for _, addr := range s.conn.Options.Addr {
		options := s.conn.Options
		options.Addr, options.Auth.Database = []string{addr}, ""
		node, err := chconn.Open(options)
		if err != nil {
			return err
		}
		err = node.Explain(step, do(node))
		_ = node.Close() // nothing is pending on it
		if err != nil {
			return err
		}
	}
	return nil
}
