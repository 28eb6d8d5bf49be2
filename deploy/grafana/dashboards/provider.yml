apiVersion: 1
providers:
  - name: headcount
    options:
      path: /etc/grafana/provisioning/dashboards
