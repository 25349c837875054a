package azure

import "strings"

// A Cloud is the public cloud or a sovereign one. Source: the environments of hashicorp/go-azure-sdk.
type Cloud struct {
	// Names are those that the webhook, the Azure CLI and Terraform know it by, in lower case.
	Names                 []string
	Authority, ARM, Graph string
}

// Clouds lists them, the public one first.
var Clouds = []Cloud{
	{[]string{"azurepubliccloud", "azurecloud", "public"}, "https://login.microsoftonline.com/", "https://management.azure.com", "https://graph.microsoft.com"},
	{[]string{"azureusgovernmentcloud", "azureusgovernment", "usgovernment"}, "https://login.microsoftonline.us/", "https://management.usgovcloudapi.net", "https://graph.microsoft.us"},
	{[]string{"azurechinacloud", "china"}, "https://login.chinacloudapi.cn/", "https://management.chinacloudapi.cn", "https://microsoftgraph.chinacloudapi.cn"},
}

// CloudOf returns the cloud with a name or an authority, or else the public one.
func CloudOf(nameOrAuthority string) Cloud {
	for _, c := range Clouds {
		for _, name := range append([]string{c.Authority}, c.Names...) {
			if strings.EqualFold(strings.TrimSuffix(name, "/"), strings.TrimSuffix(nameOrAuthority, "/")) {
				return c
			}
		}
	}
	return Clouds[0]
}

// KubeletSuffix ends the name of the identity that AKS makes for a cluster's nodes.
const KubeletSuffix = "-agentpool"
