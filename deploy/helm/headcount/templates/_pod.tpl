{{/* A role's pod, but for its containers. */}}
{{- define "headcount.pod" -}}
{{- $root := first . -}}
{{- $v := include "headcount.values" . | fromJson -}}
{{- $roles := list (last .) -}}
{{- if and (eq (last .) "worker") $root.Values.migration.enabled -}}
{{- $roles = append $roles "migration" -}}
{{- end -}}
{{- $read := list $root.Values.files -}}
{{- $secrets := list -}}
{{- range $roles -}}
{{- $read = append $read (include "headcount.settings" (list $root .)) -}}
{{- $secrets = concat $secrets ((include "headcount.values" (list $root .) | fromJson).fileSecrets | default list) -}}
{{- end -}}
metadata:
  labels:
    {{- merge (include "headcount.selector" . | fromYaml) ($v.labels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- /* A process reads its settings once, so a change to them must replace the pod. */}}
    {{- merge (dict "checksum/settings" (toJson $read | sha256sum)) ($v.annotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ include "headcount.serviceAccount" $root | quote }}
  automountServiceAccountToken: false
  {{- /* They would add variables such as HEADCOUNT_SERVE_PORT, which look like settings. */}}
  enableServiceLinks: false
  {{- range $key := list "securityContext" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
  {{- with get $v $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with $root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  volumes:
    - name: settings
      configMap:
        name: {{ include "headcount.name" $root }}
    {{- range uniq $secrets }}
    - name: {{ include "headcount.secretVolume" . }}
      secret:
        secretName: {{ quote . }}
    {{- end }}
    {{- with $v.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* A Secret's name may have dots, or be too long, for a volume's. */}}
{{- define "headcount.secretVolume" -}}
secret-{{ sha256sum . | trunc 12 }}
{{- end }}

{{/* A role's container, but for its arguments and probes. It ends with the list env, so that the caller can add to that. */}}
{{- define "headcount.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
{{- $v := include "headcount.values" . | fromJson -}}
{{- $resources := $v.resources | default dict -}}
{{- if ($resources.limits).memory -}}
{{- fail "resources.limits.memory follows settings.memory.limit; set that instead" -}}
{{- end -}}
{{- $memory := include "headcount.memory" $v.settings -}}
{{- $repository := required "set image.repository to where you pushed the image; see docs/kubernetes.md" $image.repository -}}
{{- if regexMatch `@|:[^/]*$` $repository -}}
{{- fail "image.repository has a tag or a digest; put that in image.tag" -}}
{{- end -}}
name: {{ last . }}
image: {{ printf "%s:%s" $repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- merge $resources (dict "limits" (dict "memory" $memory) "requests" (dict "memory" $memory)) | toYaml | nindent 2 }}
volumeMounts:
  - name: settings
    mountPath: /etc/headcount/settings
    readOnly: true
  {{- range $v.fileSecrets }}
  - name: {{ include "headcount.secretVolume" . }}
    mountPath: {{ print "/etc/headcount/secrets/" . | quote }}
    readOnly: true
  {{- end }}
  {{- with $v.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with $v.envSecrets }}
envFrom:
  {{- range . }}
  - secretRef:
      name: {{ quote . }}
  {{- end }}
{{- end }}
env:
  {{- /* Not a flag, so that a command which is run by kubectl exec has the settings too. */}}
  - name: HEADCOUNT_CONFIG
    value: /etc/headcount/settings/{{ last . }}.yaml
  {{- range $v.env }}
  {{- if eq .name "HEADCOUNT_MEMORY_LIMIT" }}
  {{- fail "the container's memory would not follow HEADCOUNT_MEMORY_LIMIT; set settings.memory.limit instead" }}
  {{- end }}
  {{- list . | toYaml | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Only readiness reflects an outage of Kafka or ClickHouse, which no restart would cure. */}}
{{- define "headcount.probes" -}}
ports:
  - name: http
    containerPort: 8080
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
