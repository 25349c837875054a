terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.70" }
  }
}

resource "azurerm_kubernetes_cluster" "main" {
  name                = "aks-shop"
  location            = "westeurope"
  resource_group_name = "rg-shop"
  dns_prefix          = "shop"

  default_node_pool {
    name    = "system"
    vm_size = "Standard_D2s_v5"
  }

  identity {
    type = "SystemAssigned"
  }
}

resource "azurerm_key_vault" "main" {
  name                       = "kv-shop"
  location                   = "westeurope"
  resource_group_name        = "rg-shop"
  sku_name                   = "standard"
  tenant_id                  = "18e4322e-d70c-4f3a-a5d7-c47f844a0556"
  rbac_authorization_enabled = true
}
