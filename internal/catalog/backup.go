package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/backup"
	"github.com/headcount/headcount/sinks"
)

// BackUp writes a backup while workers run.
func (c *Catalog) BackUp(ctx context.Context, to backup.Place) error {
	return c.DB.BackUp(ctx, to, c.cfg.Flush.Interval, c.log.Logger)
}

// RestoreOptions has the choices that only an operator can make.
type RestoreOptions struct {
	// ErasuresFrom is the old database: its name on the same servers, or its DSN.
	ErasuresFrom string
	// ForgetErasures goes on even if some of the erasures since the backup cannot be known.
	ForgetErasures bool
	// Plain is the database's name in a backup that BACKUP DATABASE made. Only such a restore asks Kafka.
	Plain string
}

// Restore fills an empty database from a backup. After an error it must be run again.
func (c *Catalog) Restore(ctx context.Context, from backup.Place, o RestoreOptions) (done backup.Restored, err error) {
	var old *sinks.Store
	if o.ErasuresFrom != "" {
		if old, err = c.openOld(o.ErasuresFrom); err != nil {
			return done, fmt.Errorf("--erasures-from: %w", err)
		}
		defer old.Close()
	}
	asked := backup.Request{From: from, MayForget: o.ForgetErasures, Today: uint16(c.cfg.Days.Today())}
	if o.Plain != "" {
		asked.Plain = &backup.Plain{Database: o.Plain}
		if asked.Plain.LogStarts, err = c.logStarts(ctx); err != nil {
			return done, err
		}
	}
	return c.DB.RestoreBackup(ctx, asked, old, c.cfg.IDSecret)
}

// openOld takes from the settings what a name or a DSN leaves out.
func (c *Catalog) openOld(nameOrDSN string) (*sinks.Store, error) {
	cfg := c.cfg.ClickHouse
	own, err := url.Parse(string(cfg.DSN))
	old := new(url.URL)
	switch {
	case err != nil:
	case strings.ContainsAny(nameOrDSN, ":@/"):
		old, err = url.Parse(nameOrDSN)
	default:
		*old = *own
		query := old.Query()
		query.Del("database")
		old.Path, old.RawQuery = "/"+nameOrDSN, query.Encode()
	}
	if err != nil || old.Host == "" { // its message would quote the password
		return nil, errors.New("want a database's name, or a DSN such as clickhouse://user:password@host:9000/database")
	}
	if old.Host == own.Host && old.Path == own.Path && old.RawQuery == own.RawQuery {
		return nil, errors.New("that is the database to restore into; rename the old one, or name a new one in clickhouse.dsn")
	}
	if _, given := old.User.Password(); given && old.User != own.User {
		cfg.Password = ""
	}
	cfg.DSN = config.Secret(old.String())
	return sinks.Open(cfg)
}

func (c *Catalog) logStarts(ctx context.Context) (map[string]map[int32]int64, error) {
	kafka, err := ingest.NewClient(c.cfg.Kafka)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	bounds, err := kafka.Bounds(ctx)
	starts := map[string]map[int32]int64{}
	for at, b := range bounds {
		name := c.SourceName(at.Topic)
		if starts[name] == nil {
			starts[name] = map[int32]int64{}
		}
		starts[name][at.Index] = b.Start
	}
	return starts, err
}
