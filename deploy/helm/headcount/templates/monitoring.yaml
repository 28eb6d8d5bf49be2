{{- if .Values.monitoring.enabled }}
{{- $name := include "headcount.name" . }}
{{- $labels := merge (include "headcount.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "headcount.releaseLabels" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [worker, serve]}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ quote .Values.monitoring.interval }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $name }}}
{{- if .Values.monitoring.rules }}
{{- $file := .Files.Get "alerts.yml" | fromYaml }}
{{- $group := required "alerts.yml should be a symbolic link to deploy/prometheus/alerts.yml" $file.groups | first }}
{{- /* Each series is narrowed to this release, or another's workers would hide that these are absent. */}}
{{- $narrowed := printf `${0}{namespace=%q,job=%q}` .Release.Namespace $name }}
{{- $rules := list }}
{{- $unknown := .Values.monitoring.disabledAlerts | default list }}
{{- range $rule := $group.rules }}
{{- $unknown = without $unknown $rule.alert }}
{{- if not (has $rule.alert $.Values.monitoring.disabledAlerts) }}
{{- $_ := set $rule "expr" (regexReplaceAll `headcount_\w+` $rule.expr $narrowed | replace "}{" ",") }}
{{- $_ := set $rule "labels" ($.Values.monitoring.alertLabels | default dict) }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- if $unknown }}
{{- fail (printf "monitoring.disabledAlerts: there is no alert %s; docs/monitoring.md lists them" (join " or " $unknown)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
