{{- if .Values.certManager }}
# A lasting authority signs the certificate, so that a renewal does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: {{ .Release.Name }}-root, namespace: {{ .Release.Namespace }}}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: {{ .Release.Name }}-ca, namespace: {{ .Release.Namespace }}}
spec:
  isCA: true
  commonName: {{ .Release.Name }}
  duration: 87600h
  secretName: {{ .Release.Name }}-ca
  issuerRef: {name: {{ .Release.Name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "idpath.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ .Release.Name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "idpath.metadata" . | nindent 2 }}
spec:
  dnsNames: [{{ .Release.Name }}.{{ .Release.Namespace }}.svc]
  secretName: {{ .Release.Name }}
  issuerRef: {name: {{ .Release.Name }}}
{{- else }}
# The webhook fills it.
apiVersion: v1
kind: Secret
metadata: {{- include "idpath.metadata" . | nindent 2 }}
{{- end }}
