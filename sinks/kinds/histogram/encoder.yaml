# Each column names one of encoders.go.
histograms: &columns
  metric_id: metric
  site: site
  key: key
  day: day
  piece: interval
  source_id: source
  partition: partition
  score: score
  sum: sum
  since: since
  as_of: position
histogram_cells:
  <<: *columns
  period: period
  combination: combination
