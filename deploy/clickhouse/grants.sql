-- The least rights that each of headcount's jobs needs, in the database headcount. See docs/grants.md.

-- headcount migrate. It drops no table and writes no figure, but ClickHouse asks for those rights to replace a view.
CREATE ROLE IF NOT EXISTS headcount_migrator;
GRANT CREATE DATABASE, CREATE TABLE, DROP TABLE, SELECT, INSERT ON headcount.* TO headcount_migrator;
GRANT ALTER ADD COLUMN, ALTER RENAME COLUMN, ALTER ORDER BY, ALTER SETTINGS ON headcount.* TO headcount_migrator;
GRANT TABLE ENGINE ON ReplacingMergeTree TO headcount_migrator;
GRANT TABLE ENGINE ON AggregatingMergeTree TO headcount_migrator;

-- headcount run, rollup, erase, metric, source and redis.
CREATE ROLE IF NOT EXISTS headcount_worker;
GRANT SELECT, INSERT, ALTER DELETE, ALTER UPDATE ON headcount.* TO headcount_worker;

-- headcount query, serve, status and dead-letters, and Grafana.
CREATE ROLE IF NOT EXISTS headcount_reader;
GRANT SELECT ON headcount.* TO headcount_reader;
-- This column has the secret by which ids are hashed.
REVOKE SELECT(body) ON headcount.registry FROM headcount_reader;

-- headcount backup.
CREATE ROLE IF NOT EXISTS headcount_backup;
GRANT BACKUP ON headcount.* TO headcount_backup;
GRANT SELECT ON headcount.schema_versions TO headcount_backup;
GRANT SELECT ON headcount.registry TO headcount_backup;
GRANT SELECT, INSERT ON headcount.tickets TO headcount_backup;

-- headcount restore, which also migrates and erases, and headcount migrate --repartition.
CREATE ROLE IF NOT EXISTS headcount_restore;
GRANT headcount_migrator, headcount_worker TO headcount_restore;
GRANT TRUNCATE ON headcount.* TO headcount_restore;
