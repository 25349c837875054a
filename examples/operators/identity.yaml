apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMServiceAccount
metadata:
  name: orders
  namespace: shop
  annotations:
    cnrm.cloud.google.com/project-id: shop-prod
---
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: orders
  namespace: shop
spec:
  member: serviceAccount:shop-prod.svc.id.goog[shop/orders]
  role: roles/iam.workloadIdentityUser
  resourceRef:
    kind: IAMServiceAccount
    name: orders
