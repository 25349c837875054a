apiVersion: v1
kind: ServiceAccount
metadata: {{- include "idpath.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-webhook
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch]}
{{- if .Values.warn }}
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
  - {apiGroups: [aadpodidentity.k8s.io], resources: [azureidentities, azureidentitybindings], verbs: [list]}
  {{- range $group, $resources := include "idpath.custom" . | fromYaml }}
  - {apiGroups: [{{ $group }}], resources: {{ toJson $resources }}, verbs: [list]}
  {{- end }}
{{- end }}
{{- if not .Values.certManager }}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], resourceNames: [{{ .Release.Name }}], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "idpath.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "idpath.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-webhook}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
