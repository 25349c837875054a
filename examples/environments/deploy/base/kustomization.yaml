resources: [orders.yaml]
