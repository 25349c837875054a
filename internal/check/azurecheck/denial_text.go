package azurecheck

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Microsoft documents the codes and not the texts, which are as public reports quote them.
var (
	managerDenial = lazy.Compile(`does not have (?:authorization|permission) to perform action(?:\(s\))? ['"]?(?P<action>[^\s'"]+)['"]?(?: (?:over scope|on the linked scope\(s\)) ['"]?(?P<scope>[^\s'"]+))?`)
	managerCaller = lazy.Compile(`with object id ['"]?([^\s'"]+)`)

	vaultDenial = lazy.Compile(`Caller is not authorized to perform action on resource|` +
		`does not have (?P<kind>secrets|keys|certificates) (?P<verb>[a-zA-Z]+) permission on key vault(?: '(?P<vault>[^\s';]+))?|` +
		`(?P<firewall>Client address is not authorized and caller is not a trusted service|Public network access is disabled and request is not from a trusted service)`)
	vaultPrincipal = lazy.Compile(`\boid=([^\s;']+)`)
	vaultClient    = lazy.Compile(`\bappid=([^\s;']+)`)
	vaultAction    = lazy.Compile(`Action: '?([^\s']+)`)
	vaultResource  = lazy.Compile(`Resource: '?([^\s']+)`)
	vaultDeny      = lazy.Compile(`DenyAssignmentId: '?[0-9a-f]{8}`)
	// A managed identity's token says whose it is. AKS calls the kubelet's identity CLUSTER-agentpool, and a node pool aks-POOL-ID-vmss.
	nodeIdentity = lazy.Compile(`(?i)xms_mirid=[^\s;]*/(?:virtualMachineScaleSets/aks-|userAssignedIdentities/[\w-]+-agentpool\b)`)

	storageDenial = lazy.Compile(`AuthorizationPermissionMismatch|not authorized to perform this operation using this permission|(?P<firewall>\bAuthorizationFailure\b)`)
	// The SDK for Go prints the request above the answer.
	blobRequest     = lazy.Compile(`.*\b(GET|HEAD|PUT|DELETE) https://([a-z0-9]{3,24})\.blob\.core\.[a-z.]+/([a-z0-9-]{3,63})(/[^\s?])?\S* -* ?RESPONSE 403`)
	settingsRequest = lazy.Compile(`GET https://(?P<store>[a-zA-Z0-9-]{5,50})\.azconfig\.io/kv\S* -* ?RESPONSE 403`)

	// Service Bus and Event Hubs name only the right that is lacking. Cosmos DB and SQL keep grants of their own, which are not role assignments.
	otherDenial = lazy.Compile(`claim\(s\) are required to perform this operation|Login failed for user '<token-identified principal>'|` +
		`principal \[(?P<principal>[^\]\s]*)\] does not have (?:the )?required RBAC permissions`)

	wholeID     = lazy.Compile(`^([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})$`)
	wholeAction = lazy.Compile(`^((?i:microsoft)\.\w+(?:/[\w.]+)*/(?i:read|write|delete|action))[.,]?$`)
	wholeScope  = lazy.Compile(`^(/(?i:subscriptions)/[0-9a-fA-F-]{36}(?:/[\w.()@*-]+)*?)/?[.,]?$`)
	wholeName   = lazy.Compile(`^([a-zA-Z0-9-]{3,24})$`)
)

// policyActions gives the data action for each permission of an access policy.
// https://learn.microsoft.com/azure/role-based-access-control/permissions/security#microsoftkeyvault
var policyActions = map[string]string{
	"secrets/get": "secrets/getSecret/action", "secrets/list": "secrets/readMetadata/action", "secrets/set": "secrets/setSecret/action", "secrets/delete": "secrets/delete",
	"keys/get": "keys/read", "keys/decrypt": "keys/decrypt/action", "keys/encrypt": "keys/encrypt/action", "keys/sign": "keys/sign/action",
	"keys/verify": "keys/verify/action", "keys/wrapkey": "keys/wrap/action", "keys/unwrapkey": "keys/unwrap/action", "certificates/get": "certificates/read",
}

// Denials reads Azure's denials in a text that has single spaces.
func Denials(text string) (all []check.Denial) {
	for _, m := range check.FindAll(managerDenial, text) {
		all = append(all, withCauses(check.Denial{
			Caller:   check.IfWhole(wholeID, check.FirstGroup(managerCaller, m.Before())),
			Action:   check.IfWhole(wholeAction, m.Group("action")),
			Resource: check.IfWhole(wholeScope, m.Group("scope")),
		}))
	}
	for _, m := range check.FindAll(vaultDenial, text) {
		all = append(all, readVaultDenial(m))
	}
	for _, m := range check.FindAll(storageDenial, text) {
		all = append(all, readStorageDenial(m))
	}
	for _, m := range check.FindAll(settingsRequest, text) {
		all = append(all, withCauses(check.Denial{
			Action:   azure.ResourceTypes[inventory.AppConfiguration] + "/keyValues/read",
			Resource: m.Group("store"),
			ID:       azure.ResourceID(inventory.AppConfiguration, m.Group("store")),
		}))
	}
	for _, m := range check.FindAll(otherDenial, text) {
		all = append(all, withCauses(check.Denial{Caller: check.IfWhole(wholeID, m.Group("principal"))}))
	}
	return all
}

func readVaultDenial(m check.Found) check.Denial {
	var d check.Denial
	details := m.After()
	switch {
	case m.Group("kind") != "":
		details = m.Before()
		d.Resource = check.IfWhole(wholeName, m.Group("vault"))
		if d.Resource != "" {
			d.ID = azure.ResourceID(inventory.KeyVault, d.Resource)
		}
		if action := policyActions[m.Group("kind")+"/"+strings.ToLower(m.Group("verb"))]; action != "" {
			d.Action = azure.ResourceTypes[inventory.KeyVault] + "/" + action
		}
	case m.Group("firewall") != "":
		d.Limit = "the vault's firewall"
	default:
		d.Action = check.IfWhole(wholeAction, check.FirstGroup(vaultAction, details))
		d.Resource = check.IfWhole(wholeScope, check.FirstGroup(vaultResource, details))
		if vaultDeny.MatchString(details) {
			d.Limit = "a deny assignment"
		}
	}
	d.Caller = check.IfWhole(wholeID, check.FirstGroup(vaultPrincipal, details))
	d.ClientID = check.IfWhole(wholeID, check.FirstGroup(vaultClient, details))
	// A firewall refuses any caller, so the node's identity is not what fails there.
	if nodeIdentity.MatchString(details) && d.Limit == "" {
		d.Kind = check.NodeCaller
	}
	d = withCauses(d)
	if d.Limit == "" && !d.Astray() {
		d.Causes = append(d.Causes, VaultModelMismatch.Rule)
	}
	return d
}

func readStorageDenial(m check.Found) check.Denial {
	var d check.Denial
	if request := blobRequest.FindStringSubmatch(m.Before()); request != nil {
		const containers = "Microsoft.Storage/storageAccounts/blobServices/containers/"
		verb := map[string]string{"GET": "read", "HEAD": "read", "PUT": "write", "DELETE": "delete"}[request[1]]
		d.Action = containers + "blobs/" + verb
		// A GET of a container lists its blobs.
		if request[4] == "" && request[1] != "GET" {
			d.Action = containers + verb
		}
		d.Resource = request[2] + "/" + request[3]
		d.ID = azure.ResourceID(inventory.StorageAccount, request[2]) + azure.ContainerPart(request[3])
	}
	d = withCauses(d)
	if m.Group("firewall") != "" {
		// Reports give the account's network rules as the cause of this code, and also a missing role.
		d.Causes = append([]*finding.Rule{crosscloud.RequestLimited}, d.Causes...)
		d.Action = ""
	}
	return d
}

func withCauses(d check.Denial) check.Denial {
	d.Cloud = inventory.Azure
	if principal, client := d.Caller, d.ClientID; principal+client != "" {
		d.Is = func(m *sym.Matcher, i *inventory.Identity) sym.Tri {
			byClient, byPrincipal := sym.Maybe, sym.Maybe
			if client != "" {
				byClient = m.MatchFold(i.ID.Text, client)
			}
			// An application's own object id is not that of its service principal.
			if principal != "" && i.ObjectID != "" && !i.Application {
				byPrincipal = m.MatchFold(i.ObjectID, principal)
			}
			if byClient != sym.Maybe {
				return byClient
			}
			return byPrincipal
		}
	}
	switch {
	case d.Kind == check.NodeCaller:
		d.Causes = []*finding.Rule{crosscloud.NodeIdentityUsed, ClientSkipsToken.Rule}
		d.Like = azure.ErrNoTokenFile
		return d
	case d.Limit != "":
		d.Causes = []*finding.Rule{crosscloud.RequestLimited}
	default:
		// The kubelet's identity looks like any other here.
		d.Causes = []*finding.Rule{crosscloud.GrantMissing.Rule, crosscloud.GrantDoesNotWork.Rule, crosscloud.NodeIdentityUsed}
	}
	d.Kind = check.SomeCaller
	return d
}
