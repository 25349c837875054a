// Package azure is how Azure's webhook, Entra and their clients behave. It does no I/O.
package azure

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// This file follows pkg/webhook of Azure/azure-workload-identity, and is tested
// against recorded output of v1.5.1 and v1.6.0.

// The webhook's annotations, beside the two in package inventory.
const (
	Prefix          = "azure.workload.identity/"
	Expiry          = Prefix + "service-account-token-expiration"
	SkipContainers  = Prefix + "skip-containers"
	InjectProxy     = Prefix + "inject-proxy-sidecar"
	proxyPort       = Prefix + "proxy-sidecar-port"
	IdentityBinding = Prefix + "use-identity-binding"
)

// The variables that it sets.
const (
	EnvClientID  = "AZURE_CLIENT_ID"
	EnvTenantID  = "AZURE_TENANT_ID"
	EnvTokenFile = "AZURE_FEDERATED_TOKEN_FILE"
	EnvAuthority = "AZURE_AUTHORITY_HOST"
)

// Audience is what tokens for the public cloud are issued for. The others add USGov or China.
const Audience = "api://AzureADTokenExchange"

// PodIdentityLabel binds a pod under the retired AAD Pod Identity.
const PodIdentityLabel = "aadpodidbinding"

// PodIdentityGroup is the API group of its objects.
const PodIdentityGroup = "aadpodidentity.k8s.io"

const tokenName = "azure-identity-token"

// Versions at which the webhook's behaviour changes.
var (
	// LastFixedPath is the last version that puts the token where most guides say.
	LastFixedPath = version.Of(1, 5, 1)
	// MovedPath is the first that does not.
	MovedPath = version.Of(1, 6, 0)
)

// A Webhook is one installation's settings.
type Webhook struct {
	Version    version.V
	Kubernetes version.V
	TenantID   string
	Cloud      string // as AZURE_ENVIRONMENT; empty for the public cloud
	Audience   string
}

// ImageRegistry holds the webhook's images.
const ImageRegistry = "mcr.microsoft.com/oss/azure/workload-identity"

// WebhookImage ends the repository of the webhook's image.
const WebhookImage = "workload-identity/webhook"

// WebhookOf reads the webhook's own container. The audience is empty unless it is changed.
func WebhookOf(c *inventory.Container) (installed version.Range, at inventory.Origin, audience string) {
	_, tag := inventory.SplitImage(c.Image.Text)
	for _, arg := range c.Args {
		if given, ok := strings.CutPrefix(arg.Text, "--audience="); ok {
			audience = given
		}
	}
	return version.Tag(tag), c.Image.Origin, audience
}

// TokenFile is where this version mounts the token.
func (w Webhook) TokenFile() string {
	mount, file := w.layout()
	return path.Join(mount, file)
}

func (w Webhook) layout() (mount, file string) {
	switch {
	case w.Version >= MovedPath:
		return "/var/run/secrets/azure/wi", "token/" + tokenName
	case w.Version >= version.Of(0, 8, 0):
		return "/var/run/secrets/azure/tokens", tokenName
	}
	return "/var/run/secrets/tokens", tokenName
}

// IsWebhookPath reports whether some version of the webhook puts its token at this path.
func IsWebhookPath(file string) bool {
	return slices.ContainsFunc([]version.V{0, LastFixedPath, MovedPath}, func(v version.V) bool { return Webhook{Version: v}.TokenFile() == path.Clean(file) })
}

// Selects reports whether the webhook changes a pod. From 1.0 only the pod's
// label counts, and only the string "true"; before, the account's key did.
func (w Webhook) Selects(t *sym.Table, pod *inventory.Pod, account *inventory.Object) sym.Tri {
	label := pod.Labels.Get(inventory.AzureUse)
	onPod := label.Present().And(t.Equal(label.Text, "true")).And(sym.Of(label.Kind != inventory.Bool))
	if w.Version >= version.Of(1, 0, 0) {
		return onPod
	}
	onAccount := sym.Maybe
	if account != nil {
		onAccount = account.Labels().Get(inventory.AzureUse).Present().Or(account.Annotations().Get(inventory.AzureUse).Present())
	}
	return onAccount.Or(onPod.And(sym.Of(w.Version >= version.Of(0, 15, 0))))
}

// An Injection adds the proxy sidecar to the usual additions.
type Injection struct {
	inventory.Injection
	// Proxy is nil unless the pod asks for it.
	Proxy *Proxy
}

// A Proxy is the pair of containers that answer managed-identity calls with the federated token.
type Proxy struct {
	Port int64
	// Native makes the proxy the first init container, with restartPolicy Always, and not the first container.
	Native bool
	// Additions go to both of its containers.
	inventory.Additions
}

// Inject says what the webhook adds to a pod that it selects. account is nil when it does not exist.
func (w Webhook) Inject(t *sym.Table, pod *inventory.Pod, account *inventory.Object) Injection {
	deny := func(at inventory.Origin, format string, args ...any) Injection {
		return Injection{Injection: inventory.Injection{Denied: fmt.Sprintf(format, args...), DeniedAt: at}}
	}
	denyProxy := func(at inventory.Origin, format string, args ...any) Injection {
		in := deny(at, format, args...)
		in.DeniedForProxy = true
		return in
	}
	if account == nil {
		return deny(pod.Account.Origin, "serviceaccounts %q not found", pod.AccountName().Text)
	}
	in := Injection{Injection: inventory.Injection{Containers: map[string]inventory.Additions{}}}
	// Only the key counts, so "false" injects the sidecar too.
	if ask := pod.Annotations.Value(InjectProxy); ask.Set == sym.Yes {
		if pod.HostNetwork.Bool(sym.No) == sym.Yes && w.Version >= version.Of(1, 2, 0) {
			return denyProxy(ask.Origin, "hostNetwork is set to true, cannot inject proxy sidecar")
		}
		port := pod.Annotations.Value(proxyPort).Or("8000")
		n, err := strconv.ParseInt(port.Text, 10, 32)
		if err != nil && t.Known(port.Text) {
			return denyProxy(port.Origin, "failed to parse proxy sidecar port: %v", err)
		}
		in.Proxy = &Proxy{Port: n, Native: w.Version >= version.Of(1, 5, 0) && w.Kubernetes >= version.Of(1, 32, 0)}
	}
	expiry := pod.Annotations.Value(Expiry).Else(account.Annotations().Value(Expiry)).Or("3600")
	seconds, err := strconv.ParseInt(expiry.Text, 10, 64)
	switch {
	case !t.Known(expiry.Text):
	case err != nil:
		return deny(expiry.Origin, "%v", err)
	case seconds < 3600 || seconds > 86400:
		return deny(expiry.Origin, "token expiration %d not valid. Expected value to be between 3600 and 86400", seconds)
	}

	mount, file := w.layout()
	volume := inventory.Volume{
		Name:   w.volumeName(pod),
		Tokens: []inventory.TokenProjection{{Path: file, Audience: inventory.Text(w.Audience, nil), Seconds: seconds}},
	}
	projected := slices.ContainsFunc(pod.Volumes, func(v inventory.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(p inventory.TokenProjection) bool { return p.Path == tokenName })
	})
	if w.Version >= MovedPath || !projected {
		in.Volume = &volume
	}
	add := func(c *inventory.Container) inventory.Additions {
		a := inventory.Additions{Env: slices.DeleteFunc(w.variables(account), func(v inventory.EnvVar) bool { return c.Sets(v.Name) })}
		if w.Version >= MovedPath || !c.HasMount(volume.Name) {
			a.Mount = &inventory.Mount{Name: volume.Name, Path: mount}
		}
		return a
	}
	for _, c := range pod.Containers {
		if !slices.Contains(Skipped(pod), c.Name) {
			in.Containers[c.Name] = add(&c)
		}
	}
	if in.Proxy != nil {
		in.Proxy.Additions = add(&inventory.Container{})
	}
	return in
}

// Skipped lists the containers that a pod opts out. A comma is not a separator.
func Skipped(pod *inventory.Pod) []string {
	var names []string
	for name := range strings.SplitSeq(pod.Annotations.String(SkipContainers), ";") {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (w Webhook) volumeName(pod *inventory.Pod) string {
	if w.Version < MovedPath {
		return tokenName
	}
	name := pod.Name
	if name == "" {
		name = pod.GenerateName + " (prefix)"
	}
	sum := sha256.Sum256([]byte(name))
	return "azure-workload-identity-reserved-" + hex.EncodeToString(sum[:15])
}

func (w Webhook) variables(account *inventory.Object) []inventory.EnvVar {
	// An empty annotation beats the webhook's own tenant.
	tenant := account.Annotations().Value(inventory.AzureTenantID)
	if tenant.Set == sym.No {
		tenant = inventory.Text(w.TenantID, nil)
	}
	return slices.DeleteFunc([]inventory.EnvVar{
		{Name: EnvClientID, Value: account.Annotations().Value(inventory.AzureClientID)},
		{Name: EnvTenantID, Value: tenant},
		{Name: EnvTokenFile, Value: inventory.Text(w.TokenFile(), nil)},
		{Name: EnvAuthority, Value: inventory.Text(CloudOf(w.Cloud).Authority, nil)},
	}, func(v inventory.EnvVar) bool { return v.Value.Text == "" && w.Version >= LastFixedPath })
}
