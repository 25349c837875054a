project = "shop-prod"
