# Run with: promtool test rules cases.yml
# Each check lists all the alerts that fire, so every case also shows that the others stay quiet.
# A series has a value for each interval: "0+5x3" is 0, 5, 10 and 15, and "_x3" is three with no sample.
rule_files: [../alerts.yml]
evaluation_interval: 5m

tests:
  - name: all is well, and the traffic rises
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x300}
      - {series: 'headcount_hll_alarms{namespace="web",job="headcount",metric="visitors"}', values: 0x300}
      - {series: 'headcount_gap_records_total{namespace="web",job="headcount"}', values: 0x300}
      - {series: 'headcount_database_losses_total{namespace="web",job="headcount"}', values: 0x300}
      - {series: 'headcount_records_read_total{namespace="web",job="headcount"}', values: 0+60000x300}
      - {series: 'headcount_lag_records{namespace="web",job="headcount",topic="events",partition="0"}', values: 3000+10x300}
      - {series: 'headcount_expiring_records{namespace="web",job="headcount",topic="events",partition="0"}', values: 0x300}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted"}', values: 0+60000x300}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="rejected"}', values: 0+6x300}
      - {series: 'headcount_daily_write_timestamp_seconds{namespace="web",job="headcount"}', values: 0+60x300}
      - {series: 'headcount_rollup_timestamp_seconds{namespace="web",job="headcount"}', values: 0x59 3600x59 7200x59 10800x59 14400x60}
    promql_expr_test:
      - expr: &firing count by (alertname, metric, partition) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - {expr: *firing, eval_time: 175m, exp_samples: []}
      - {expr: *firing, eval_time: 5h, exp_samples: []}

  - name: the audit's alarm, but not one reading of it
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x60}
      - {series: 'headcount_hll_alarms{namespace="web",job="headcount",metric="visitors"}', values: 0x9 1x4 0x9 1x35}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="HeadcountErrorAlarm",metric="visitors"}', value: 1}]}

  - name: a worker stores nothing, and then is gone
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x10 62+60x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="HeadcountNotFlushing"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="HeadcountAbsent"}', value: 1}]}

  - name: a gap that was found at the start
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x90}
      - {series: 'headcount_gap_records_total{namespace="web",job="headcount"}', values: 7x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="HeadcountGap"}', value: 1}]}
      - {expr: *firing, eval_time: 70m, exp_samples: []}

  - name: the database loses rows
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x90}
      - {series: 'headcount_database_losses_total{namespace="web",job="headcount"}', values: 0x10 1x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="HeadcountDatabaseLostRows"}', value: 1}]}
      - {expr: *firing, eval_time: 80m, exp_samples: []}

  - name: the workers read less than comes, and then catch up
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x120}
      - {series: 'headcount_records_read_total{namespace="web",job="headcount"}', values: 0+1000x120}
      - series: 'headcount_lag_records{namespace="web",job="headcount",topic="events",partition="0"}'
        values: 100x10 600+500x49 24600-400x60
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="HeadcountLagGrowing"}', value: 1}]}
      - {expr: *firing, eval_time: 80m, exp_samples: []}

  - name: a new metric has a backlog, and reads it
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x60}
      - {series: 'headcount_records_read_total{namespace="web",job="headcount"}', values: 0+1000x60}
      - {series: 'headcount_lag_records{namespace="web",job="headcount",topic="events",partition="0"}', values: 100x20 9000000-10000x40}
      - {series: 'headcount_expiring_records{namespace="web",job="headcount",topic="events",partition="0"}', values: 0x20 4500000-10000x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: []}
      - {expr: *firing, eval_time: 60m, exp_samples: []}

  - name: unread records grow old, and the partition moves to another worker
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x60}
      - series: 'headcount_expiring_records{namespace="web",job="headcount",topic="events",partition="0",instance="a"}'
        values: 0x10 50+50x8 stale
      - series: 'headcount_expiring_records{namespace="web",job="headcount",topic="events",partition="0",instance="b"}'
        values: _x20 500+50x40
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="HeadcountLagNearsRetention",partition="0"}', value: 1}]}

  - name: a small metric begins to reject, beside one that always has and one that hardly has events
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x180}
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted"}'
        values: 0+100x120 12080+80x60
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="rejected"}', values: 0x120 20+20x60}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="views",outcome="counted"}', values: 0+90000x180}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="views",outcome="rejected"}', values: 0+5000x180}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="rare",outcome="counted"}', values: 0+1x180}
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="rare",outcome="rejected"}', values: 0x130 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - {expr: *firing, eval_time: 145m, exp_samples: [{labels: '{alertname="HeadcountRejectionsRising",metric="likes"}', value: 1}]}
    alert_rule_test:
      - alertname: HeadcountRejectionsRising
        eval_time: 145m
        exp_alerts:
          - exp_labels: {namespace: web, job: headcount, metric: likes}
            exp_annotations: {summary: likes rejects 20% of its events; run `headcount dead-letters --summary`}

  - name: rollups stop, the worker restarts with nothing to write, and then a rollup runs
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x300}
      - {series: 'headcount_daily_write_timestamp_seconds{namespace="web",job="headcount"}', values: 0+60x90 0x210}
      - {series: 'headcount_rollup_timestamp_seconds{namespace="web",job="headcount"}', values: 0x59 3600x219 16800x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 3h, exp_samples: []}
      - {expr: *firing, eval_time: 200m, exp_samples: [{labels: '{alertname="HeadcountRollupsStale"}', value: 1}]}
      - {expr: *firing, eval_time: 270m, exp_samples: [{labels: '{alertname="HeadcountRollupsStale"}', value: 1}]}
      - {expr: *firing, eval_time: 285m, exp_samples: []}

  - name: there has never been a rollup
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x300}
      - {series: 'headcount_daily_write_timestamp_seconds{namespace="web",job="headcount"}', values: 0+60x300}
    promql_expr_test:
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - {expr: *firing, eval_time: 140m, exp_samples: [{labels: '{alertname="HeadcountRollupsStale"}', value: 1}]}

  - name: no event has come since the last rollup
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x300}
      - {series: 'headcount_daily_write_timestamp_seconds{namespace="web",job="headcount"}', values: 0+60x50 3000x250}
      - {series: 'headcount_rollup_timestamp_seconds{namespace="web",job="headcount"}', values: 0x59 3600x240}
    promql_expr_test:
      - {expr: *firing, eval_time: 5h, exp_samples: []}

  - name: a metric falls silent across a restart
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x300}
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted",instance="a"}'
        values: 0+10x150 stale
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted",instance="b"}'
        values: _x152 0x150
      # Only one worker has the partition with these.
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="views",outcome="counted",instance="a"}'
        values: 0x300
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="views",outcome="counted",instance="b"}'
        values: 0+10x300
      # These were always few, and those were turned off.
      - {series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="rare",outcome="counted"}', values: 0x80 3x220}
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="retired",outcome="counted"}'
        values: 0+10x130 1300x55 stale
    promql_expr_test:
      - {expr: *firing, eval_time: 205m, exp_samples: []}
      - {expr: *firing, eval_time: 225m, exp_samples: [{labels: '{alertname="HeadcountMetricSilent",metric="likes"}', value: 1}]}

  - name: the worker is silent, and not the metric
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x150 62+60x150}
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted"}'
        values: 0+10x150 1500x150
    promql_expr_test:
      - {expr: *firing, eval_time: 225m, exp_samples: [{labels: '{alertname="HeadcountNotFlushing"}', value: 1}]}

  - name: a quiet day is like that of the week before, and a busy day is not
    interval: 5m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x2400}
      # The days 1 and 8 are quiet, and on day 9 the producer breaks.
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted"}'
        values: 0x288 10+10x1727 17280x400
    promql_expr_test:
      - {expr: *firing, eval_time: 7d12h, exp_samples: []}
      - {expr: *firing, eval_time: 8d2h, exp_samples: [{labels: '{alertname="HeadcountMetricSilent",metric="likes"}', value: 1}]}

  - name: a metric that is under a week old is held against the day before
    interval: 5m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x450}
      - series: 'headcount_metric_events_total{namespace="web",job="headcount",metric="likes",outcome="counted"}'
        values: 0+10x300 3000x150
    promql_expr_test:
      - {expr: *firing, eval_time: 25h, exp_samples: []}
      - {expr: *firing, eval_time: 36h, exp_samples: [{labels: '{alertname="HeadcountMetricSilent",metric="likes"}', value: 1}]}

  - name: traffic outgrows dedupe.max_ids for ten minutes
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x120}
      - {series: 'headcount_forgotten_ids_total{namespace="web",job="headcount"}', values: 0x20 500+500x9 5000x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="HeadcountDedupeOutgrown"}', value: 1}]}
      - {expr: *firing, eval_time: 100m, exp_samples: []}

  - name: a short window and lost rows are stored, and then mended
    interval: 1m
    input_series:
      - {series: 'headcount_flush_age_seconds{namespace="web",job="headcount"}', values: 2x60}
      - {series: 'headcount_problems{namespace="web",job="headcount",kind="short_window"}', values: 1x19 0x40}
      - {series: 'headcount_problems{namespace="web",job="headcount",kind="loss"}', values: 0x29 2x9 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="HeadcountDedupeOutgrown"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="HeadcountFiguresLost"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}
