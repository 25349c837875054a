#!/usr/bin/env bash
set -euo pipefail

az aks create -g rg-shop -n aks-shop --enable-oidc-issuer --enable-workload-identity
az aks get-credentials -g rg-shop -n aks-shop
issuer=$(az aks show -g rg-shop -n aks-shop --query oidcIssuerProfile.issuerUrl -o tsv)

az identity create -g rg-shop -n id-orders
az identity federated-credential create -g rg-shop --identity-name id-orders -n orders \
  --issuer "$issuer" --subject system:serviceaccount:shop:orders --audiences api://AzureADTokenExchange

id=$(az identity show -g rg-shop -n id-orders --query clientId -o tsv)
kubectl create serviceaccount orders -n shop
kubectl annotate serviceaccount orders -n shop "azure.workload.identity/client-id=$id"
kubectl apply -n shop -f orders.yaml
