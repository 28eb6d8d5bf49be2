# The table is made by sql/migrations/001_core.sql. Each column is filled with a part of a row; see parts.go.
bitmaps:
  metric_id: metric
  site: site
  key: key
  day: day
  name: member
  word: word
  bits: bits
