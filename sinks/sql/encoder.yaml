# The table is made by migrations/007_cells.sql. Each column names one of encoders.go.
labels:
  metric_id: metric
  day: day
  combination: combination
  dimensions: dimensions
  texts: values
  erased_texts: erased values
