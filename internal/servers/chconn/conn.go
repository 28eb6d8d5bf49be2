// Package chconn connects to the configured ClickHouse and explains its errors.
package chconn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
)

// ClickHouse's error codes.
const (
	BadArguments     = 36
	UnknownFunction  = 46 // which a view with parameters looks like
	UnknownTable     = 60
	UnknownDatabase  = 81
	BadConfiguration = 318
	UnlikeReplicas   = 342
	NothingToAttach  = 390
	ThrowIf          = 395
	BackupExists     = 598
	BackupNotFound   = 599
	NotInBackup      = 605
)

// The oldest release of ClickHouse that the tests run on.
const oldestMajor, oldestMinor = 24, 8

var (
	loginCodes  = []int32{192, 193, 194, 516}
	rightsCodes = []int32{164, 497}
)

// Conn is a pool of connections that are opened on first use.
type Conn struct {
	clickhouse.Conn
	Options clickhouse.Options
}

// lateAt finds an @ in a DSN's fragment, or in the name of its first parameter.
var lateAt = regexp.MustCompile(`#.*@|\?[^=]*@`)

// impliedTLS adds the secure=true without which the driver refuses https://.
func impliedTLS(dsn string) string {
	u, err := url.Parse(dsn)
	if err != nil || u.Scheme != "https" || u.Query().Has("secure") {
		return dsn
	}
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&secure=true", "&")
	return u.String()
}

// Options reads the DSN and the settings that add to it.
func Options(cfg config.ClickHouse) (clickhouse.Options, error) {
	dsn := string(cfg.DSN)
	o, err := clickhouse.ParseDSN(impliedTLS(dsn))
	// An unescaped / ? or # in the password would put the rest of it into the host or the database.
	if err != nil || strings.Contains(o.Auth.Database, "@") || lateAt.MatchString(dsn) ||
		strings.Contains(dsn, "@") && o.Auth.Username+o.Auth.Password == "" {
		// The driver's message may quote the DSN.
		return clickhouse.Options{}, errors.New("clickhouse.dsn: want clickhouse://user:password@host:9000/database " +
			"or http://…:8123/…; percent-encode the password, or put it in clickhouse.password")
	}
	secure, err := cfg.TLS.Client()
	if err != nil {
		return clickhouse.Options{}, fmt.Errorf("clickhouse.%w", err)
	}
	if secure != nil && strings.HasPrefix(dsn, "http://") {
		return clickhouse.Options{}, errors.New("clickhouse.tls is set, so clickhouse.dsn must start with https:// or clickhouse://")
	}
	o.TLS = cmp.Or(secure, o.TLS)
	o.Auth.Password = cmp.Or(string(cfg.Password), o.Auth.Password)
	o.Auth.Database = cmp.Or(o.Auth.Database, "default")
	o.DialTimeout = cmp.Or(o.DialTimeout, 5*time.Second)
	o.ReadTimeout = cmp.Or(o.ReadTimeout, cfg.Timeout)
	o.MaxOpenConns = cmp.Or(o.MaxOpenConns, 32)
	o.Logger = slog.New(slog.DiscardHandler)
	return *o, nil
}

// Open does no I/O.
func Open(o clickhouse.Options) (*Conn, error) {
	conn, err := clickhouse.Open(&o)
	if err != nil {
		return nil, err
	}
	return &Conn{conn, o}, nil
}

// CheckVersion refuses a server that is too old. Its statements might fail, or worse, answer otherwise.
func (c *Conn) CheckVersion() error {
	server, err := c.ServerVersion()
	if err != nil {
		return err
	}
	v := server.Version
	if v.Major < oldestMajor || v.Major == oldestMajor && v.Minor < oldestMinor {
		return retry.Refuse("clickhouse at %s is version %d.%d; headcount needs %d.%d or later",
			strings.Join(c.Options.Addr, ","), v.Major, v.Minor, oldestMajor, oldestMinor)
	}
	return nil
}

// Is reports whether the server answered with one of the codes.
func Is(err error, codes ...int32) bool {
	var e *clickhouse.Exception
	return errors.As(err, &e) && slices.Contains(codes, e.Code)
}

// noGreeting finds the driver's words for a first exchange that failed, as it has no type for that.
var noGreeting = regexp.MustCompile(`^(\[handshake\]|handshake:|failed to query server hello|tls: first record)`)

// Explain names the server and the step in an error, and makes a refusal of one that waiting cannot cure.
func (c *Conn) Explain(step string, err error) error {
	if err == nil || retry.Refused(err) {
		return err
	}
	at := "clickhouse at " + strings.Join(c.Options.Addr, ",")
	var op *net.OpError
	switch {
	case Is(err, loginCodes...):
		return retry.Refuse("%s refused the login of %q; check the user in clickhouse.dsn, and clickhouse.password",
			at, cmp.Or(c.Options.Auth.Username, "default"))
	case Is(err, rightsCodes...):
		return retry.Refuse("%s: %s: %w; docs/grants.md says which role has what is needed", at, step, err)
	case strings.Contains(err.Error(), "tls: failed to verify certificate"):
		return retry.Refuse("%s: %w; check clickhouse.tls.ca_file and clickhouse.tls.server_name", at, err)
	case errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("cannot reach %s (clickhouse.dsn): %w", at, op)
	case errors.As(err, &op) && op.Op == "remote error":
		return fmt.Errorf("%s: %w; check clickhouse.tls.cert_file and clickhouse.tls.key_file", at, op)
	case noGreeting.MatchString(err.Error()) && !errors.As(err, new(*clickhouse.Exception)):
		// A server that is restarting does this too, so it is no refusal.
		return fmt.Errorf("%s: %s: %w; if this lasts, check the scheme and port in clickhouse.dsn, and clickhouse.tls", at, step, err)
	}
	return fmt.Errorf("%s: %s: %w", at, step, err)
}
