package azure

import (
	"fmt"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// What idpath's own webhook adds to a pod that asks, whichever other webhook runs before or after it.

// The pod annotations that ask, with the value "true".
const (
	askTerraform = "idpath/terraform"
	AskProxy     = "idpath/proxy"
)

// The sidecar that runs idpath proxy, and the routes of a host's tokens. App Service's is ours to choose, since clients read it from IDENTITY_ENDPOINT.
const (
	SidecarName    = "idpath-proxy"
	SidecarPort    = 8169
	IMDSPath       = "/metadata/identity/oauth2/token"
	AppServicePath = "/msi/token"
)

// An Assistant is the settings of idpath's webhook.
type Assistant struct {
	TenantID, Cloud, Audience string
	// Secret is for a new sidecar's IDENTITY_HEADER.
	Secret string
}

// Assistance adds the sidecar to the usual additions.
type Assistance struct {
	inventory.Injection
	// Sidecar is nil unless the pod is to have one.
	Sidecar *inventory.Additions
	// Warnings say what was asked for and cannot be had.
	Warnings []string
}

// Asks reports whether a pod has one of the annotations.
func Asks(pod *inventory.Pod) bool {
	return pod.Annotations.String(askTerraform) == "true" || pod.Annotations.String(AskProxy) == "true"
}

func literal(c *inventory.Container, names ...string) (v inventory.Value) {
	for _, name := range names {
		if i := slices.IndexFunc(c.Env, func(e inventory.EnvVar) bool { return e.Name == name }); i >= 0 {
			v = v.Else(c.Env[i].Value)
		}
	}
	return v
}

// Assist says what to add. What a container sets itself wins, so a second pass adds only what the first could not know.
func (a Assistant) Assist(pod *inventory.Pod, account *inventory.Object) Assistance {
	out := Assistance{Injection: inventory.Injection{Containers: map[string]inventory.Additions{}}}
	// Azure's webhook leaves its own volume out if any token has its file's name.
	mount := inventory.Mount{Name: "idpath-azure-token", Path: "/var/run/secrets/idpath/azure"}
	at := pod.Annotations.Origin
	file := mount.Path + "/token"
	set := func(name, value string) inventory.EnvVar {
		return inventory.EnvVar{Name: name, Value: inventory.Text(value, at), Origin: at}
	}
	ids := func(c *inventory.Container, clientName, tenantName string) []inventory.EnvVar {
		client := literal(c, "ARM_CLIENT_ID", EnvClientID).Else(account.Annotations().Value(inventory.AzureClientID))
		tenant := literal(c, "ARM_TENANT_ID", EnvTenantID).Else(account.Annotations().Value(inventory.AzureTenantID)).Or(a.TenantID)
		return []inventory.EnvVar{{Name: clientName, Value: client, Origin: at}, {Name: tenantName, Value: tenant, Origin: at}}
	}
	terraform := pod.Annotations.String(askTerraform) == "true"
	proxy := pod.Annotations.String(AskProxy) == "true"
	own := ids(pod.Main(), EnvClientID, EnvTenantID)
	switch {
	case own[0].Value.Text == "" && (proxy || !pod.Main().Sets("ARM_CLIENT_ID")):
		out.Warnings = []string{"no client id is known: give ServiceAccount " + pod.AccountName().Text + " the annotation " + inventory.AzureClientID}
		proxy = false
	case own[1].Value.Text == "" && (proxy || !pod.Main().Sets("ARM_TENANT_ID")):
		// Azure's webhook may yet give it, and then this one is called again.
		proxy = false
		if pod.Labels.String(inventory.AzureUse) != "true" {
			out.Warnings = []string{"no tenant is known: give the ServiceAccount the annotation " + inventory.AzureTenantID + ", or the webhook --azure-tenant-id"}
		}
	case proxy && (pod.HostNetwork.Bool(sym.No) != sym.No || pod.Windows()):
		out.Warnings = []string{"no proxy is added to a hostNetwork pod, where all of the node could ask it, or to a Windows pod"}
		proxy = false
	}
	secret, base := a.Secret, fmt.Sprint("http://127.0.0.1:", SidecarPort)
	if i := slices.IndexFunc(pod.Containers, func(c inventory.Container) bool { return c.Name == SidecarName }); i >= 0 {
		secret = literal(&pod.Containers[i], "IDENTITY_HEADER").Text
	}
	if proxy {
		out.Sidecar = &inventory.Additions{
			Mount: &mount,
			Env:   append(own, set(EnvTokenFile, file), set(EnvAuthority, CloudOf(a.Cloud).Authority), set("IDENTITY_HEADER", secret)),
		}
	}
	for _, c := range pod.Containers {
		var add inventory.Additions
		if c.Name == SidecarName || slices.Contains(Skipped(pod), c.Name) {
			continue
		}
		if terraform {
			// Plain OIDC, unlike the AKS flag, works for every client that can read a token file.
			add.Env = append(ids(&c, "ARM_CLIENT_ID", "ARM_TENANT_ID"), set("ARM_USE_OIDC", "true"))
			if !c.Sets("ARM_OIDC_TOKEN", "ARM_USE_AKS_WORKLOAD_IDENTITY") { // two tokens that differ are an error
				add.Env = append(add.Env, set("ARM_OIDC_TOKEN_FILE_PATH", file))
			}
			if !c.HasMount(mount.Name) {
				add.Mount = &mount
			}
		} else if proxy {
			add.Env = append(ids(&c, "ARM_CLIENT_ID", "ARM_TENANT_ID"), set("ARM_USE_MSI", "true"))
		}
		if proxy {
			add.Env = append(add.Env, set("ARM_MSI_ENDPOINT", base+IMDSPath), set("IDENTITY_ENDPOINT", base+AppServicePath), set("IDENTITY_HEADER", secret))
		}
		add.Env = slices.DeleteFunc(add.Env, func(e inventory.EnvVar) bool { return c.Sets(e.Name) || e.Value.Text == "" })
		out.Containers[c.Name] = add
	}
	if (terraform || proxy) && !slices.ContainsFunc(pod.Volumes, func(v inventory.Volume) bool { return v.Name == mount.Name }) {
		out.Volume = &inventory.Volume{
			Name:   mount.Name,
			Tokens: []inventory.TokenProjection{{Path: "token", Audience: inventory.Text(a.Audience, at), Seconds: 3600}},
		}
	}
	return out
}
