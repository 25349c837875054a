package probe

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/signin/host"
)

// either returns the first of the variables that is set, or else the last.
func (p *prober) either(names ...string) string {
	for _, name := range names {
		if p.has(name) {
			return name
		}
	}
	return names[len(names)-1]
}

// azureVariables names the variables to read. Terraform's come first where it is told to use them.
func (p *prober) azureVariables() (file, client, tenant string) {
	if p.Getenv("ARM_USE_OIDC") == "true" || !p.has(azure.EnvTokenFile, azure.EnvClientID) && p.has("ARM_CLIENT_ID", "ARM_OIDC_TOKEN_FILE_PATH") {
		return p.either("ARM_OIDC_TOKEN_FILE_PATH", azure.EnvTokenFile), p.either("ARM_CLIENT_ID", azure.EnvClientID), p.either("ARM_TENANT_ID", azure.EnvTenantID)
	}
	return p.either(azure.EnvTokenFile, "ARM_OIDC_TOKEN_FILE_PATH", azure.EnvTokenFile), p.either(azure.EnvClientID, "ARM_CLIENT_ID", azure.EnvClientID), p.either(azure.EnvTenantID, "ARM_TENANT_ID", azure.EnvTenantID)
}

func (p *prober) azureFederated(ctx context.Context) {
	file, client, _ := p.azureVariables()
	a := p.start(inventory.Azure, azurecheck.WorkloadIdentity.ID, "AKS workload identity", p.Getenv(client))
	if a.readToken(file) {
		a.exchangeWithEntra(ctx)
	}
	if p.Getenv("ARM_USE_MSI") == "true" && p.Getenv("ARM_USE_OIDC") != "true" && p.Getenv("ARM_USE_AKS_WORKLOAD_IDENTITY") != "true" {
		const message = "ARM_USE_MSI makes Terraform ask the metadata endpoint, and never read this token"
		// A sidecar may answer there.
		p.add([]int{a.index}, azurecheck.TerraformUsesManagedIdentity.Rule, "ARM_USE_MSI", message, "", "remove it and run Terraform through idpath exec, unless a proxy sidecar answers").Severity = finding.Warning
		a.open(finding.Client, message, "a run of Terraform itself")
	}
}

func (a *attempt) exchangeWithEntra(ctx context.Context) {
	_, client, tenant := a.azureVariables()
	a.shadowed([]string{"AZURE_CLIENT_SECRET"}, []string{"AZURE_CLIENT_CERTIFICATE_PATH"}, []string{"ARM_CLIENT_SECRET"})
	a.discover(ctx)
	switch {
	case !a.has(client):
		a.fail(crosscloud.IdentityNotFound.Rule, client, "the pod has a token, but "+client+" is not set", azure.ErrNoClientID,
			"annotate the ServiceAccount with "+inventory.AzureClientID+", and recreate the pod")
		return
	case !a.has(tenant):
		a.fail(azurecheck.TenantWrong.Rule, tenant, tenant+" is not set", azure.ErrNoTenantID, "give the ServiceAccount's tenant-id annotation a value, or remove it")
		return
	}
	authority := cmp.Or(a.Getenv(azure.EnvAuthority), azure.CloudOf(a.Getenv("ARM_ENVIRONMENT")).Authority)
	federation := &host.Federation{ClientID: a.Getenv(client), TenantID: a.Getenv(tenant), Authority: authority, Client: a.Entra, Given: a.secret}
	token, err := federation.Token(ctx, host.Request{Resource: azure.CloudOf(authority).ARM})
	if err != nil {
		a.diagnose(err, authority, client)
		return
	}
	// A token for another audience may be encrypted, and then says nothing of whom it is for.
	who, _ := host.PrincipalOf(token)
	who.ClientID = cmp.Or(who.ClientID, federation.ClientID)
	who.TenantID = cmp.Or(who.TenantID, federation.TenantID)
	a.signedIn(principalOf(who), "Entra accepts "+a.claims.Subject)
}

func principalOf(p host.Principal) finding.Principal {
	return finding.Principal{Type: p.Type(), ID: p.ObjectID, ClientID: p.ClientID, Tenant: p.TenantID, ResourceID: p.ResourceID}
}

func isNode(p host.Principal) bool {
	id := strings.ToLower(p.ResourceID)
	return strings.HasSuffix(id, azure.KubeletSuffix) || strings.Contains(id, "/virtualmachinescalesets/")
}

const labelAdvice = `label the pod azure.workload.identity/use: "true", see that the cluster has the webhook, and recreate the pod`

// managed asks an Azure host for its identity.
func (p *prober) managed(ctx context.Context, platform string, inPod bool) {
	variable := p.either(azure.EnvClientID, "ARM_CLIENT_ID")
	identity := &host.ManagedIdentity{ClientID: p.Getenv(variable), Metadata: p.Metadata, Client: p.Local}
	a := p.start(inventory.Azure, azurecheck.ManagedIdentity.ID, platform, identity.ClientID)
	started := time.Now()
	token, err := identity.Token(ctx, host.Request{Resource: azure.CloudOf(p.Getenv("ARM_ENVIRONMENT")).ARM})
	var who host.Principal
	if err == nil {
		who, err = host.PrincipalOf(token)
	}
	if inPod {
		a.path().ServiceAccount = p.ownAccount().account()
		if a.judgePod(who, err, time.Since(started) >= p.Timeout) {
			return
		}
	}
	if err != nil {
		a.diagnose(err, cmp.Or(p.Getenv("IDENTITY_ENDPOINT"), p.metadataURL()), variable)
		return
	}
	a.shadowed([]string{"AZURE_CLIENT_SECRET"}, []string{"ARM_CLIENT_SECRET"})
	a.ok(finding.Injection, "the host serves the managed-identity endpoint")
	a.signedIn(principalOf(who), "")
}

// judgePod says what it means that a pod with no token got this answer. It reports whether that settles the path.
func (a *attempt) judgePod(who host.Principal, err error, hung bool) bool {
	answer, path := "", a.path()
	if err != nil {
		answer = a.answerOf(err)
	}
	known := catalog.Diagnose(answer)
	switch {
	case err == nil && isNode(who):
		path.Mechanism = azurecheck.WorkloadIdentity.ID
		path.Principal = new(principalOf(who))
		a.fail(crosscloud.NodeIdentityUsed, azure.EnvTokenFile, "the pod has no token of its own, and fell through to its node's identity "+who.ResourceID, "", labelAdvice)
	case known != nil && (known.Rule == azurecheck.HostIdentityNotAttached.Rule || known.Rule == azurecheck.HostIdentityAmbiguous.Rule):
		path.Mechanism = azurecheck.WorkloadIdentity.ID
		a.fail(crosscloud.IdentityNotInjected, azure.EnvTokenFile, "the pod has no token of its own, and its node gives it none", answer, labelAdvice)
	case err != nil && hung && (known == nil || !known.Kind.FromCloud()):
		path.Mechanism = azurecheck.AADPodIdentity.ID
		path.Platform = "AAD Pod Identity"
		a.fail(crosscloud.IdentityNotInjected, azure.EnvTokenFile, "the pod has no token of its own, and its token request hangs, as it does for 80 seconds when AAD Pod Identity has no binding for it", answer,
			labelAdvice+"; or correct its aadpodidbinding label")
	default:
		path.Mechanism = azurecheck.AADPodIdentity.ID
		path.Platform = "AAD Pod Identity"
		if err == nil {
			path.Assumptions = append(path.Assumptions, "AAD Pod Identity gave the token; an identity that is attached to the node would look the same")
		}
		return false
	}
	return true
}
