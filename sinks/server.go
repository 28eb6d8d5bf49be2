package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// Server is one of the DSN's, outside any database.
type Server struct {
	// Number counts from 1, in the DSN's order.
	Number, Of int

	db   *DB
	conn *chconn.Conn
}

// EachServer runs do on every server of the DSN in turn. Unlike ON CLUSTER, this needs no Keeper for a cluster that is only sharded.
func (db *DB) EachServer(step string, do func(*Server) error) error {
	all := db.conn.Options.Addr
	for i, addr := range all {
		options := db.conn.Options
		options.Addr, options.Auth.Database = []string{addr}, ""
		conn, err := chconn.Open(options)
		if err != nil {
			return err
		}
		err = conn.Explain(step, do(&Server{i + 1, len(all), db, conn}))
		_ = conn.Close() // nothing is pending on it
		if err != nil {
			return err
		}
	}
	return nil
}

// Query calls scan for each row of a statement's answer. It has no time limit.
func (s *Server) Query(ctx context.Context, statement Statement, scan func(driver.Rows) error) error {
	return s.db.query(ctx, s.conn, statement, scan)
}

// Scan is Query for an answer of one row.
func (s *Server) Scan(ctx context.Context, statement Statement, into ...any) error {
	return s.Query(ctx, statement, func(rows driver.Rows) error { return rows.Scan(into...) })
}

// Exec runs a script. It has no time limit.
func (s *Server) Exec(ctx context.Context, script Statement) error {
	return execAll(ctx, s.conn, s.db.templates.render(script), script.sent...)
}
