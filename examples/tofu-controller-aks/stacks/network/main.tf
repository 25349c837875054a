terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.70" }
    aws     = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

# Neither provider names an identity: both read the runner's environment.
provider "azurerm" {
  features {}

  # The runner's role is on one resource group, and cannot register providers for the subscription.
  resource_provider_registrations = "none"
}

provider "aws" {
  region = "eu-west-1"
}

resource "azurerm_virtual_network" "main" {
  name                = "vnet-main"
  resource_group_name = "rg-network"
  location            = "westeurope"
  address_space       = ["10.10.0.0/16"]
}

resource "aws_vpc" "main" {
  cidr_block = "10.20.0.0/16"
}
