# Settings for web analytics. They add to the default metrics, which still count pages and audit the visitors.
#
#   {"type":"page_view","ts":1709805600,"user":7,"page":"/pricing","source":"google","country":"DE","device":"mobile"}
#   {"type":"purchase","ts":1709805660,"user":7,"product":"pro","price":12.50,"source":"google","country":"DE","device":"mobile"}
#   {"type":"timing","ts":1709805601,"page":"/pricing","ms":412.7,"country":"DE","device":"mobile"}
#
#   headcount query breakdown --metric audience --by country,device
#   headcount query breakdown --metric traffic --by time --last 24h
#   headcount query breakdown --metric revenue --by source
#   headcount query quantiles --metric load_time --by device
#   headcount query active --metric buyers

# The first path that is present wins. Put your producer's own here.
fields:
  source: [source, utm_source, context.campaign.source]
  country: [country, geo.country]
  device: [device, context.device.type]

# These events name a visitor by one id. If yours have an anonymous id and, after a login, a user's id too, count visitors and audience
# by the anonymous one first, as formats/segment.yaml does. Otherwise one who logs in is counted twice.
metrics:
  traffic: {kind: zset, types: [page_view], key: page, by: [source, country, device], every: 1h}
  audience:
    {kind: hll, types: [page_view], key: page, member: user, optional: [user], by: [source, country, device], every: 1h, audit_ids: none}
  # A refund's price is subtracted. If your refunds have negative prices, list refund under types instead.
  revenue: {kind: zset, types: [purchase], remove_types: [refund], key: product, amount: price, scale: 2, by: [source, country], every: 1h}
  buyers: {kind: hll, types: [purchase], member: user, where: price != nil and float(price) > 0, by: [source, country]}
  load_time: {kind: histogram, types: [timing], key: page, amount: ms, by: [device]}
