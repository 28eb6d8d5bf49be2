-- A figure's mass grows with every change to the state behind it, so the heaviest row is the newest.
CREATE TABLE IF NOT EXISTS {{local "rollups"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    score Int64,
    uniques UInt64,
    members UInt64,
    audited_precision UInt8, -- 0 unless uniques can be held against members
    mass UInt128
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day, site, key)
SETTINGS {{durable}}, index_granularity = 2048;
{{distribute "rollups" "cityHash64(key)"}};

-- A day's ranking is one row, so it is replaced whole.
CREATE TABLE IF NOT EXISTS {{local "rankings"}} (
    metric_id UInt64,
    day Date,
    site String,
    top Array(Tuple(Int64, String)),
    mass UInt128,
    written_at DateTime64(3, 'UTC') DEFAULT now64()
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day, site)
SETTINGS {{durable}}, index_granularity = 128;
{{distribute "rankings" "cityHash64(day)"}};

-- The rollups of a day hold all that was in the state when it had this mass, and these parts.
CREATE TABLE IF NOT EXISTS {{local "rolled"}} (
    metric_id UInt64,
    day Date,
    mass UInt128,
    parts UInt64,
    top UInt32,
    ended Bool,
    rolled_at DateTime64(3, 'UTC'),
    checked_at DateTime64(3, 'UTC') DEFAULT now64()
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day)
SETTINGS {{durable}};
{{distribute "rolled" "cityHash64(day)"}};
