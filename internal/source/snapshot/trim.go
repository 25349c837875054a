package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
)

// Fields in which the user may have written anything. Only what is known to be safe stays, and the rest becomes unknown.

// trimmed returns a struct of the inventory as it may be stored.
func (w *writer) trimmed(thing any) any {
	switch v := thing.(type) {
	case inventory.Meta:
		v.Gates = slices.Sorted(slices.Values(v.Gates))
		return v
	case inventory.Disabled:
		v.Refers = slices.Sorted(slices.Values(v.Refers))
		return v
	case inventory.Identity:
		if v.Cloud == inventory.Azure {
			v.ID = w.safe("clientId", v.ID)
		}
		return v
	case inventory.Association:
		v.Role = w.safe("roleArn", v.Role)
		v.Target = w.safe("roleArn", v.Target)
		return v
	case inventory.Addon:
		v.Role = w.safe("roleArn", v.Role)
		v.Settings = w.settings(v.Settings)
		return v
	case inventory.NodePool:
		v.Labels = w.safeTree("", "labels", v.Labels)
		return v
	case inventory.FargateProfile:
		v.Labels = w.safeTree("", "labels", v.Labels)
		return v
	case inventory.Condition:
		// The value for a key such as sts:ExternalId or aws:Referer is a shared secret.
		key := v.Key.Text[strings.LastIndex(v.Key.Text, ":")+1:]
		v.Values = slices.Clone(v.Values)
		for i, value := range v.Values {
			v.Values[i] = w.safe(key, value)
		}
		return v
	case inventory.Grant:
		return w.grant(v)
	case inventory.Release:
		v.Values = w.settings(v.Values)
		if v.Rendered {
			v.Values = unknownNode("") // what they do is in its objects
		}
		return v
	case inventory.Request:
		v.Identity = w.safe("clientId", v.Identity)
		v.Tenant = w.safe("tenantId", v.Tenant)
		return v
	case inventory.Need:
		v.Resource = w.safe("resource", v.Resource)
		v.As = w.safe("roleArn", v.As)
		return v
	case inventory.Object:
		return w.object(v)
	}
	return thing
}

func (w *writer) safe(key string, v inventory.Value) inventory.Value {
	if !redact.Field(w.Symbols, "", key, v.Text) {
		v.Text = w.hidden(v.Text)
	}
	return v
}

func (w *writer) grant(g inventory.Grant) inventory.Grant {
	switch text := g.Principal.Text; {
	case g.Cloud == inventory.Azure:
		g.Principal = w.safe("principalId", g.Principal)
	case g.OnResource && !w.Symbols.Opaque(text):
		g.Principal.Text = strings.Join(w.cloudNames(text), " ")
	}
	return g
}

func unknownNode(key string) *inventory.Node {
	return &inventory.Node{Kind: inventory.Unknown, Key: key, Text: sym.Anything}
}

// filter copies a map or list. keep returns what to hold in place of each item, or nil.
func (w *writer) filter(n *inventory.Node, keep func(*inventory.Node) *inventory.Node) *inventory.Node {
	switch {
	case n == nil || n.Kind == inventory.Absent || n.Kind == inventory.Null:
		return nil
	case n.Kind != inventory.Map && n.Kind != inventory.List:
		return unknownNode(n.Key)
	}
	out := &inventory.Node{Kind: n.Kind, Key: n.Key}
	if n.Open != "" {
		out.Open = sym.Anything
	}
	for _, item := range n.Items {
		kept := keep(item)
		switch {
		case kept == nil:
		case n.Kind == inventory.Map && (item.Key == rest || !redact.Key(w.Symbols, item.Key)):
			out.Open = sym.Anything
		default:
			out.Items = append(out.Items, kept)
		}
	}
	return out
}

// only is filter for a collection that is left out when nothing of it stays.
func (w *writer) only(n *inventory.Node, keep func(*inventory.Node) *inventory.Node) *inventory.Node {
	if out := w.filter(n, keep); out != nil && (len(out.Items) > 0 || out.Rest() != "") {
		return out
	}
	return nil
}

// safeTree copies all of a node, which stands under a key of a parent. The items of a list have the list's key.
func (w *writer) safeTree(parent, key string, n *inventory.Node) *inventory.Node {
	switch {
	case n == nil || n.Kind == inventory.Absent:
		return nil
	case n.Kind == inventory.List:
		return w.filter(n, func(item *inventory.Node) *inventory.Node { return w.safeTree(parent, key, item) })
	case n.Kind == inventory.Map:
		return w.filter(n, func(item *inventory.Node) *inventory.Node { return w.safeTree(key, item.Key, item) })
	}
	out := w.scalar(n, redact.Field(w.Symbols, parent, key, n.Text))
	if inventory.IsIdentityKey(key) || key == inventory.AzureUse {
		out.Origin = n.Origin
	}
	return out
}

func (w *writer) scalar(n *inventory.Node, isSafe bool) *inventory.Node {
	out := &inventory.Node{Kind: n.Kind, Key: n.Key, Text: n.Text}
	if !isSafe {
		out.Text = w.hidden(n.Text)
		if n.Kind != inventory.Unknown {
			out.Kind = inventory.String
		}
	}
	return out
}

// fields copies the fields of a map that have these keys.
func (w *writer) fields(n *inventory.Node, keys ...string) *inventory.Node {
	return w.only(n, func(item *inventory.Node) *inventory.Node {
		if !slices.Contains(keys, item.Key) {
			return nil
		}
		return w.safeTree(n.Key, item.Key, item)
	})
}

// identitySetting matches the keys of a chart's or an add-on's values that may bear on identity.
var identitySetting = lazy.Compile(`(?i)(service_?account(_?name|\.(name|create|enabled))?|tenant_?id|client_?id|role[_-]?arn|client-id|tenant-id|` +
	`gcp-service-account|identity/use|identity\.enabled|^image\.release)$`)

// settings copies the values that bear on identity. A map that loses any is left open, so that none is taken for unset.
func (w *writer) settings(n *inventory.Node) *inventory.Node { return w.settingsBelow("", n) }

func (w *writer) settingsBelow(path string, n *inventory.Node) *inventory.Node {
	out := w.filter(n, func(item *inventory.Node) *inventory.Node {
		below := strings.TrimPrefix(path+"."+item.Key, ".")
		if item.Kind == inventory.Map {
			if kept := w.settingsBelow(below, item); len(kept.Items) > 0 {
				return kept
			}
		} else if item.Kind != inventory.List && identitySetting.MatchString(below) {
			return w.safeTree(n.Key, item.Key, item)
		}
		return nil
	})
	if out != nil && len(out.Items) < len(n.Items) {
		out.Open = sym.Anything
	}
	return out
}

var (
	// identityKey matches the labels and annotations that the webhooks and the metadata servers read.
	identityKey = lazy.Compile(`^(azure\.workload\.identity|eks\.amazonaws\.com|iam\.gke\.io|aadpodidentity\.k8s\.io)/|^aadpodidbinding$|/default-container$`)
	// signInVariable matches those of a cloud's variables that bear on how it signs in.
	signInVariable = lazy.Compile(`CLIENT|TENANT|TOKEN|ROLE|CREDENTIAL|ACCESS_KEY|AUTHORITY|PROFILE|_USE_|OIDC|USERNAME|PASSWORD|METADATA`)
)

func isSignInVariable(name string) bool {
	return redact.IsCloudVariable(name) && signInVariable.MatchString(name)
}

func (w *writer) identityKeys(key string, n *inventory.Node) *inventory.Node {
	return w.only(n.Under(key), func(item *inventory.Node) *inventory.Node {
		if !identityKey.MatchString(item.Key) && w.Symbols.Known(item.Key) {
			return nil
		}
		return w.safeTree(key, item.Key, item)
	})
}

// mapOf is nil when it would be empty.
func mapOf(key string, items ...*inventory.Node) *inventory.Node {
	if out := inventory.NewMap(key, nil, items...); len(out.Items) > 0 {
		return out
	}
	return nil
}

func (w *writer) object(o inventory.Object) inventory.Object {
	metadata := mapOf("metadata", w.identityKeys("annotations", o.Annotations()), w.identityKeys("labels", o.Labels()))
	var data *inventory.Node
	if o.Kind == "ConfigMap" {
		data = w.filter(o.Root.Get("data"), func(item *inventory.Node) *inventory.Node {
			if !isSignInVariable(item.Key) {
				return nil
			}
			return w.variable(item.Key, item)
		})
		if len(data.Items) < len(o.Root.Each("data")) {
			data.Open = sym.Anything
		}
	}
	var spec *inventory.Node
	if o.Group == azure.PodIdentityGroup {
		spec = w.fields(o.Spec(), "type", "clientID", "ClientID", "resourceID", "ResourceID", "selector", "Selector", "azureIdentity", "AzureIdentity")
	}
	o.Root = mapOf("", metadata, data, spec)
	if w.Unsure[o.Pod] {
		o.ClientDoubt = cmp.Or(o.ClientDoubt, inventory.Guess("its program was not known to use the token, and a snapshot holds only some of its settings"))
	}
	return o
}

func (w *writer) variable(name string, n *inventory.Node) *inventory.Node {
	out := w.scalar(n, redact.Variable(w.Symbols, name, n.Text))
	out.Origin = n.Origin
	return out
}
