package azure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/shell"
)

// The Azure CLI's commands. None removes a trust.

var (
	resourceID = lazy.Compile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)/`)
	notInName  = lazy.Compile(`[^A-Za-z0-9_-]+`)
)

// placeOf gives the subscription and resource group in an id. Both are "" if it holds none.
func placeOf(id string) (subscription, group string) {
	if m := resourceID.FindStringSubmatch(id); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

// within gives the flags that name a resource, with nameFlag for its own name.
func within(id, nameFlag string) []string {
	subscription, group := placeOf(id)
	return []string{nameFlag, id[strings.LastIndex(id, "/")+1:], "--resource-group", group, "--subscription", subscription}
}

// EnableCommand turns on a cluster's issuer and webhook.
func EnableCommand(clusterID string) string {
	return shell.Command("az aks update --enable-oidc-issuer --enable-workload-identity", within(clusterID, "--name")...)
}

// CredentialName is a valid name for a subject's credential that none of the others has. Reusing one would replace it.
func CredentialName(subject string, taken func(string) bool) string {
	base := strings.Trim(notInName.ReplaceAllString(strings.TrimPrefix(subject, inventory.SubjectPrefix), "-"), "-_")
	base = base[:min(len(base), 110)]
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// TrustCommand makes an identity accept a token. Issuer and subject are unique together, so a wrong audience is changed in place.
func TrustCommand(identity *inventory.Identity, credentials []*inventory.Credential, t inventory.Token) string {
	verb := "create"
	name := CredentialName(t.Subject, func(name string) bool {
		return slices.ContainsFunc(credentials, func(c *inventory.Credential) bool { return strings.EqualFold(c.LiveName, name) })
	})
	if i := slices.IndexFunc(credentials, func(c *inventory.Credential) bool { return c.Issuer.Text == t.Issuer && c.Subject.Text == t.Subject }); i >= 0 {
		verb = "update"
		name = credentials[i].LiveName
	}
	if !identity.Application {
		return shell.Command("az identity federated-credential "+verb,
			append(within(identity.ResourceID, "--identity-name"), "--name", name, "--issuer", t.Issuer, "--subject", t.Subject, "--audiences", t.Audience)...)
	}
	parameters, _ := json.Marshal(map[string]any{"name": name, "issuer": t.Issuer, "subject": t.Subject, "audiences": []string{t.Audience}}) // plain data cannot fail
	args := []string{"--id", identity.ID.Text, "--parameters", string(parameters)}
	if verb == "update" {
		args = append(args, "--federated-credential-id", name)
	}
	return shell.Command("az ad app federated-credential "+verb, args...)
}

// RoleCommand assigns a role.
func RoleCommand(principal, role, scope string) string {
	return shell.Command("az role assignment create --assignee-principal-type ServicePrincipal", "--assignee-object-id", principal, "--role", role, "--scope", scope)
}

// GrantCommand allows an action on a resource, by the narrowest role. It is "" for a vault with access policies, where the command would replace permissions.
func GrantCommand(principal string, action *Action, r *inventory.Resource) string {
	if action.Policy != "" && r.RBAC.On == sym.No {
		return ""
	}
	return RoleCommand(principal, action.Role(), r.ID)
}

// IssuerCommand prints a cluster's issuer.
func IssuerCommand(clusterID string) string {
	return shell.Command("az aks show --query oidcIssuerProfile.issuerUrl --output tsv", within(clusterID, "--name")...)
}

// IdentityBeside is the id of a managed identity in a cluster's subscription, and by default in its resource group.
func IdentityBeside(clusterID, group, name string) string {
	subscription, ofCluster := placeOf(clusterID)
	return ID(subscription, cmp.Or(group, ofCluster), IdentityType, name)
}

// IdentityCommand creates or shows a managed identity.
func IdentityCommand(verb, id string) string {
	return shell.Command("az identity "+verb, within(id, "--name")...)
}
