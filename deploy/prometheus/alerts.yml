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
          summary: "{{ $labels.instance }} has stored nothing for five minutes; see its log"
      - alert: HeadcountGap
        # A worker finds a gap as it starts, so the series may never have been 0.
        expr: headcount_gap_records_total > 0 unless headcount_gap_records_total == headcount_gap_records_total offset 1h
        annotations:
          summary: "Kafka deleted records before they were read; run `headcount status`"
      - alert: HeadcountDatabaseLostRows
        expr: increase(headcount_database_losses_total[1h]) > 0
        annotations:
          summary: "ClickHouse was emptied or restored under {{ $labels.instance }}, which is counting again from what Kafka holds"
      - alert: HeadcountAbsent
        expr: absent(headcount_flush_age_seconds)
        for: 5m
        annotations:
          summary: "No worker is being scraped"
      # The rest add up an installation's workers, which share the labels namespace, if there is one, and job.
      - alert: HeadcountLagGrowing
        # Some lag is normal, and rises with the traffic. So it must also be over five minutes' reading.
        expr: |
          deriv(sum by (namespace, job) (headcount_lag_records)[15m:1m]) > 0
          and
          sum by (namespace, job) (headcount_lag_records) > 300 * sum by (namespace, job) (rate(headcount_records_read_total[15m]))
        # Longer than deriv looks back, so that one step, such as a new metric's backlog, is not growth.
        for: 20m
        annotations:
          summary: "The workers are over five minutes behind Kafka, and losing ground; see their logs, or add workers"
      - alert: HeadcountLagNearsRetention
        # A first backfill starts among the oldest records too, but leaves them behind.
        expr: |
          max by (namespace, job, topic, partition) (headcount_expiring_records) > 0
          unless
          max by (namespace, job, topic, partition) (headcount_expiring_records)
            < max by (namespace, job, topic, partition) (headcount_expiring_records offset 10m)
        for: 15m
        annotations:
          summary: "Unread records of {{ $labels.topic }}/{{ $labels.partition }} have used up half of their retention; lengthen it now"
      - alert: HeadcountRejectionsRising
        # At least ten events, over 1% of the metric's, and over twice the share of the day before.
        expr: |
          sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="rejected"}[10m]))
            / sum by (namespace, job, metric) (increase(headcount_metric_events_total[10m])) > 0.01
          and
          sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="rejected"}[10m])) >= 10
          unless
          sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="rejected"}[10m]))
            / sum by (namespace, job, metric) (increase(headcount_metric_events_total[10m]))
            <= 2 * sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="rejected"}[1d] offset 10m))
            / sum by (namespace, job, metric) (increase(headcount_metric_events_total[1d] offset 10m))
        for: 15m
        annotations:
          summary: "{{ $labels.metric }} rejects {{ $value | humanizePercentage }} of its events; run `headcount dead-letters --summary`"
      - alert: HeadcountRollupsStale
        # Rows that were written two hours ago are newer than the last rollup. Keep the offset above the time between rollups.
        # The minute allows for the clocks of the worker and ClickHouse. With no rollup ever there is no series, so it takes 0.
        expr: |
          max by (namespace, job) (max_over_time(headcount_daily_write_timestamp_seconds[1d] offset 2h))
            > 60 + (
              max by (namespace, job) (headcount_rollup_timestamp_seconds)
              or 0 * max by (namespace, job) (headcount_daily_write_timestamp_seconds)
            )
        for: 10m
        annotations:
          summary: "Events counted over two hours ago are in no rollup; see the rollup job's log, or run `headcount rollup`"
      - alert: HeadcountFiguresLost
        expr: max by (namespace, job) (headcount_problems{kind="loss"}) > 0
        annotations:
          summary: "ClickHouse has lost rows that a rollup had seen; `headcount status` names the days and the remedy"
      - alert: HeadcountDedupeOutgrown
        # The counter tells of it at once, and the gauge until it is mended.
        expr: |
          sum by (namespace, job) (increase(headcount_forgotten_ids_total[1h])) > 0
          or
          max by (namespace, job) (headcount_problems{kind="short_window"}) > 0
        annotations:
          summary: "More events come within dedupe.window than dedupe.max_ids holds, so repeats may be counted; run `headcount status`"
      - alert: HeadcountMetricSilent
        # The hour is held against the same one a week before, so that quiet nights and weekends pass.
        # A younger series makes do with the day before, or with two hours before.
        expr: |
          sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="counted"}[1h])) == 0
          and
          (
            sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="counted"}[1h] offset 1w))
            or sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="counted"}[1h] offset 1d))
            or sum by (namespace, job, metric) (increase(headcount_metric_events_total{outcome="counted"}[1h] offset 2h))
          ) >= 20
          and on (namespace, job, metric)
          headcount_metric_events_total
          and on (namespace, job)
          max by (namespace, job) (headcount_flush_age_seconds) <= 300
        for: 10m
        annotations:
          summary: "{{ $labels.metric }} has counted nothing for an hour, though the workers run; see whether its producer has changed"
