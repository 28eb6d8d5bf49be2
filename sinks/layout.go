package sinks

import (
	"fmt"
	"strings"
)

// layout is where the tables are. On a cluster, X is a Distributed table over each node's X_local.
type layout struct {
	database, cluster string
	replicated        bool
	// hasRatios says that the server is known to have the settings that put off spilling until a share of its memory is used.
	hasRatios bool
}

func (l layout) String() string {
	if l.cluster == "" {
		return "no clickhouse.cluster"
	}
	return fmt.Sprintf("clickhouse.cluster: %s and clickhouse.replicated: %t", l.cluster, l.replicated)
}

// Quote puts text between marks. It escapes line breaks too, as those end the statements of a script.
func Quote(text, mark string) string {
	return mark + strings.NewReplacer(`\`, `\\`, mark, `\`+mark, "\n", `\n`).Replace(text) + mark
}

func (l layout) name(table string) string { return Quote(l.database, "`") + "." + table }

func (l layout) local(table string) string { return l.name(l.localName(table)) }

// localName is that of the table in which each server has its own rows.
func (l layout) localName(table string) string {
	if l.cluster != "" {
		return table + "_local"
	}
	return table
}

// everywhere reads every replica. Rows can be repeated, so their union is right, and it is never stale.
func (l layout) everywhere(table string) string {
	if l.cluster == "" {
		return l.name(table)
	}
	return fmt.Sprintf("clusterAllReplicas(%s, %s)", Quote(l.cluster, "'"), l.local(table))
}

func (l layout) engine(family string, args ...string) string {
	if l.replicated {
		family = "Replicated" + family
		args = append([]string{"'/clickhouse/tables/{shard}/{database}/{table}'", "'{replica}'"}, args...)
	}
	return family + "(" + strings.Join(args, ", ") + ")"
}

func (l layout) durable() string {
	// Deduplication would swallow a row that is sent again after it was deleted.
	return "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, replicated_deduplication_window = 0"
}

func (l layout) distribute(table, shardKey string) string {
	if l.cluster == "" {
		return ""
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed(%s, %s, %s_local, %s)",
		l.name(table), l.local(table), Quote(l.cluster, "'"), Quote(l.database, "'"), table, shardKey)
}

// alias names a table within a query. ClickHouse would take any fixed word for the database of that name.
// A query's further tables each need a suffix.
func (l layout) alias(suffix ...string) string {
	return Quote(l.database+"_rows"+strings.Join(suffix, ""), "`")
}

// Layout is what the table schema_versions says of the settings.
func (db *DB) Layout() string { return db.layout.String() }

// Clustered reports whether clickhouse.cluster is set.
func (db *DB) Clustered() bool { return db.layout.cluster != "" }

// Replicated is clickhouse.replicated.
func (db *DB) Replicated() bool { return db.layout.replicated }

// LocalName is that of the table in which each server has its own rows.
func (db *DB) LocalName(table string) string { return db.layout.localName(table) }
