# No image is published. Build the Dockerfile, push it where the cluster can pull it, and name it here.
image: ""
imagePullSecrets: []
replicas: 2

# Print broken links as warnings at kubectl apply.
warn: true
# Serve pods that have the annotation idpath/terraform or idpath/proxy.
terraform: true

azure:
  # Stand in for Azure's webhook. Leave it off where that runs.
  inject: false
  tenantId: ""
  cloud: AzurePublicCloud
  version: 1.5.1
aws:
  # Stand in for the EKS webhook. Leave it off on EKS.
  inject: false
  region: ""

# For injection. Warnings are always left out when the webhook is down.
failurePolicy: Ignore
# Beside the release's own namespace and kube-system.
excludeNamespaces: []
# Let cert-manager issue the certificate. Otherwise the webhook keeps its own.
certManager: false

extraArgs: []
servicePort: 443
resources:
  requests: {cpu: 20m, memory: 96Mi}
  limits: {memory: 512Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
priorityClassName: ""
