{{- define "kueuestack.namespace" -}}
{{- if eq .Release.Namespace "default" -}}
{{- fail "the operator keeps its own namespace out of Kueue, so jobs in \"default\" would skip their queue: pass --namespace [[.Namespace]] --create-namespace" -}}
{{- end -}}
{{- .Release.Namespace -}}
{{- end -}}

{{- /* The chart's own version is no default in values.yaml, or `helm upgrade --reuse-values` would keep the old manager. */ -}}
{{- define "kueuestack.image" -}}
{{- $image := .Values.image -}}
{{- $image.repository -}}
{{- with $image.tag }}:{{ . }}{{ end -}}
{{- with $image.digest }}@{{ . }}{{ end -}}
{{- if not (or $image.tag $image.digest) }}[[.TagOrDigest]]{{ end -}}
{{- end -}}

{{- /* What the values add to the pod's args, volumes and volumeMounts, as JSON. */ -}}
{{- define "kueuestack.extra" -}}
{{- $args := .Values.extraArgs | default list -}}
{{- $volumes := .Values.extraVolumes | default list -}}
{{- $mounts := .Values.extraVolumeMounts | default list -}}
{{- $secret := .Values.argoCD.kubeconfigSecret -}}
{{- if $secret.name -}}
{{- $args = append $args (print "--argocd-kubeconfig=/etc/kueuestack/argocd/" $secret.key) -}}
{{- $volumes = append $volumes (dict "name" "argocd-kubeconfig" "secret" (dict "secretName" $secret.name)) -}}
{{- $mounts = append $mounts (dict "name" "argocd-kubeconfig" "mountPath" "/etc/kueuestack/argocd" "readOnly" true) -}}
{{- end -}}
{{- dict "args" $args "volumes" $volumes "volumeMounts" $mounts | toJson -}}
{{- end -}}
