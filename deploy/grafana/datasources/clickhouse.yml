apiVersion: 1
datasources:
  - name: headcount
    uid: headcount
    type: grafana-clickhouse-datasource
    isDefault: true
    jsonData: {host: clickhouse, port: 9000, protocol: native, username: reader, defaultDatabase: headcount}
    secureJsonData:
      password: $READER_PASSWORD
