-- What clickhouse.cluster adds to grants.sql. Run both on every server. See docs/grants.md.
GRANT SELECT ON system.clusters TO headcount_migrator, headcount_worker, headcount_backup;
GRANT REMOTE ON *.* TO headcount_migrator, headcount_worker, headcount_backup;
GRANT TABLE ENGINE ON Distributed TO headcount_migrator;

-- A server reads and writes its own shard with the rights of whoever asks.
GRANT SELECT ON headcount.registry_local TO headcount_backup;
GRANT SELECT, INSERT ON headcount.tickets_local TO headcount_backup;

-- Each server has the secret in a table of its own too.
REVOKE SELECT(body) ON headcount.registry_local FROM headcount_reader;

-- Only clickhouse.replicated needs these.
GRANT TABLE ENGINE ON ReplicatedReplacingMergeTree TO headcount_migrator;
GRANT TABLE ENGINE ON ReplicatedAggregatingMergeTree TO headcount_migrator;
