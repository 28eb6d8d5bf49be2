ignore:
  robots: {field: agent, equals: [bot], contains: [spider], prefix: [curl], suffix: [crawler], matches: "^wget"}
fields:
  agent: [context.agent, "header:agent"]
types:
  vote: [like]
metrics:
  readers: {kind: hll, types: [page_view], key: page, member: user, precision: 14, audit_sample: 1, audit_keys: [/p/0]}
  votes: {kind: zset, types: [vote], remove_types: [unlike], key: item, amount: count, optional: [count]}
  badges: {kind: bitmap, types: [check_in], key: place, member: user, optional: [place]}
  fans: {kind: set, types: [follow], remove_types: [unfollow], key: target, member: user}
  notes: {kind: list, types: [comment], key: item, member: id, author: user, text: text}
  unused: {enabled: false, kind: zset, types: [like]}
  spenders: {kind: zset, types: [purchase], key: user, amount: price, scale: 2}
  revenue: {kind: zset, types: [purchase], key: item, amount: price, scale: 2, every: 1h, by: [country, size]}
  baskets: {kind: zset, types: [purchase], by: [user], where: 'country == "DE"'}
  buyers: {kind: hll, types: [purchase], key: item, member: user, audit_sample: 1, by: [country], every: 1h}
  pseudonyms: {kind: hll, types: [purchase], member: user, audit_ids: hashed}
  guests: {kind: bitmap, types: [purchase], key: place, member: user, by: [country], every: 1h}
  prices: {kind: histogram, types: [purchase], key: item, amount: price, by: [country], every: 1h}
  owners: {kind: set, types: [purchase], key: item, member: user}
  reviews: {kind: list, types: [purchase], key: item, member: id, author: user, text: country}
computed:
  size: 'price > 5 ? "large" : "small"'
site_timezones:
  - {site: club, timezone: Asia/Shanghai}
dedupe: {id: event_id}
erase: {spare: [item]}
