apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
  annotations:
    iam.gke.io/gcp-service-account: orders@shop-dev.iam.gserviceaccount.com
