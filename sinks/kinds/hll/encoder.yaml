# The table is made by sql/migrations/001_core.sql. Each column names one of encoders.go.
sketches:
  metric_id: metric
  site: site
  key: key
  day: day
  precision: precision
  audited: audited
  state: codes
# The table is made by sql/migrations/006_revisions_and_erasures.sql.
tokens:
  metric_id: metric
  site: site
  key: key
  day: day
  token: word
# The table is made by sql/migrations/007_cells.sql.
sketch_cells:
  metric_id: metric
  site: site
  key: key
  day: day
  period: period
  combination: combination
  precision: precision
  state: codes
