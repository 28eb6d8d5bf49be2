# The table is made by sql/migrations/001_core.sql. Each column is filled with a part of a row; see parts.go.
scores:
  metric_id: metric
  site: site
  key: key
  day: day
  source_id: source
  partition: partition
  score: score
  as_of: position
