# Segment and RudderStack. A track call is named by `event`, and any other call by `type`.
fields:
  type: [event, type]
  ts: [timestamp, originalTimestamp]
  user: [userId, anonymousId]
  page: [properties.path, context.page.path, properties.url, context.page.url]
  item: [properties.product_id]
  count: [properties.count]
  place: [properties.place]
types:
  page_view: [page]
  like: [Product Liked]
  unlike: [Product Unliked]
  check_in: [Checked In]
urls: {normalize: true}
ignore:
  bots: {field: context.userAgent, contains: [bot/, crawler, spider, headless]}
  assets: {field: page, prefix: [/static/], suffix: [.css, .png, .ico]}
