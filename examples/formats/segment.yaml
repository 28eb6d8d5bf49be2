# Segment and RudderStack. A track call is named by `event`, and any other call by `type`.
fields:
  type: [screen_call, event, type]
  ts: [timestamp, originalTimestamp]
  user: [userId, anonymousId]
  # The anonymous id stays the same through a login, so that visitor counts once. A server's events may have only the user's id.
  visitor: [anonymousId, userId]
  page: [properties.path, context.page.path, screen_name, properties.url, context.page.url]
  item: [properties.product_id]
  count: [properties.count] # What a like adds. Remove this line if yours is the item's total so far.
  place: [properties.place]
computed:
  # RudderStack has a screen's name in `event`, where it would pass for a type.
  screen_call: 'type == "screen" ? "screen" : nil'
  screen_name: 'type == "screen" ? name ?? properties.name ?? event : nil'
types:
  page_view: [page, screen]
  like: [Product Liked]
  unlike: [Product Unliked]
  check_in: [Checked In]
metrics:
  visitors: {member: visitor, optional: [visitor]}
urls: {normalize: true}
ignore:
  bots: {field: context.userAgent, contains: [bot, crawler, spider, headless], except: [cubot]} # CUBOT makes phones.
  assets: {field: page, prefix: [/static/], suffix: [.css, .png, .ico]}
erase: {fields: [user, target, visitor]}
