{{- if and .Values.azure.inject (not .Values.azure.tenantId) }}{{ fail "azure.inject needs azure.tenantId" }}{{ end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "idpath.configuration" . | nindent 2 }}
webhooks:
{{- if .Values.azure.inject }}
  - name: azure.inject.idpath
    {{- include "idpath.injection" (list . "/inject/azure") | nindent 4 }}
    objectSelector:
      matchLabels: {azure.workload.identity/use: "true"}
{{- end }}
{{- if .Values.aws.inject }}
  - name: aws.inject.idpath
    {{- include "idpath.injection" (list . "/inject/aws") | nindent 4 }}
{{- end }}
  # It is there even when it is off, since the certificate's rotator wants a webhook in each configuration.
  - name: {{ ternary "terraform" "off" .Values.terraform }}.inject.idpath
    {{- include "idpath.injection" (list . "/inject/terraform") | nindent 4 }}
    matchConditions:
      - name: asks
        expression: "{{ .Values.terraform }} && has(object.metadata.annotations) && object.metadata.annotations.exists(key, key.startsWith('idpath/'))"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "idpath.configuration" . | nindent 2 }}
webhooks:
  - name: paths.warn.idpath
    {{- include "idpath.hook" (list . "/warn") | nindent 4 }}
    failurePolicy: Ignore
    matchConditions:
      - name: applied
        expression: "{{ .Values.warn }} && !has(object.metadata.ownerReferences)"
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [serviceaccounts]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps, batch, argoproj.io, keda.sh], apiVersions: ["*"], resources: [deployments, statefulsets, daemonsets, jobs, cronjobs, rollouts, scaledjobs]}
      {{- range $group, $resources := include "idpath.custom" . | fromYaml }}
      - {operations: [CREATE, UPDATE], apiGroups: [{{ $group }}], apiVersions: ["*"], resources: {{ toJson $resources }}}
      {{- end }}
