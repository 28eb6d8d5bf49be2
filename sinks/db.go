package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// required overrides whatever a profile or the DSN says, as the guarantee rests on it.
var required = clickhouse.Settings{
	// Acknowledged must mean stored.
	"async_insert": 0, "distributed_foreground_insert": 1, "parallel_distributed_insert_select": 0,
	// Rows are merged when parts are, and views group them anyway.
	"optimize_on_insert": 0,
	// Events of any day count, so an insert may reach any number of months.
	"max_partitions_per_insert_block": 0,
	// A read must be whole and current, or fail.
	"use_query_cache": 0, "skip_unavailable_shards": 0, "timeout_overflow_mode": "throw",
	"read_overflow_mode": "throw", "result_overflow_mode": "throw", "group_by_overflow_mode": "throw",
}

// DB is the connection to one database, which each feature runs its own SQL through. It is for headcount's own packages.
type DB struct {
	// Delay is the wait between hiding rows and deleting them. A query learns from the registry which rows to read,
	// and opens their tables only later. If they were deleted in between, it would answer with zeros.
	// Waiting for the running queries instead would take the right to see every user's, on every server.
	Delay func(context.Context)
	// PassesFence is for a restore, whose fence keeps all others out.
	PassesFence bool
	// repartitions passes the fence of a repartition.
	repartitions bool

	conn      *chconn.Conn
	layout    layout
	templates *templates
	timeout   time.Duration
	sizes     *sync.Map // *insertSize, by table
}

// Connect connects on first use. Close the DB afterwards.
func Connect(cfg config.ClickHouse) (*DB, error) {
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
	return &DB{conn: conn, layout: l, templates: newTemplates(l), timeout: cfg.Timeout, sizes: new(sync.Map),
		Delay: func(ctx context.Context) { retry.Sleep(ctx, cfg.DeleteDelay) }}, nil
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

// Patient opens the database again, for statements that may rewrite or copy whole tables. Close it afterwards.
func (db *DB) Patient() (_ *DB, err error) {
	const timeout = 24 * time.Hour
	patient, options := *db, db.conn.Options
	patient.timeout, options.ReadTimeout = timeout, timeout
	options.Settings = maps.Clone(options.Settings)
	options.Settings["max_query_size"] = 64 << 20 // a deletion lists its hashes
	patient.conn, err = chconn.Open(options)
	return &patient, err
}

// Close drops the connections.
func (db *DB) Close() { _ = db.conn.Close() } // every write was acknowledged or given up

// Name is the database's.
func (db *DB) Name() string { return db.layout.database }

// Ping checks that every server of the DSN answers.
func (db *DB) Ping(ctx context.Context) error {
	return db.EachServer("connect", func(s *Server) error { return s.conn.Ping(ctx) })
}

// Query calls scan for each row of a statement's answer.
func (db *DB) Query(ctx context.Context, s Statement, scan func(driver.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	return db.explain(s.name, db.query(ctx, db.conn, s, scan))
}

// Exec runs a statement that has no answer.
func (db *DB) Exec(ctx context.Context, s Statement) error {
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	return db.explain(s.name, execAll(ctx, db.conn, db.templates.render(s), s.sent...))
}

// QueryEverywhere is Query on every server.
func (db *DB) QueryEverywhere(ctx context.Context, s Statement, scan func(driver.Rows) error) error {
	return db.EachServer(s.name, func(on *Server) error { return on.Query(ctx, s, scan) })
}

// ExecEverywhere is Exec on every server.
func (db *DB) ExecEverywhere(ctx context.Context, s Statement) error {
	return db.EachServer(s.name, func(on *Server) error { return on.Exec(ctx, s) })
}

// Finds reports whether a query has any row. It serves to spare a deletion, which costs even if it finds nothing.
func (db *DB) Finds(ctx context.Context, s Statement) (found bool, err error) {
	err = db.Query(ctx, s, func(driver.Rows) error {
		found = true
		return nil
	})
	return found, err
}

func (db *DB) query(ctx context.Context, conn *chconn.Conn, s Statement, scan func(driver.Rows) error) error {
	ctx, err := sending(ctx, s.sent...)
	if err != nil {
		return err
	}
	rows, err := conn.Query(ctx, db.templates.render(s))
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	// A cancelled read must never pass for a short one.
	return cmp.Or(err, rows.Err(), rows.Close(), ctx.Err())
}

func statements(script string) []string {
	return slices.DeleteFunc(strings.Split(script, ";\n"), func(statement string) bool { return strings.TrimSpace(statement) == "" })
}

func execAll(ctx context.Context, conn *chconn.Conn, script string, sent ...Sent) error {
	for _, statement := range statements(script) {
		ctx, err := sending(ctx, sent...)
		if err != nil {
			return err
		}
		if err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) explain(step string, err error) error {
	if chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) {
		err = fmt.Errorf("%w; if it was dropped, restore it or run `headcount migrate`", err)
	}
	return db.conn.Explain(step, err)
}
