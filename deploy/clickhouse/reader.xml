<clickhouse>
  <profiles>
    <reader>
      <readonly>1</readonly>
      <!-- Grafana sets this on every query. -->
      <constraints><max_execution_time><changeable_in_readonly/></max_execution_time></constraints>
    </reader>
  </profiles>
  <users>
    <reader>
      <password from_env="READER_PASSWORD"/>
      <profile>reader</profile>
      <networks><ip>::/0</ip></networks>
      <grants>
        <query>GRANT SELECT ON headcount.*</query>
        <!-- This column has the secret by which ids are hashed. -->
        <query>REVOKE SELECT(body) ON headcount.registry</query>
      </grants>
    </reader>
  </users>
</clickhouse>
