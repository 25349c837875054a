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
        aadpodidbinding: mail
    spec:
      containers:
        - name: mail
          image: example.com/mail:1
---
apiVersion: aadpodidentity.k8s.io/v1
kind: AzureIdentity
metadata:
  name: mail
  namespace: shop
spec:
  type: 0
  resourceID: /subscriptions/05418830-0d1b-471c-8992-9240a617e2c8/resourceGroups/rg-shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id-mail
  clientID: 0b7d2c64-91af-4e35-8a0c-5d3e7f1b9a28
---
apiVersion: aadpodidentity.k8s.io/v1
kind: AzureIdentityBinding
metadata:
  name: mail
  namespace: shop
spec:
  azureIdentity: mail
  selector: mail
