namespace: shop
resources: [../base, account.yaml]
