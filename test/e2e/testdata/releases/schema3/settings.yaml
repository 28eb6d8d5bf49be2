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
