-- What clickhouse.cluster adds to grants.sql. Run both on every server. See docs/grants.md.
GRANT SELECT ON system.clusters TO headcount_migrator, headcount_worker, headcount_backup;
GRANT REMOTE ON *.* TO headcount_worker, headcount_backup;
GRANT TABLE ENGINE ON Distributed TO headcount_migrator;

-- Only clickhouse.replicated needs these.
GRANT TABLE ENGINE ON ReplicatedReplacingMergeTree TO headcount_migrator;
GRANT TABLE ENGINE ON ReplicatedAggregatingMergeTree TO headcount_migrator;
