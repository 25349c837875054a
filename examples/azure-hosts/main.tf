terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.70" }
  }
}

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "shop" {
  name     = "rg-shop"
  location = "westeurope"
}

resource "azurerm_user_assigned_identity" "deployer" {
  name                = "id-deployer"
  location            = azurerm_resource_group.shop.location
  resource_group_name = azurerm_resource_group.shop.name
}

resource "azurerm_container_group" "deployer" {
  name                = "deployer"
  location            = azurerm_resource_group.shop.location
  resource_group_name = azurerm_resource_group.shop.name
  os_type             = "Linux"
  ip_address_type     = "None"
  restart_policy      = "Never"

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.deployer.id]
  }

  container {
    name     = "terraform"
    image    = "hashicorp/terraform:1.11.0"
    cpu      = 1
    memory   = 1
    commands = ["terraform", "version"]
    environment_variables = {
      ARM_USE_MSI   = "true"
      ARM_CLIENT_ID = azurerm_user_assigned_identity.deployer.client_id
      ARM_TENANT_ID = azurerm_user_assigned_identity.deployer.tenant_id
    }
  }
}

variable "network_interface_id" {
  type = string
}

variable "ssh_public_key" {
  type = string
}

resource "azurerm_linux_virtual_machine" "agent" {
  name                  = "agent"
  location              = azurerm_resource_group.shop.location
  resource_group_name   = azurerm_resource_group.shop.name
  size                  = "Standard_B2s"
  admin_username        = "agent"
  network_interface_ids = [var.network_interface_id]
  custom_data = base64encode(<<-SH
    #!/bin/sh
    curl -sL https://aka.ms/InstallAzureCLIDeb | bash
    az login --identity --client-id ${azurerm_user_assigned_identity.deployer.client_id}
  SH
  )

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.deployer.id]
  }

  admin_ssh_key {
    username   = "agent"
    public_key = var.ssh_public_key
  }

  os_disk {
    caching              = "ReadWrite"
    storage_account_type = "Standard_LRS"
  }

  source_image_reference {
    publisher = "Canonical"
    offer     = "ubuntu-24_04-lts"
    sku       = "server"
    version   = "latest"
  }
}
