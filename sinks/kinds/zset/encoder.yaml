# The table is made by sql/migrations/001_core.sql. Each column names one of encoders.go.
scores:
  metric_id: metric
  site: site
  key: key
  day: day
  source_id: source
  partition: partition
  score: score
  since: since
  as_of: position
# The table is made by sql/migrations/007_cells.sql.
score_cells:
  metric_id: metric
  site: site
  key: key
  day: day
  period: period
  combination: combination
  source_id: source
  partition: partition
  score: score
  since: since
  as_of: position
