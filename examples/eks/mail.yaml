apiVersion: apps/v1
kind: Deployment
metadata:
  name: mail
  namespace: shop
spec:
  selector:
    matchLabels:
      app: mail
  template:
    metadata:
      labels:
        app: mail
    spec:
      containers:
        - name: mail
          image: example.com/mail:1
      serviceAccountName: mail
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mail
  namespace: shop
