replicas: 1
podLabels: {}
serviceAccount:
  create: false
  name: ""
  annotations: {}
