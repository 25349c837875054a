resource "aws_iam_role" "shop_mail" {
  name = "shop-mail"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect = "Allow"
      Action = ["sts:AssumeRole", "sts:TagSession"]
      Principal = {
        Service = "pods.eks.amazonaws.com"
      }
      Condition = {
        StringEquals = {
          "aws:RequestTag/kubernetes-namespace"       = "shop"
          "aws:RequestTag/kubernetes-service-account" = "mail"
        }
      }
    }]
  })
}

resource "aws_eks_pod_identity_association" "shop_mail" {
  cluster_name    = aws_eks_cluster.main.name
  namespace       = "shop"
  service_account = "mail"
  role_arn        = aws_iam_role.shop_mail.arn
}
