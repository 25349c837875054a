apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop
spec:
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
        aadpodidbinding: orders
    spec:
      serviceAccountName: orders
      containers:
        - name: orders
          image: example.com/orders:1
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
  namespace: shop
---
apiVersion: aadpodidentity.k8s.io/v1
kind: AzureIdentity
metadata:
  name: orders
  namespace: shop
spec:
  type: 0
  resourceID: /subscriptions/05418830-0d1b-471c-8992-9240a617e2c8/resourceGroups/rg-shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id-orders
  clientID: 6f1c9a52-3b7e-4d08-9c41-e2a75b0d83f6
---
apiVersion: aadpodidentity.k8s.io/v1
kind: AzureIdentityBinding
metadata:
  name: orders
  namespace: shop
spec:
  azureIdentity: orders
  selector: orders
