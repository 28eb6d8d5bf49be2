package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
)

// problems gathers every complaint, so that one run shows them all.
type problems []error

func (p *problems) unless(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (d *document) check() error {
	var p problems
	d.Kafka.check(&p)
	d.SchemaRegistry.check(&p)
	p = append(p, readSecret("clickhouse.password", &d.ClickHouse.Password, d.ClickHouse.PasswordFile))
	p = append(p, readSecret("redis.password", &d.Redis.Password, d.Redis.PasswordFile))
	p = append(p, readSecret("id_secret", &d.IDSecret, d.IDSecretFile))
	p.unless(d.IDSecret != "" || d.IDSecretFile == "", "id_secret_file: it is empty")
	p.unless(d.ClickHouse.Timeout >= time.Second, "clickhouse.timeout: want 1s or more")
	// A delay begins again with each job and each rebalance, so a much longer one might never end.
	p.unless(d.ClickHouse.DeleteDelay <= 10*time.Minute, "clickhouse.delete_delay: want 10m or less")
	p.unless(!d.ClickHouse.Replicated || d.ClickHouse.Cluster != "", "clickhouse.replicated needs clickhouse.cluster")

	d.checkDays(&p)
	u := d.URLs
	keeps := u.KeepHost || u.KeepFragment || u.KeepSlash || len(u.KeepQuery) > 0
	p.unless(u.Normalize || !keeps, "urls: the keep_ keys need urls.normalize")
	d.DateOrder = strings.ToLower(d.DateOrder)
	p.unless(slices.Contains([]string{"", "dmy", "mdy"}, d.DateOrder), "date_order: want dmy or mdy, got %q", d.DateOrder)
	p.unless(d.Flush.Interval >= 10*time.Millisecond, "flush.interval: want 10ms or more, got %v", d.Flush.Interval)
	p.unless(d.Memory.Limit >= 32<<20, "memory.limit: want 32MiB or more, got %d bytes", d.Memory.Limit)
	checkLimit := func(name string, n int) {
		p.unless(n >= 2 && n <= 1e9, "limits.%s: want 2 to 1000000000, got %d", name, n)
	}
	checkLimit("window_keys", d.Limits.WindowKeys)
	checkLimit("window_cells", d.Limits.WindowCells)
	checkLimit("combinations", d.Limits.Combinations)
	p.unless(d.HLL.Precision >= 14 && d.HLL.Precision <= 18, "hll.precision: want 14 to 18, got %d", d.HLL.Precision)
	checkEstimator(&p, "hll.estimator", d.HLL.Estimator)
	p.unless(d.Audit.Sample >= 0 && d.Audit.Sample <= 1, "audit.sample: want 0 to 1, got %v", d.Audit.Sample)
	p.unless(knownIDs(d.Audit.IDs), "audit.ids: want plain, hashed or none, got %q", d.Audit.IDs)
	p.unless(d.Log.Format == "text" || d.Log.Format == "json", "log.format: want text or json, got %q", d.Log.Format)
	if d.Rollup.Schedule == "off" {
		d.Rollup.Schedule = ""
	}
	_, err := calendar.Schedule(d.Rollup.Schedule)
	p.unless(err == nil || d.Rollup.Schedule == "", "rollup.schedule: %v", err)
	p.unless(d.Rollup.Top >= 1 && d.Rollup.Top <= 100_000, "rollup.top: want 1 to 100000, got %d", d.Rollup.Top)
	p.unless(d.Retention.Days >= 0, "retention.days: want 0, for good, or more; got %d", d.Retention.Days)
	p.unless(d.DeadLetters.Days >= 0 && d.DeadLetters.Days <= int(calendar.Last),
		"dead_letters.days: want 0, for good, to 65535; got %d", d.DeadLetters.Days)
	_, err = calendar.NewWorkdays(d.Calendar.Workdays, d.Calendar.Holidays)
	p.unless(err == nil, "calendar.%v", err)
	d.HTTP.check(&p)
	return errors.Join(p...)
}

func hasPort(addr string) bool {
	_, port, err := net.SplitHostPort(addr)
	return err == nil && port != "" && strings.Trim(port, "0123456789") == "" && !strings.ContainsAny(addr, "@/")
}
