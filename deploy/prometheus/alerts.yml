groups:
  - name: headcount
    rules:
      - alert: HeadcountErrorAlarm
        expr: max by (metric) (headcount_hll_alarms) > 0
        # The gauge is read every five minutes, and one reading may fall in the middle of a flush.
        for: 12m
        annotations:
          summary: "Unique counts of {{ $labels.metric }} are past four standard errors, or have lost rows; run `headcount query error --alarms`"
      - alert: HeadcountNotFlushing
        expr: headcount_flush_age_seconds > 300
        annotations:
          summary: "{{ $labels.instance }} has stored nothing for five minutes; see its /readyz"
      - alert: HeadcountGap
        # A worker finds a gap as it starts, so the series may never have been 0.
        expr: headcount_gap_records_total > 0 unless headcount_gap_records_total == headcount_gap_records_total offset 1h
        annotations:
          summary: "Records expired before they were read; run `headcount status`"
      - alert: HeadcountDatabaseLostRows
        expr: increase(headcount_database_losses_total[1h]) > 0
        annotations:
          summary: "ClickHouse was emptied or restored under {{ $labels.instance }}, which is counting again from what Kafka holds"
      - alert: HeadcountAbsent
        expr: absent(headcount_flush_age_seconds)
        for: 5m
        annotations:
          summary: "No worker is being scraped"
