project = "shop-dev"
