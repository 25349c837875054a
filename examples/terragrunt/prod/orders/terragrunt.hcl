terraform {
  source = "../../modules/identity"
}

dependency "cluster" {
  config_path = "../cluster"
}

inputs = {
  name   = "orders"
  issuer = dependency.cluster.outputs.issuer
}
