package snapshot

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// chosen returns the things that a snapshot holds.
func (w *writer) chosen() *inventory.Inventory {
	inv := &inventory.Inventory{}
	inv.Add(w.Inventory)
	inv.Objects = slices.DeleteFunc(inv.Objects, func(o *inventory.Object) bool { return !w.bearsOnIdentity(o) })
	used := map[*inventory.Release]bool{}
	for _, o := range objectsIn(inv) {
		if o.Release != nil && !used[o.Release] && !slices.Contains(inv.Releases, o.Release) {
			inv.Releases = append(inv.Releases, o.Release)
		}
		used[o.Release] = true
	}
	inv.Releases = slices.DeleteFunc(inv.Releases, func(r *inventory.Release) bool { return r.Rendered && !used[r] })
	inv.Disabled = slices.DeleteFunc(inv.Disabled, func(d *inventory.Disabled) bool { return len(d.Switches) == 0 })
	// Of a live cluster that is in no known cloud, no rule can say anything without the cluster itself.
	inv.Clusters = slices.DeleteFunc(inv.Clusters, func(c *inventory.Cluster) bool { return c.Cloud == "" })
	if w.Live != nil {
		w.addLive(inv)
	}
	inv.Gaps = w.gaps(inv)
	return inv
}

// objectsIn also lists the accounts that controllers make.
func objectsIn(inv *inventory.Inventory) []*inventory.Object {
	objects := slices.Clone(inv.Objects)
	for _, r := range inv.Requests {
		if r.Implied != nil {
			objects = append(objects, r.Implied)
		}
	}
	return objects
}

func (w *writer) bearsOnIdentity(o *inventory.Object) bool {
	switch {
	case o.Pod != nil:
		// A webhook or an agent has an account of its own too.
		return w.SignsIn[o] || o.Pod.AccountName().Text != "default" || o.Pod.Runs(w.Controllers...) != nil
	case o.Is("", "ConfigMap"):
		return slices.ContainsFunc(o.Root.Each("data"), func(n *inventory.Node) bool { return isSignInVariable(n.Key) })
	}
	return o.Is("", "ServiceAccount") || o.Is("", "Namespace") || o.Group == azure.PodIdentityGroup
}

// addLive turns what only a running cluster shows into switches and add-ons. A live check reads only
// what its paths name, so a gap says that there may be more.
func (w *writer) addLive(inv *inventory.Inventory) {
	own := *w.Live.Cluster
	if w.Live.Webhooks != nil && own.Cloud == inventory.Azure && own.Webhook.On != sym.Yes {
		own.Webhook.On = sym.Of(w.Live.Webhooks[inventory.Azure] != nil)
	}
	if i := slices.Index(inv.Clusters, w.Live.Cluster); i >= 0 {
		inv.Clusters[i] = &own
	}
	isAgent := func(a *inventory.Addon) bool { return a.Name.Text == aws.Agent }
	if w.Live.Agent == sym.Yes && !slices.ContainsFunc(inv.Addons, isAgent) {
		meta := own.Meta
		meta.Address = "the running " + aws.Agent
		inv.Addons = append(inv.Addons, &inventory.Addon{Meta: meta, Cluster: own.Name, Name: inventory.Text(aws.Agent, nil), Version: version.Any})
	}
	more := &inventory.Gap{
		What: "the rest of the cloud", Reason: "a live check reads only what its paths name", Origin: own.Origin, Unit: own.Unit,
		Hides: inventory.HidesCluster | inventory.HidesGrants,
	}
	if w.Live.NoCloud || slices.ContainsFunc(inv.Gaps, func(g *inventory.Gap) bool { return g.Needs != "" && g.Cloud != "" && g.Hides != inventory.HidesGrants }) {
		more.Hides |= inventory.HidesTrusts
	}
	handles := handlesIn(inv)
	more.Inputs = func() []string { return handles }
	inv.Gaps = append(inv.Gaps, more)
}

// handlesIn lists the names and ids by which a gap may refer to something.
func handlesIn(inv *inventory.Inventory) (all []string) {
	for _, c := range inv.Clusters {
		all = append(all, c.Name.Text, c.ID, c.Issuer.Text)
	}
	for _, i := range inv.Identities {
		all = append(all, i.Name.Text, i.ID.Text, i.ResourceID, i.ObjectID)
	}
	for _, p := range inv.Principals {
		all = append(all, p.ObjectID)
	}
	for _, r := range inv.Resources {
		all = append(all, r.Name.Text, r.ID)
	}
	return slices.DeleteFunc(all, func(handle string) bool { return handle == "" })
}

// gaps returns those that hide something. The inputs of a module may be secret, so only the names and ids among them stay.
func (w *writer) gaps(inv *inventory.Inventory) (kept []*inventory.Gap) {
	handles := handlesIn(inv)
	for _, g := range inv.Gaps {
		stored := *g
		stored.Hides &= inventory.HidesCloud | inventory.HidesObjects | inventory.HidesEdits
		if stored.Hides == 0 {
			continue
		}
		kept = append(kept, &stored)
		if g.Inputs == nil {
			continue
		}
		all := strings.Join(g.Inputs(), "\"")
		inputs := append(w.cloudNames(all), slices.DeleteFunc(slices.Clone(handles), func(handle string) bool { return !strings.Contains(all, handle) })...)
		seen := map[string]bool{}
		inputs = slices.DeleteFunc(inputs, func(input string) bool {
			again := seen[input]
			seen[input] = true
			return again
		})
		slices.SortStableFunc(inputs, func(a, b string) int { return strings.Compare(w.Symbols.Show(a), w.Symbols.Show(b)) })
		stored.Inputs = func() []string { return inputs }
	}
	return kept
}

// cloudNames lists the quoted parts of a text that can only be the name of something in a cloud.
func (w *writer) cloudNames(text string) []string {
	return slices.DeleteFunc(strings.Split(text, `"`), func(part string) bool {
		const shortest = 8 // a shorter part that is safe is a switch or a separator
		return len(part) < shortest || w.Symbols.Opaque(part) || !redact.Field(w.Symbols, "", "", part)
	})
}
