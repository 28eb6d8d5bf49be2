# The table is made by sql/migrations/003_sets_and_lists.sql. Each column is filled with a part of a row; see parts.go.
memberships:
  metric_id: metric
  site: site
  key: key
  member: member
  micros: time
  partition: partition
  position: position
  present: present
