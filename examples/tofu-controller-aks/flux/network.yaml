apiVersion: infra.contrib.fluxcd.io/v1alpha2
kind: Terraform
metadata:
  name: network
  namespace: stacks
spec:
  interval: 1h
  approvePlan: auto
  path: ./stacks/network
  sourceRef:
    kind: GitRepository
    name: infrastructure
  serviceAccountName: network-runner
  # Without this, the controller keeps the state in a Secret, whatever the stack declares.
  backendConfig:
    customConfiguration: |
      backend "azurerm" {
        storage_account_name = "stexamplestate"
        container_name       = "stacks"
        key                  = "network.tfstate"
        use_azuread_auth     = true
      }
  runnerPodTemplate:
    spec:
      image: ghcr.io/flux-iac/tf-runner:v0.16.5
      envFrom:
        - configMapRef:
            name: network-identity
      env:
        - name: ARM_USE_OIDC
          value: "true"
        - name: ARM_OIDC_TOKEN_FILE_PATH
          value: /var/run/secrets/tokens/azure
        - name: AWS_WEB_IDENTITY_TOKEN_FILE
          value: /var/run/secrets/tokens/aws
      volumeMounts:
        - name: tokens
          mountPath: /var/run/secrets/tokens
          readOnly: true
      volumes:
        - name: tokens
          projected:
            sources:
              - serviceAccountToken:
                  path: azure
                  audience: api://AzureADTokenExchange
                  expirationSeconds: 14400
              - serviceAccountToken:
                  path: aws
                  audience: sts.amazonaws.com
