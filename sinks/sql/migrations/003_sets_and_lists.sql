{{/* From the top: 53 bits of time, from a day before 1970; 15 of partition; 59 of position; and a spare one. */}}
{{$order := "bitShiftLeft(toUInt128(micros + 86400000000), 75) + bitShiftLeft(toUInt128(bitAnd(partition, 32767)), 60) + toUInt128(position) * 2"}}

CREATE TABLE IF NOT EXISTS {{local "memberships"}} (
    metric_id UInt64,
    site String,
    key String,
    member String,
    micros Int64 EPHEMERAL,
    partition Int32 EPHEMERAL,
    position Int64 EPHEMERAL,
    present Bool EPHEMERAL,
    version UInt128 DEFAULT {{$order}} + toUInt8(present)
) ENGINE = {{engine "ReplacingMergeTree" "version"}}
ORDER BY (metric_id, site, key, member)
SETTINGS {{durable}};
{{distribute "memberships" "cityHash64(member)"}};

CREATE TABLE IF NOT EXISTS {{local "items"}} (
    metric_id UInt64,
    site String,
    key String,
    member String,
    micros SimpleAggregateFunction(min, Int64),
    partition Int32 EPHEMERAL,
    position Int64 EPHEMERAL,
    author String EPHEMERAL,
    text String EPHEMERAL,
    latest SimpleAggregateFunction(max, Tuple(UInt128, String, String)) DEFAULT ({{$order}}, author, text)
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY (metric_id, site, key, member)
SETTINGS {{durable}}, index_granularity = 1024;
{{distribute "items" "cityHash64(key)"}};
