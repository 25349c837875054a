{{- define "idpath.labels" -}}
app.kubernetes.io/name: idpath
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "idpath.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels: {{- include "idpath.labels" . | nindent 2 }}
{{- end }}

{{- define "idpath.configuration" -}}
name: {{ .Release.Name }}
labels: {{- include "idpath.labels" . | nindent 2 }}
{{- if .Values.certManager }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}
{{- end }}

{{/* It takes the chart's context and the route. */}}
{{- define "idpath.hook" -}}
{{- $ := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 3
clientConfig:
  service: {name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace }}, port: {{ $.Values.servicePort }}, path: {{ index . 1 }}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list $.Release.Namespace "kube-system") $.Values.excludeNamespaces | uniq | toJson }}
{{- end }}

{{- define "idpath.injection" -}}
{{ include "idpath.hook" . }}
failurePolicy: {{ (index . 0).Values.failurePolicy }}
reinvocationPolicy: IfNeeded
rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
{{- end }}

{{/* The custom resources of the programs that idpath knows, by API group. */}}
{{- define "idpath.custom" -}}
infra.contrib.fluxcd.io: [terraforms]
azconfig.io: [azureappconfigurationproviders]
secrets-store.csi.x-k8s.io: [secretproviderclasses]
external-secrets.io: [secretstores, clustersecretstores, externalsecrets]
keda.sh: [triggerauthentications, clustertriggerauthentications]
cert-manager.io: [issuers, clusterissuers]
source.toolkit.fluxcd.io: [ocirepositories, helmrepositories, buckets, gitrepositories]
image.toolkit.fluxcd.io: [imagerepositories]
kustomize.toolkit.fluxcd.io: [kustomizations]
{{- end }}
