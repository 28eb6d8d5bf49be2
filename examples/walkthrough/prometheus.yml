# The least that Prometheus needs to watch one worker on the same host.
global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [../../deploy/prometheus/alerts.yml]
scrape_configs:
  - job_name: headcount
    static_configs:
      - targets: [127.0.0.1:8080]
