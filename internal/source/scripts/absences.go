package scripts

import (
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// People also run commands by hand, so what scripts leave out is never an error. The gaps that say so are not listed.

const byHand = "a command that is run by hand"

// settle finishes what needs all objects and clusters to be in view.
func (b *builder) settle(inv *inventory.Inventory) {
	// A cluster that scripts only make says nothing of identity, and must not be taken for the only one in view.
	inv.Clusters = slices.DeleteFunc(inv.Clusters, func(c *inventory.Cluster) bool {
		return slices.Contains(b.Clusters, c) && !b.used[c] && !b.placed[c.Name.Text]
	})
	b.confineDefaults(inv)
	b.settlePlacements(inv)
	b.settleNamespaces(inv)
	b.markChanges(inv)
	b.findUnfilled(inv)
	b.assumeInputs(inv)
	for _, c := range b.Clusters {
		inv.Gaps = append(inv.Gaps, quiet(c.Origin, inventory.HidesCluster, c.Name.Text))
	}
	for _, i := range inv.Identities {
		isOwn := slices.Contains(b.Identities, i)
		if isOwn {
			inv.Gaps = append(inv.Gaps, quiet(i.Origin, inventory.HidesGrants, i.ID.Text))
		}
		if (isOwn || len(b.subjects(&b.Inventory, i)) > 0) && i.Cloud != inventory.AWS && b.onlyLacksTrust(inv, i) {
			inv.Gaps = append(inv.Gaps, quiet(i.Origin, inventory.HidesTrusts, i.ID.Text))
		}
	}
	for _, s := range inv.Settings {
		s.ReadBy = append(s.ReadBy, b.readers[s.At.File]...)
	}
}

func quiet(at inventory.Origin, hides inventory.Hides, handle string) *inventory.Gap {
	return &inventory.Gap{What: byHand, Reason: "scripts need not hold every step", Origin: at, Hides: hides, Quiet: true, Inputs: func() []string { return []string{handle} }}
}

// mayTrust is for a trust whose owner has an unknown name, and so may be any in view. It does not excuse the owner's own faults.
func (r *run) mayTrust(c *command) {
	r.emit(c, "trust "+c.at.String(), "", func(b *builder, _ string) {
		b.Gaps = append(b.Gaps, &inventory.Gap{
			What: c.at.File, Reason: "it makes a trust whose owner is not known", Origin: c.at, Hides: inventory.HidesTrusts, Quiet: true,
			Inputs: func() (handles []string) {
				for _, i := range b.Declared.Identities {
					handles = append(handles, i.ID.Text)
				}
				return handles
			},
		})
	})
}

// confineDefaults keeps a script's annotation of an account named default from unrelated pods, since every namespace has one.
// It is for what lies below the script's folder, and for what scripts send to the same cluster.
func (b *builder) confineDefaults(inv *inventory.Inventory) {
	for _, patch := range inv.Objects {
		if !patch.Patch || !patch.Unit.Scripted || patch.Name.Text != "default" {
			continue
		}
		units := map[*inventory.Unit]bool{patch.Unit: true}
		for _, o := range inv.Objects {
			isBelow := files.Within(b.FS.Abs(o.Unit.Top().Dir), b.FS.Abs(patch.Unit.Dir))
			if isBelow || o.Cluster != "" && o.Cluster == patch.Cluster {
				units[o.Unit] = true
			}
		}
		patch.Only = slices.AppendSeq(slices.Collect(maps.Keys(units)), maps.Values(b.units))
	}
}

// settlePlacements forgets the name of a cluster when that may or may not be one in view.
func (b *builder) settlePlacements(inv *inventory.Inventory) {
	open := map[string]bool{}
	for name := range b.placed {
		is := sym.No
		for _, c := range inv.Clusters {
			is = is.Or(b.Symbols.Matcher().Match(name, c.Name.Text))
		}
		open[name] = is == sym.Maybe || is == sym.No && !b.Symbols.Known(name)
	}
	for _, o := range inv.Objects {
		if open[o.Cluster] {
			o.Cluster = ""
		}
	}
	for _, release := range inv.Releases {
		if open[release.Cluster] {
			release.Cluster = ""
		}
	}
}

// settleNamespaces puts an annotation whose namespace is not known on the only account in view that has its name.
// kubectl annotate fails unless the account is there.
func (b *builder) settleNamespaces(inv *inventory.Inventory) {
	for _, a := range b.accounts {
		if a.made || !b.Symbols.Opaque(a.namespace.Text) {
			continue
		}
		var patches []*inventory.Object
		var namespaces []inventory.Value
		for _, o := range inv.Objects {
			switch {
			case o.Kind != "ServiceAccount" || o.Name.Text != a.name.Text:
			case o.Patch && o.Namespace.Text == a.namespace.Text:
				patches = append(patches, o)
			case !slices.ContainsFunc(namespaces, func(other inventory.Value) bool { return sameText(other, o.Namespace) }):
				namespaces = append(namespaces, o.Namespace)
			}
		}
		for _, o := range patches {
			if len(namespaces) == 1 && b.Symbols.Known(namespaces[0].Text) {
				o.Namespace = namespaces[0]
				o.Unit.Assume(a.at.File + " annotates ServiceAccount " + o.Ref() + ", the only one of that name in view")
			}
		}
	}
}

// subjects lists the accounts that an Azure or Google identity trusts.
func (b *builder) subjects(inv *inventory.Inventory, i *inventory.Identity) (subjects []string) {
	for _, c := range inv.Credentials {
		if c.Parent.Text == i.ResourceID {
			subjects = append(subjects, c.Subject.Text)
		}
	}
	for _, g := range inv.Grants {
		_, member, isAccount := strings.Cut(g.Principal.Text, ".svc.id.goog[")
		if namespace, name, _ := strings.Cut(strings.TrimSuffix(member, "]"), "/"); isAccount && b.Symbols.Matcher().Match(g.Scope.Text, i.ResourceID) == sym.Yes {
			subjects = append(subjects, inventory.Subject(namespace, name))
		}
	}
	return subjects
}

// onlyLacksTrust tells a missing command from a wrong one: each trust of the identity is for an account in view, and one for another is not there.
func (b *builder) onlyLacksTrust(inv *inventory.Inventory, i *inventory.Identity) bool {
	subjects := b.subjects(inv, i)
	met := map[string]bool{}
	lacks := len(subjects) == 0
	for _, o := range inv.Objects {
		if o.Kind != "ServiceAccount" {
			continue
		}
		isTrusted := false
		for _, subject := range subjects {
			if b.Symbols.Equal(subject, inventory.Subject(o.Namespace.Text, o.Name.Text)) != sym.No {
				met[subject] = true
				isTrusted = true
			}
		}
		id := o.Annotations().String(inventory.IdentityKeys[i.Cloud])
		lacks = lacks || !isTrusted && id != "" && b.Symbols.Matcher().Match(id, i.ID.Text) == sym.Yes
	}
	return lacks && !slices.ContainsFunc(subjects, func(subject string) bool { return !met[subject] })
}

// assumeInputs says, of each account, which of its names rest on a variable that no script sets and that several read.
func (b *builder) assumeInputs(inv *inventory.Inventory) {
	for _, o := range inv.Objects {
		if o.Kind != "ServiceAccount" {
			continue
		}
		names := o.Namespace.Text + " " + o.Name.Text + " " + o.Cluster
		for _, cloud := range inventory.Clouds {
			id := o.Annotations().String(inventory.IdentityKeys[cloud])
			names += " " + id
			for _, i := range b.Identities {
				if i.ID.Text == id {
					names += " " + i.Name.Text + " " + i.ResourceID
				}
			}
		}
		b.Symbols.Replace(names, func(token string, s *sym.Symbol) string {
			if scripts := b.users[token]; len(scripts) > 1 {
				o.Unit.Assume(s.Label + ", which no script sets, has the same value in " + hint.SomeOf(scripts))
			} else if len(scripts) == 1 {
				o.Unit.Assume(s.Label + ", which no script sets, is set when " + scripts[0] + " is run")
			}
			return ""
		})
	}
}
