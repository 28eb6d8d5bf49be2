package demo

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// borrow uses a new database on the user's server, never the one that their DSN names.
func (d *demo) borrow(server config.ClickHouse) (drop func(), err error) {
	options, err := chconn.Options(server)
	if err != nil {
		return nil, err
	}
	name := "headcount_demo_" + strings.ToLower(rand.Text()[:8])
	options.Addr, options.Auth.Database = options.Addr[:1], ""
	dsn, _ := url.Parse(string(server.DSN)) // Options has parsed it
	params := dsn.Query()
	params.Del("database")
	params.Del("hosts")
	params.Del("alt_hosts")
	dsn.Host, dsn.Path, dsn.RawQuery = options.Addr[0], "/"+name, params.Encode()
	server.DSN, server.Migrate, server.Cluster, server.Replicated = config.Secret(dsn.String()), true, "", false
	d.cfg.ClickHouse = server

	if err := exec(context.Background(), options, "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	d.say("Using the temporary database %s at %s.", name, dsn.Host)
	return func() {
		if err := exec(context.Background(), options, "DROP DATABASE "+name+" SYNC"); err != nil {
			d.say("Could not drop %s: %v", name, err)
		}
	}, nil
}

func exec(ctx context.Context, options clickhouse.Options, statement string) error {
	conn, err := chconn.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Explain(statement, conn.Exec(ctx, statement))
}
