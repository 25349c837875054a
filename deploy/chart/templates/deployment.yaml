{{- $image := required "set image to one built from the Dockerfile" .Values.image }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "idpath.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "idpath.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "idpath.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "idpath.labels" . | nindent 14 }}
      containers:
        - name: webhook
          image: {{ quote $image }}
          args:
            - webhook
            - --host=
            - --shutdown-delay=5s
            - --image={{ $image }}
            - --read-surroundings={{ .Values.warn }}
            - --azure-tenant-id={{ .Values.azure.tenantId }}
            - --azure-cloud={{ .Values.azure.cloud }}
            - --azure-version={{ .Values.azure.version }}
            - --aws-region={{ .Values.aws.region }}
            {{- if not .Values.certManager }}
            - --rotate={{ .Release.Namespace }}/{{ .Release.Name }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: admission, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certs, mountPath: /certs, readOnly: true}
      volumes:
        - name: certs
          secret: {secretName: {{ .Release.Name }}}
---
apiVersion: v1
kind: Service
metadata: {{- include "idpath.metadata" . | nindent 2 }}
spec:
  selector: {{- include "idpath.labels" . | nindent 4 }}
  ports:
    - {name: admission, port: {{ .Values.servicePort }}, targetPort: admission}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "idpath.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "idpath.labels" . | nindent 6 }}
