serviceAccount:
  annotations:
    azure.workload.identity/client-id: ${client_id}
podLabels:
  azure.workload.identity/use: "true"
tempo:
  storage:
    trace:
      backend: azure
      azure:
        storage_account_name: sttraces
        container_name: traces
