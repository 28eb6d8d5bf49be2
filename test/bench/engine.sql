-- ClickHouse's Kafka engine at its cheapest: one parse, totals left to read time, and no audit.
CREATE TABLE queue (raw String) ENGINE = Kafka
SETTINGS kafka_broker_list = '{{.Broker}}', kafka_topic_list = 'events', kafka_group_name = '{{.Group}}', kafka_format = 'RawBLOB';

{{$place := "day, page"}}{{$cell := ""}}
{{if .Cells}}
{{$place = "day, page, hour, country, device"}}
{{$cell = ", hour DateTime('UTC'), country LowCardinality(String), device LowCardinality(String)"}}
{{end}}
CREATE TABLE events (type LowCardinality(String), day Date, user {{.User}}, page String, item String{{$cell}}) ENGINE = Null;

CREATE TABLE pages (day Date, page String{{$cell}},
    pv SimpleAggregateFunction(sum, UInt64), uv AggregateFunction(uniqCombined64(14), {{.User}}))
ENGINE = AggregatingMergeTree ORDER BY ({{$place}});

CREATE MATERIALIZED VIEW to_pages TO pages AS
SELECT {{$place}}, count() AS pv, uniqCombined64State(14)(user) AS uv FROM events WHERE type = 'page_view' GROUP BY {{$place}};

CREATE TABLE likes (day Date, item String, score Int64) ENGINE = SummingMergeTree ORDER BY (day, item);

CREATE MATERIALIZED VIEW to_likes TO likes AS SELECT day, item, count() AS score FROM events WHERE type = 'like' GROUP BY day, item;

CREATE TABLE attendance (day Date, user {{.User}}) ENGINE = ReplacingMergeTree ORDER BY (day, user);

CREATE MATERIALIZED VIEW to_attendance TO attendance AS SELECT day, user FROM events WHERE type = 'check_in';

CREATE VIEW figures AS
SELECT f.1, day, page, f.2
FROM (
    SELECT day, page, sum(pv) AS views, uniqCombined64Merge(14)(uv) AS visitors FROM pages GROUP BY GROUPING SETS ((day, page), (day))
    {{if .Cells}}
    UNION ALL
    SELECT day, arrayJoin([concat(country, ' ', device), formatDateTime(hour, '%FT%TZ')]) AS part, sum(pv), uniqCombined64Merge(14)(uv)
    FROM pages GROUP BY day, part
    UNION ALL
    SELECT day, concat(page, ' ', country), sum(pv), uniqCombined64Merge(14)(uv) FROM pages WHERE page = '/articles/1' GROUP BY 1, 2
    {{end}}
)
ARRAY JOIN [('pv', toInt64(views)), ('uv', toInt64(visitors))] AS f
UNION ALL SELECT 'likes', day, item, sum(score) FROM likes GROUP BY day, item
UNION ALL SELECT 'attendance', day, '', toInt64(uniqExact(user)) FROM attendance GROUP BY day;

-- This one starts the consumer.
CREATE MATERIALIZED VIEW to_events TO events AS
SELECT e.1 AS type, toDate(toDateTime(intDiv(e.2, 1000), 'UTC')) AS day,
{{if .Nested}}
    (e.3).1 AS user, (e.4).1 AS page, (e.4).2 AS item
FROM (SELECT JSONExtract(raw, 'Tuple(type String, ts UInt64, actor Tuple(id UInt64), properties Tuple(page String, item String))')
    AS e FROM queue)
{{else if .Cells}}
    e.3 AS user, e.4 AS page, e.5 AS item, toStartOfHour(toDateTime(intDiv(e.2, 1000), 'UTC')) AS hour, e.6 AS country, e.7 AS device
FROM (SELECT JSONExtract(raw, 'Tuple(type String, ts UInt64, user UInt64, page String, item String, country String, device String)')
    AS e FROM queue)
{{else}}
    e.3 AS user, e.4 AS page, e.5 AS item
FROM (SELECT JSONExtract(raw, 'Tuple(type String, ts UInt64, user {{.User}}, page String, item String)') AS e FROM queue)
{{end}}
