package repair

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Edits to Kubernetes objects, whether a manifest, a resource or a chart makes them.

// InSource lays a tree over the object where it is written.
func InSource(o *inventory.Object, tree *inventory.Node) edit.Ways {
	if o.Modelled {
		return nil
	}
	return Each(edit.Edit{At: At(o.Root.Get("kind").Origin), Merge: tree})
}

// InValues sets items under one of some keys of a release's values.
func InValues(r *inventory.Release, keys []string, items ...*inventory.Node) (out edit.Ways) {
	if r == nil || r.ValuesAt == nil {
		return nil
	}
	for _, key := range keys {
		if file := At(r.ValuesFile); file.Known() && file.File != At(r.ValuesAt).File && file.Column == 1 {
			out = append(out, Each(edit.Edit{At: file, Merge: Under(key, items...)})...)
		}
		out = append(out, Each(edit.Edit{At: At(r.ValuesAt), Merge: Under(r.ValuesKey+"."+key, items...)})...)
	}
	return out
}

// valuesKeys lists the keys that a chart's templates read and that end in one of some words, or else the usual one.
func valuesKeys(o *inventory.Object, usual string, endings ...string) (keys []string) {
	if o.Release == nil {
		return nil
	}
	if strings.HasSuffix(strings.ToLower(o.Setting), endings[0]) {
		return []string{o.Setting}
	}
	if o.Modelled {
		return []string{usual}
	}
	for _, ending := range endings {
		for _, key := range o.Reads {
			if lower := strings.ToLower(key); strings.HasSuffix(lower, ending) && !strings.Contains(lower, "selector") && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func podSpecKeys(p *inventory.Pod) string { return strings.TrimSuffix(p.Path, "metadata") + "spec" }

// LabelPod labels a workload's pods, through its chart's values or where it is written.
func LabelPod(holder *inventory.Object, labels ...*inventory.Node) edit.Ways {
	if holder.Release != nil && strings.HasSuffix(holder.Setting, ".enabled") {
		return InValues(holder.Release, []string{strings.TrimSuffix(holder.Setting, ".enabled")}, Yes("enabled"))
	}
	return append(InValues(holder.Release, valuesKeys(holder, "podLabels", "labels"), labels...), InSource(holder, Under(holder.Pod.Path+".labels", labels...))...)
}

// Annotate annotates an account, through its chart's values or where it is written.
func Annotate(account *inventory.Object, annotations ...*inventory.Node) edit.Ways {
	return append(InValues(account.Release, valuesKeys(account, "serviceAccount.annotations", "annotations"), annotations...),
		InSource(account, Under("metadata.annotations", annotations...))...)
}

// RunAs makes a workload's pods use an account. It has no way for an object without pods, for which a controller signs in.
func RunAs(holder *inventory.Object, name *inventory.Node) (out edit.Ways) {
	if holder.Pod == nil {
		return nil
	}
	if keys := holder.Pod.AccountPath; keys != "" {
		return InSource(holder, Under(keys, name.Under("serviceAccountName")))
	}
	for _, key := range valuesKeys(holder, "serviceAccount.name", "serviceaccountname", "serviceaccount.name") {
		cut := strings.LastIndex(key, ".")
		out = append(out, InValues(holder.Release, []string{key[:max(cut, 0)]}, name.Under(key[cut+1:]))...)
	}
	if holder.Release != nil && holder.Release.Rendered {
		out = append(out, InValues(holder.Release, []string{"serviceAccount"}, name.Under("name"))...)
	}
	return append(out, InSource(holder, Under(podSpecKeys(holder.Pod), name.Under("serviceAccountName")))...)
}

// Unset removes an entry of a map where it is written, be that a manifest, values or a set block.
func Unset(n *inventory.Node) edit.Ways {
	remove := Object("", Remove(n.Key))
	return Each(
		edit.Edit{At: At(inventory.KeyOrigin(n.Origin)), Existing: true, Merge: remove},
		edit.Edit{At: At(n.Origin), Drop: true},
		// In a file that Terraform reads as text, only the value's place is exact.
		edit.Edit{At: At(n.Origin), Existing: true, Merge: remove},
	)
}
