package backup

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/sinks"
)

// openOld takes from the settings what a name or a DSN leaves out.
func openOld(cfg config.ClickHouse, nameOrDSN string) (*sinks.DB, error) {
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
	return sinks.Connect(cfg)
}

// checkOld finds out before the long part whether the old database can tell of all the erasures since the backup.
func (r *recovery) checkOld(ctx context.Context) error {
	if r.old == nil && !r.MayForget {
		return retry.Refuse("users who were erased since the backup would come back; if the old database can still be read, " +
			"give its name or its DSN with --erasures-from; if not, add --forget-erasures, and then run `headcount erase` for them again")
	}
	if err := erasure.CheckReadable(ctx, r.old, r.cfg.IDSecret); err != nil || r.MayForget {
		return err
	}
	if len(r.proofs) == 0 {
		return retry.Refuse("this backup has nothing by which to tell that it is of database %q, which so may not know "+
			"every erasure since; to go on with those that it has, add --forget-erasures", r.old.Name())
	}
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(r.proofs))), 5000) { // within max_query_size
		found, err := r.old.FindTickets(ctx, some)
		if err != nil && !chconn.Is(err, chconn.UnknownTable) {
			return err
		}
		if len(found) < len(some) {
			return retry.Refuse("database %q has no record of this backup, so it is another one, or was emptied or restored, "+
				"and may not know every erasure since; to go on with those that it has, add --forget-erasures", r.old.Name())
		}
	}
	return nil
}
