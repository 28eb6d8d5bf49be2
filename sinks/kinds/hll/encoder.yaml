# The table is made by sql/migrations/001_core.sql. Each column is filled with a part of a row; see parts.go.
sketches:
  metric_id: metric
  site: site
  key: key
  day: day
  precision: precision
  audited: audited
  state: codes
