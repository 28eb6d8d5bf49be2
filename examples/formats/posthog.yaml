# PostHog. On its Kafka topic `properties` is a string that holds JSON; paths go into either form.
fields:
  type: [event]
  ts: [timestamp]
  user: [distinct_id, properties.distinct_id]
  page: [properties.$pathname, properties.$current_url]
  item: [properties.item]
  count: [properties.count]
  place: [properties.place]
types:
  page_view: [$pageview]
urls: {normalize: true}
ts_timezone: UTC # its topic has times with no zone
