# PostHog's capture topic (events_plugin_ingestion) or its ClickHouse topic (clickhouse_events_json). Read one, as both have each event.
# The first has the event as a string of JSON in `data`, and the second has such a string in `properties`. Paths go into both.
fields:
  type: [event, data.event]
  # The outer timestamp is corrected for the client's clock. Older capture records lack it, and `now` is when they arrived.
  ts: [timestamp, data.timestamp, now]
  user: [distinct_id]
  # A login changes distinct_id, but not the device's id, so that visitor counts once. A server's events have only distinct_id.
  visitor: [properties.$device_id, data.properties.$device_id, distinct_id]
  page: [properties.$pathname, properties.$current_url, properties.$screen_name,
    data.properties.$pathname, data.properties.$current_url, data.properties.$screen_name]
  item: [properties.item, data.properties.item]
  count: [properties.count, data.properties.count] # What a like adds. Remove this line if yours is the item's total so far.
  place: [properties.place, data.properties.place]
types:
  page_view: [$pageview, $screen]
metrics:
  visitors: {member: visitor, optional: [visitor]}
urls: {normalize: true}
ts_timezone: UTC # The ClickHouse topic's times name no zone.
dedupe: {id: uuid} # A client's retry keeps its uuid only if the client chose it.
erase: {fields: [user, target, visitor]}
