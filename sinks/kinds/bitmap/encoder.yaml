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
# These are made by sql/migrations/007_cells.sql.
bitmap_cells:
  metric_id: metric
  site: site
  key: key
  day: day
  period: period
  combination: combination
  word: word
  bits: bits
pack_cells:
  metric_id: metric
  site: site
  key: key
  day: day
  period: period
  combination: combination
  bucket: bucket
  uuids: uuids
  names: names
