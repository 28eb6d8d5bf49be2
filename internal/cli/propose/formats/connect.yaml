# Kafka Connect's JsonConverter with schemas enabled. A row with no type takes it from its topic.
fields:
  type: [payload.type, kafka:topic]
  ts: [payload.created_at]
  user: [payload.user_id, kafka:key.payload]
  page: [payload.page]
  item: [payload.item]
  count: [payload.count]
  place: [payload.place]
  site: [payload.site]
  target: [payload.target]
  id: [payload.id]
  text: [payload.text]
types:
  page_view: [page_view, db.page_views]
  like: [like, db.likes]
