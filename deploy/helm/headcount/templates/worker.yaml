{{- $role := list . "worker" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headcount.metadata" $role | nindent 2 }}
spec:
  replicas: {{ int .Values.worker.replicas }}
  {{- /* A worker is ready once it has joined the group, even if no partition is left for it. One that is refused replaces none. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "headcount.selector" $role | nindent 6 }}
  template:
    {{- include "headcount.pod" $role | nindent 4 }}
      terminationGracePeriodSeconds: {{ int .Values.worker.terminationGracePeriodSeconds }}
      {{- if .Values.migration.enabled }}
      initContainers:
        - args: [migrate]
          {{- include "headcount.container" (list . "migration") | nindent 10 }}
      {{- end }}
      containers:
        - args: [run, "--http.addr=:8080"{{ if .Values.migration.enabled }}, --no-migrate{{ end }}]
          {{- include "headcount.probes" . | nindent 10 }}
          {{- include "headcount.container" $role | nindent 10 }}
            {{- with .Values.worker.rackLabel }}
            - name: HEADCOUNT_KAFKA_RACK
              valueFrom:
                fieldRef:
                  fieldPath: {{ printf "metadata.labels['%s']" . | quote }}
            {{- end }}
