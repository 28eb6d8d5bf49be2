{{- if .Values.serve.enabled }}
{{- $role := list . "serve" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headcount.metadata" $role | nindent 2 }}
spec:
  replicas: {{ int .Values.serve.replicas }}
  selector:
    matchLabels:
      {{- include "headcount.selector" $role | nindent 6 }}
  template:
    {{- include "headcount.pod" $role | nindent 4 }}
      containers:
        - args: [serve, "--http.addr=:8080"]
          {{- include "headcount.probes" . | nindent 10 }}
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          {{- /* The Service sends requests for a moment after the pod is told to stop. */}}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          {{- include "headcount.container" $role | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "headcount.metadata" $role | nindent 2 }}
  {{- with .Values.serve.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.serve.service.type }}
  selector:
    {{- include "headcount.selector" $role | nindent 4 }}
  ports:
    - name: http
      port: {{ int .Values.serve.service.port }}
      targetPort: http
{{- end }}
