# docs/kubernetes.md explains these step by step.

image:
  # Required. No image is published, so build the Dockerfile and push it.
  repository: ""
  # The default is the chart's appVersion. A digest may follow it, as in 0.1.0@sha256:…
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets with a registry's login.
  pullSecrets: []

# Replaces the start of each object's name.
fullnameOverride: ""

# headcount's settings, as in its own file. They go into a ConfigMap, so they must hold no secret.
settings:
  memory:
    # Each container gets 1.25 times this.
    limit: 1GiB

# Files that the settings name, such as a schema, by name. They appear in /etc/headcount/settings.
files: {}

# For all pods. The sections worker, serve and rollup take `settings` and each of these keys too.
# There a map is merged over the shared one, a list is added to it, and any other value replaces it.
pods:
  # Names of Secrets whose keys are variables, such as HEADCOUNT_CLICKHOUSE_PASSWORD.
  # The API and the dashboard are locked until one has HEADCOUNT_HTTP_TOKEN.
  envSecrets: []
  # Names of Secrets whose keys appear as the files /etc/headcount/secrets/NAME/KEY.
  fileSecrets: []
  # The rest are as in Kubernetes. The limit on memory is not set here, as it follows settings.memory.limit.
  env: []
  resources:
    requests:
      cpu: 100m
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  volumes: []
  volumeMounts: []
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault

worker:
  # Those beyond the number of partitions stand by.
  replicas: 1
  # The last flush may take 20 seconds, and the worker then leaves its consumer group.
  terminationGracePeriodSeconds: 60
  # The pod's label that gives kafka.rack, such as topology.kubernetes.io/zone.
  rackLabel: ""

# When enabled, an init container of each worker makes or upgrades the schema, so the worker's own user needs no right to.
# It takes settings, envSecrets, fileSecrets and env, on top of the shared ones.
migration:
  enabled: false

# The API and the dashboard.
serve:
  enabled: true
  replicas: 1
  service:
    type: ClusterIP
    port: 8080
    annotations: {}

# A CronJob that rolls up in place of the workers. Without it, one worker does so every hour.
rollup:
  enabled: true
  # In the zone of settings.timezone.
  schedule: "*/15 * * * *"
  # A job that hangs would hold up all later ones. The next goes on from the days that a killed one finished.
  activeDeadlineSeconds: 3600

serviceAccount:
  create: true
  # The default is the release's full name, or with create: false the namespace's default account.
  name: ""
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

# These need the Prometheus Operator.
monitoring:
  # Makes a PodMonitor, by which the workers and serve are scraped.
  enabled: false
  interval: 30s
  # With it, makes a PrometheusRule of the alerts.
  rules: true
  # Names of alerts to leave out.
  disabledAlerts: []
  # Labels for each alert, such as severity.
  alertLabels: {}
  # Labels for the two objects, by which your Prometheus selects them.
  labels: {}
