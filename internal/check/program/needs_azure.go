package program

import (
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Source of the operations: "Azure permissions" on Microsoft Learn.

const blobOperations = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/"

func (in *install) blobs(account inventory.Value, container string, does use) calls {
	if in.orAny(account.Text) == sym.Anything {
		return nil
	}
	scope := inventory.Text(azure.ResourceID(inventory.StorageAccount, account.Text)+azure.ContainerPart(in.orAny(container)), account.Origin)
	if does == reads {
		return in.on(scope, blobOperations+"read")
	}
	return in.on(scope, blobOperations+"write "+blobOperations+"read")
}

func (in *install) accountKeys(account inventory.Value) calls {
	if in.orAny(account.Text) == sym.Anything {
		return nil
	}
	return in.on(inventory.Text(azure.ResourceID(inventory.StorageAccount, account.Text), account.Origin), azure.ListKeysOf)
}

// azureDNS is for writing the TXT records that prove a name, or that mark the owner of one. zone is empty for any zone of the group.
func (in *install) azureDNS(subscription, group inventory.Value, zone string, private bool) calls {
	kind := "Microsoft.Network/dnsZones"
	if private {
		kind = "Microsoft.Network/privateDnsZones"
	}
	scope := azure.ID(in.orAny(subscription.Text), in.orAny(group.Text), kind, in.orAny(zone))
	return in.anyOne(in.on(inventory.Text(scope, group.Origin), kind+"/TXT/write"))
}
