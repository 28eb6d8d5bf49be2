# Kafka, ClickHouse, one worker and Grafana on this machine: docker compose up --build
# Kafka has no authentication here, so every port is published on loopback only.
name: headcount

services:
  kafka:
    image: apache/kafka:4.3.1
    ports:
      - 127.0.0.1:9092:9092
    # Setting anything replaces the image's whole default file, so all of it is here.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Clients reconnect to the advertised address, so the host and the
      # containers each need their own listener.
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  create-topic:
    image: apache/kafka:4.3.1
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic events --partitions 4 --replication-factor 1
    depends_on:
      kafka:
        condition: service_healthy

  clickhouse:
    image: clickhouse/clickhouse-server:26.3
    # Not the HTTP port, as any web page in your browser could query that with the default password.
    ports:
      - 127.0.0.1:9000:9000
    environment:
      CLICKHOUSE_USER: headcount
      CLICKHOUSE_PASSWORD: &password ${HEADCOUNT_CLICKHOUSE_PASSWORD:-headcount}
      READER_PASSWORD: &reader ${READER_PASSWORD:-reader}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./deploy/clickhouse/reader.xml:/etc/clickhouse-server/users.d/reader.xml:ro
    ulimits:
      nofile: 262144
    healthcheck:
      # By service name, as loopback already answers during initialisation.
      test: [CMD, wget, --quiet, --output-document=-, "http://clickhouse:8123/ping"]
      interval: 3s
      timeout: 5s
      retries: 40

  worker:
    build: .
    ports:
      - 127.0.0.1:8080:8080
    environment:
      HEADCOUNT_KAFKA_BROKERS: kafka:19092
      HEADCOUNT_CLICKHOUSE_DSN: clickhouse://headcount@clickhouse:9000/headcount
      HEADCOUNT_CLICKHOUSE_PASSWORD: *password
      # This needs no token, so the port must stay on loopback. To publish it further, set HEADCOUNT_HTTP_TOKEN instead.
      HEADCOUNT_HTTP_PUBLIC: "true"
      # Any other name but localhost is refused, as a web site could have pointed it at this machine.
      HEADCOUNT_HTTP_HOSTS: worker
      # Grafana reads the rollups, which the default would make only every hour.
      HEADCOUNT_ROLLUP_SCHEDULE: "@every 1m"
    depends_on:
      create-topic:
        condition: service_completed_successfully
      clickhouse:
        condition: service_healthy
    restart: unless-stopped
    # Time for the last flush.
    stop_grace_period: 1m

  grafana:
    image: grafana/grafana:12.2.0
    ports:
      - 127.0.0.1:3000:3000
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      # A visitor can send ClickHouse any query, so Grafana too answers only under the name localhost.
      GF_SERVER_DOMAIN: localhost
      GF_SERVER_ENFORCE_DOMAIN: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/headcount.json
      READER_PASSWORD: *reader
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
    depends_on:
      clickhouse:
        condition: service_healthy

volumes:
  kafka:
  clickhouse:
