apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: infrastructure
  namespace: stacks
spec:
  interval: 5m
  url: https://git.example.com/infrastructure.git
  ref:
    branch: main
