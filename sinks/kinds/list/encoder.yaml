# The table is made by sql/migrations/003_sets_and_lists.sql. Each column names one of encoders.go.
items:
  metric_id: metric
  site: site
  key: key
  member: member
  micros: time
  partition: partition
  position: position
  author: author
  text: text
