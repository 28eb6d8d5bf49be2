-- ClickHouse's Kafka engine at its cheapest: one parse, totals left to read time, no audit, and no search for repeats.
CREATE TABLE queue (raw String) ENGINE = Kafka
SETTINGS kafka_broker_list = '{{.Broker}}', kafka_topic_list = 'events', kafka_group_name = '{{.Group}}', kafka_format = 'RawBLOB';

{{$place := "day, page"}}{{$cell := ""}}
{{if .Cells}}
{{$place = "day, page, hour, country, device"}}
{{$cell = ", hour DateTime('UTC'), country LowCardinality(String), device LowCardinality(String)"}}
{{end}}
{{if and .Cells .SDK}}
{{$place = print $place ", source"}}
{{$cell = print $cell ", source LowCardinality(String)"}}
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
    SELECT day, concat(page, ' ', country), sum(pv), uniqCombined64Merge(14)(uv) FROM pages WHERE page = '{{.Page}}' GROUP BY 1, 2
    {{end}}
)
ARRAY JOIN [('pv', toInt64(views)), ('uv', toInt64(visitors))] AS f
UNION ALL SELECT 'likes', day, item, sum(score) FROM likes GROUP BY day, item
UNION ALL SELECT 'attendance', day, '', toInt64(uniqExact(user)) FROM attendance GROUP BY day;

-- This one starts the consumer.
CREATE MATERIALIZED VIEW to_events TO events AS
{{if eq .SDK "Segment"}}
SELECT transform(if(e.event = '', e.type, e.event), ['page', 'Product Liked', 'Checked In'], ['page_view', 'like', 'check_in']) AS type,
    toDate(toDateTime(substring(e.timestamp, 1, 19), 'UTC') AS ts) AS day, toUUID(e.anonymousId) AS user,
    path(e.context.page.url) AS page, e.properties.product_id AS item
    {{if .Cells}}
    , toStartOfHour(ts) AS hour, e.context.location.country AS country, e.context.device.type AS device, e.context.campaign.source AS source
    {{end}}
FROM (
    SELECT JSONExtract(raw, 'Tuple(anonymousId String, context Tuple(page Tuple(url String), userAgent String
        {{if .Cells}}, campaign Tuple(source String), device Tuple(type String), location Tuple(country String){{end}}),
        properties Tuple(product_id String), timestamp String, type String, event String)') AS e
    FROM queue
)
WHERE NOT multiSearchAnyCaseInsensitive(e.context.userAgent, ['bot/', 'crawler', 'spider', 'headless'])
{{else if eq .SDK "PostHog"}}
SELECT transform(e.event, ['$pageview', 'post_liked', 'checked_in'], ['page_view', 'like', 'check_in']) AS type,
    toDate(toDateTime(substring(e.timestamp, 1, 19), 'UTC') AS ts) AS day, toUUID(e.distinct_id) AS user,
    trimRight(path(e.properties.`$current_url`), '/') AS page, e.properties.post AS item
    {{if .Cells}}
    , toStartOfHour(ts) AS hour, e.properties.`$geoip_country_code` AS country, e.properties.`$device_type` AS device,
    e.properties.utm_source AS source
    {{end}}
FROM (
    SELECT JSONExtract(raw, 'Tuple(event String, distinct_id String, timestamp String,
        properties Tuple(`$current_url` String, `$raw_user_agent` String, post String
        {{if .Cells}}, `$geoip_country_code` String, `$device_type` String, utm_source String{{end}}))') AS e
    FROM queue
)
WHERE NOT multiSearchAnyCaseInsensitive(e.properties.`$raw_user_agent`, ['bot/', 'crawler', 'spider', 'headless'])
{{else}}
SELECT e.type AS type, toDate(toDateTime(intDiv(e.ts, 1000), 'UTC') AS ts) AS day, e.user AS user, e.page AS page, e.item AS item
    {{if .Cells}}, toStartOfHour(ts) AS hour, e.country AS country, e.device AS device{{end}}
FROM (
    SELECT JSONExtract(raw, 'Tuple(type String, ts UInt64, user {{.User}}, page String, item String
        {{if .Cells}}, country String, device String{{end}})') AS e
    FROM queue
)
{{end}}
