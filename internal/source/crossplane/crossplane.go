// Package crossplane reads plain managed resources as the cloud resources that they stand for. Compositions are not run.
// Sources: package/crds and config/externalname.go in crossplane-contrib's provider-upjet-aws, -azure and -gcp, and package/crds in its provider-aws.
package crossplane

import (
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/operator"
)

// Format is the managed resources that bear on identity.
var Format = &source.Format{Declares: declares}

type resource struct{ *operator.Resource }

type kind struct {
	// hides is what an object may hold when it is not understood.
	hides inventory.Hides
	read  func(resource)
	// lookup is set when an object that only observes still says something.
	lookup bool
}

// kinds are by GROUP/KIND, with the group as Crossplane 1 has it.
var kinds = func() map[string]kind {
	all := map[string]kind{}
	for _, table := range []map[string]kind{awsKinds, communityKinds, azureKinds, googleKinds} {
		maps.Copy(all, table)
	}
	return all
}()

func declares(env *source.Env, o *inventory.Object) *inventory.Inventory {
	if !strings.HasSuffix(o.Group, ".upbound.io") && !strings.HasSuffix(o.Group, ".crossplane.io") {
		return nil
	}
	group := strings.Replace(o.Group, ".m.", ".", 1)
	if signsIn(group, o.Kind) {
		return &inventory.Inventory{}
	}
	k, mapped := kinds[group+"/"+o.Kind]
	if !mapped {
		if !strings.HasSuffix(group, ".gcp.upbound.io") || !strings.HasSuffix(o.Kind, "IAMMember") {
			return nil
		}
		k = otherMember
	}
	r := open(env, o)
	if r.observes() && !k.lookup {
		return r.LooksUp(k.hides)
	}
	if mapped {
		r.Check(group+"/"+o.Kind, k.hides)
	}
	if o.Annotations().Value("crossplane.io/paused").Bool(sym.No) != sym.No {
		r.Doubt("is paused, so its settings may not have been applied", k.hides)
	}
	k.read(r)
	return r.Out
}

// signsIn reports whether a kind says how a provider signs in. The check follows those itself, and lists any that it cannot.
func signsIn(group, kind string) bool {
	if group == "pkg.crossplane.io" {
		return slices.Contains([]string{"Provider", "Function", "DeploymentRuntimeConfig", "ControllerConfig"}, kind)
	}
	return (kind == "ProviderConfig" || kind == "ClusterProviderConfig") &&
		slices.Contains([]string{"aws.upbound.io", "aws.crossplane.io", "azure.upbound.io", "gcp.upbound.io"}, group)
}

func open(env *source.Env, o *inventory.Object) resource {
	// What initProvider holds is set once, when the resource is made.
	fields := o.Spec().Get("initProvider").Merge(o.Spec().Get("forProvider"))
	return resource{operator.New(env, "Crossplane", o, fields)}
}

// namespace is "" for the cluster-scoped kinds. Crossplane 2 has namespaced ones, in groups with .m. in them.
func (r resource) namespace() string {
	if strings.Contains(r.Object.Group, ".m.") {
		return r.Object.Namespace.Text
	}
	return ""
}

// observes reports whether the provider neither makes nor changes the resource.
func (r resource) observes() bool {
	spec := r.Object.Spec()
	writes := func(v inventory.Value) bool { return v.Text == "*" || v.Text == "Create" || v.Text == "Update" }
	return spec.String("managementPolicy") == "ObserveOnly" ||
		spec.Get("managementPolicies").Present() != sym.No && !slices.ContainsFunc(spec.Values("managementPolicies"), writes)
}

// name is the one in the cloud, for the kinds that take it from the external name.
func (r resource) name() inventory.Value {
	if r.Object.Root.String("metadata", "name") == "" {
		return r.Object.Annotations().Value("crossplane.io/external-name").Or(r.Object.Name.Text + sym.Anything)
	}
	return r.Object.Annotations().Value("crossplane.io/external-name").Else(r.Object.Name)
}

// group is that of another service of the same provider, or with "" the provider's own.
func (r resource) group(service string) string {
	_, provider, _ := strings.Cut(r.Object.Group, ".")
	return strings.TrimPrefix(service+"."+provider, ".")
}

// config returns the name of the resource's ProviderConfig, and its spec if it is in view.
func (r resource) config() (name string, spec *inventory.Node) {
	ref := r.Object.Spec().Get("providerConfigRef")
	name = ref.Value("name").Or("default").Text
	target := operator.Target{Group: r.group(""), Kind: "ProviderConfig", Namespace: r.namespace()}
	if r.namespace() != "" {
		target.Kind = ref.Value("kind").Or("ClusterProviderConfig").Text
	}
	if o := r.Named(target, name); o != nil {
		spec = o.Spec()
	}
	if target.Kind == "ProviderConfig" {
		name = target.Namespace + "/" + name
	}
	return name, spec
}

// resolve reads a field that may be given outright, by a reference or by a selector. They count in that order, unless
// the policy of the last that is set is to resolve always. Source: pkg/reference in crossplane/crossplane-runtime.
func (r resource) resolve(field, service, kind string, value func(resource) inventory.Value) inventory.Value {
	given := r.Fields.Value(field)
	ref := r.Fields.Get(field + "Ref")
	selector := r.Fields.Get(field + "Selector")
	always := func(n *inventory.Node) bool { return n.String("policy", "resolve") == "Always" }
	last := selector
	if selector.Present() == sym.No {
		last = ref
	}
	if last.Present() == sym.No || given.Text != "" && !always(last) {
		return given
	}
	target := operator.Target{Group: r.group(service), Kind: kind}
	var found *inventory.Object
	what, at := kind+" "+ref.String("name"), ref.Get("name").Origin
	if ref.Present() != sym.No && !always(selector) {
		target.Namespace = ref.Value("namespace").Or(r.namespace()).Text
		found = r.Named(target, ref.String("name"))
	} else {
		what = kind + " that the " + field + "Selector of " + r.Object.Name.Text + " matches"
		at = selector.Origin
		target.Namespace = selector.Value("namespace").Or(r.namespace()).Text
		// Which objects share a controller shows only in a cluster.
		if selector.Value("matchControllerRef").Bool(sym.No) == sym.No {
			found = r.Selected(target, selector.Get("matchLabels"))
		}
	}
	if found == nil {
		return r.Unresolved(what, at)
	}
	return inventory.Text(value(open(r.Env, found)).Text, at)
}
