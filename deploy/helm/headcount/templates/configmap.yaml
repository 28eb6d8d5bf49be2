{{- $files := .Values.files | default dict | deepCopy }}
{{- range $role := list "worker" "migration" "serve" "rollup" }}
{{- $name := print $role ".yaml" }}
{{- if hasKey $files $name }}
{{- fail (printf "files: the chart writes %s itself; choose another name" $name) }}
{{- end }}
{{- if or (eq $role "worker") (get $.Values $role).enabled }}
{{- $_ := set $files $name (print (include "headcount.settings" (list $ $role)) "\n") }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "headcount.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "headcount.labels" . | nindent 4 }}
data:
  {{- toYaml $files | nindent 2 }}
