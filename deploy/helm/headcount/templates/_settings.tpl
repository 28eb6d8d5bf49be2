{{/* A role's values, over those that all pods share. */}}
{{- define "headcount.values" -}}
{{- $root := first . -}}
{{- $own := get $root.Values (last .) -}}
{{- $shared := set (deepCopy $root.Values.pods) "settings" (deepCopy $root.Values.settings) -}}
{{- $merged := mergeOverwrite (deepCopy $shared) (deepCopy $own) -}}
{{- range $key, $list := $shared -}}
{{- if kindIs "slice" $list -}}
{{- $_ := set $merged $key (concat $list (get $own $key | default list) | uniq) -}}
{{- end -}}
{{- end -}}
{{- toJson $merged -}}
{{- end }}

{{/* A role's settings file. */}}
{{- define "headcount.settings" -}}
{{- $root := first . -}}
{{- $settings := (include "headcount.values" . | fromJson).settings -}}
{{- include "headcount.checkSetting" (list "settings" $settings) -}}
{{- /* The CronJob rolls up in place of the workers. Helm reads a bare off as false. */ -}}
{{- $schedule := ($settings.rollup).schedule -}}
{{- $isLeftToTheJob := and (eq (last .) "worker") $root.Values.rollup.enabled (kindIs "invalid" $schedule) -}}
{{- if or $isLeftToTheJob (eq (toString $schedule) "false") -}}
{{- $settings = mergeOverwrite $settings (dict "rollup" (dict "schedule" "off")) -}}
{{- end -}}
{{- if eq (last .) "serve" -}}
{{- /* Under http.public, a request must name one of http.hosts. */ -}}
{{- $service := printf "%s-serve" (include "headcount.name" $root) -}}
{{- $qualified := printf "%s.%s" $service $root.Release.Namespace -}}
{{- $hosts := ($settings.http).hosts | default list -}}
{{- if kindIs "string" $hosts -}}
{{- $hosts = splitList "," (nospace $hosts) | compact -}}
{{- end -}}
{{- $hosts = concat $hosts (list $service $qualified (print $qualified ".svc") (print $qualified ".svc.cluster.local")) -}}
{{- $settings = mergeOverwrite $settings (dict "http" (dict "hosts" $hosts)) -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end }}

{{/* Refuses what must not go into a ConfigMap. It takes a key's path and its value. */}}
{{- define "headcount.checkSetting" -}}
{{- $path := first . -}}
{{- $value := last . -}}
{{- if kindIs "map" $value -}}
{{- range $key, $inner := $value -}}
{{- include "headcount.checkSetting" (list (printf "%s.%s" $path $key) $inner) -}}
{{- end -}}
{{- else if kindIs "slice" $value -}}
{{- range $value -}}
{{- include "headcount.checkSetting" (list $path .) -}}
{{- end -}}
{{- else if $value -}}
{{- $secret := `^settings\.(id_secret|http\.token|(kafka|clickhouse|redis|schema_registry)\..*(password|secret))$` -}}
{{- $address := `^settings\.(clickhouse\.dsn|redis\.url|schema_registry\.url)$` -}}
{{- $hasLogin := and (regexMatch $address (lower $path)) (regexMatch `://[^/@]*:[^/@]+@|[?&]password=` (toString $value)) -}}
{{- if or (regexMatch $secret (lower $path)) $hasLogin -}}
{{- fail (printf "%s holds a secret, which a ConfigMap would show; put it in a Secret, and name that in envSecrets" $path) -}}
{{- end -}}
{{- if and (kindIs "float64" $value) (ge (maxf $value (mulf $value -1)) 9007199254740992.0) -}}
{{- fail (printf "%s has a number so large that Helm rounds it; put it in quotes" $path) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* 1.25 times memory.limit, in whole MiB. It takes the settings, and reads a size as headcount does. */}}
{{- define "headcount.memory" -}}
{{- $limit := dig "memory" "limit" "" . -}}
{{- $text := toString $limit -}}
{{- if kindIs "float64" $limit -}}
{{- $text = printf "%.0f" $limit -}}
{{- end -}}
{{- $number := regexFind `^[0-9.,]*` $text -}}
{{- $unit := trimPrefix $number $text | trim | lower | trimSuffix "b" -}}
{{- $number = replace "," "" $number -}}
{{- $units := dict "" 1 "k" 1e3 "m" 1e6 "g" 1e9 "t" 1e12 "ki" 1024 "mi" 1048576 "gi" 1073741824 "ti" 1099511627776 -}}
{{- $mebibytes := divf (mulf (float64 $number) (get $units $unit | default 0)) 1048576 -}}
{{- if lt $mebibytes 32.0 -}}
{{- fail (printf "settings.memory.limit: want a size of 32MiB or more, such as 1GiB, got %q" $text) -}}
{{- end -}}
{{- mulf $mebibytes 1.25 | ceil | int64 }}Mi
{{- end }}
