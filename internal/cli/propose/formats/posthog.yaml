# PostHog's capture topic (events_plugin_ingestion) or its ClickHouse topic (clickhouse_events_json). Read one, as both have each event.
# The first has the event as a string of JSON in `data`, and the second has such a string in `properties`. Paths go into both.
fields:
  type: [event, data.event]
  # The outer timestamp is corrected for the client's clock. Older capture records lack it, and `now` is when they arrived.
  ts: [timestamp, data.timestamp, now]
  user: [distinct_id]
  page: [properties.$pathname, properties.$current_url, data.properties.$pathname, data.properties.$current_url]
  item: [properties.item, data.properties.item]
  count: [properties.count, data.properties.count]
  place: [properties.place, data.properties.place]
types:
  page_view: [$pageview]
urls: {normalize: true}
ts_timezone: UTC # The ClickHouse topic's times name no zone.
dedupe: {id: uuid} # A client's retry keeps its uuid only if the client chose it.
