# The table bitmaps is made by sql/migrations/001_core.sql. Each column names one of encoders.go.
bitmaps:
  metric_id: metric
  site: site
  key: key
  day: day
  name: member
  word: word
  bits: bits
packs:
  metric_id: metric
  site: site
  key: key
  day: day
  bucket: bucket
  uuids: uuids
  names: names
