groups:
  - name: headcount
    rules:
      - alert: HeadcountErrorAlarm
        expr: max by (metric) (headcount_hll_alarms) > 0
        # The gauge is read every five minutes, and one reading may fall in the middle of a flush.
        for: 12m
        annotations:
          summary: "Unique counts of {{ $labels.metric }} are past four standard errors; run `headcount query error --alarms`"
      - alert: HeadcountNotFlushing
        expr: headcount_flush_age_seconds > 300
        annotations:
          summary: "{{ $labels.instance }} has stored nothing for five minutes; see its /readyz"
      - alert: HeadcountGap
        expr: increase(headcount_gap_records_total[1h]) > 0
        annotations:
          summary: "Records expired before they were read; run `headcount status`"
