resource "helm_release" "api" {
  name      = "shop"
  namespace = "shop"
  chart     = "${path.module}/../chart"
  values    = [file("${path.module}/api-values.yaml")]
}
