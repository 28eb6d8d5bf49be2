{{- if .Values.rollup.enabled }}
{{- $role := list . "rollup" }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "headcount.metadata" $role | nindent 2 }}
spec:
  schedule: {{ quote .Values.rollup.schedule }}
  timeZone: {{ .Values.settings.timezone | default "UTC" | quote }}
  {{- /* Two at once are safe, but wasteful. */}}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int .Values.rollup.activeDeadlineSeconds }}
      {{- /* The next job tries again, and a failed pod is kept with its log. */}}
      backoffLimit: 1
      template:
        {{- include "headcount.pod" $role | nindent 8 }}
          restartPolicy: Never
          containers:
            - args: [rollup]
              {{- include "headcount.container" $role | nindent 14 }}
{{- end }}
