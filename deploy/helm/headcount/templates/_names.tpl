{{/* It leaves room for "-rollup" within the 52 characters of a CronJob's name. */}}
{{- define "headcount.name" -}}
{{- $name := ternary .Release.Name (printf "%s-headcount" .Release.Name) (contains "headcount" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if gt (len $name) 45 -}}
{{- $name = printf "%s-%s" (trunc 36 $name) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "headcount.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "headcount.name" .) "default" .Values.serviceAccount.create) -}}
{{- end }}

{{- define "headcount.releaseLabels" -}}
app.kubernetes.io/name: headcount
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "headcount.labels" -}}
{{ include "headcount.releaseLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* A template whose dot is a pair takes the chart's root and a role: worker, migration, serve or rollup. */}}
{{- define "headcount.selector" -}}
{{ include "headcount.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "headcount.metadata" -}}
name: {{ include "headcount.name" (first .) }}-{{ last . }}
namespace: {{ quote (first .).Release.Namespace }}
labels:
  {{- include "headcount.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}
