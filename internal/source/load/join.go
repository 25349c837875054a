package load

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// joinLookups ties each cluster and identity that one root looks up by name to
// the one that another root declares, when exactly one has that name.
func joinLookups(inv *inventory.Inventory) {
	t := inv.Symbols
	declared := slices.DeleteFunc(slices.Clone(inv.Clusters), func(c *inventory.Cluster) bool { return !c.Declared })
	shareIssuers(t, declared)
	inv.Clusters = slices.DeleteFunc(inv.Clusters, func(lookup *inventory.Cluster) bool {
		if lookup.Declared {
			return false
		}
		twin := only(lookup.Unit, declared, (*inventory.Cluster).About, func(c *inventory.Cluster) bool {
			return c.Cloud == lookup.Cloud && t.Matcher().Match(c.Name.Text, lookup.Name.Text) == sym.Yes &&
				(c.ID == "" || lookup.ID == "" || t.Matcher().MatchFold(c.ID, lookup.ID) != sym.No)
		})
		if twin == nil || !t.Unify(lookup.Issuer.Text, twin.Issuer.Text) {
			return false
		}
		twin.Endpoints = append(twin.Endpoints, lookup.Endpoints...)
		return true
	})
	identities := slices.DeleteFunc(slices.Clone(inv.Identities), func(i *inventory.Identity) bool { return !i.Declared })
	inv.Identities = slices.DeleteFunc(inv.Identities, func(lookup *inventory.Identity) bool {
		if lookup.Declared {
			return false
		}
		twin := only(lookup.Unit, identities, func(i *inventory.Identity) *inventory.Meta { return &i.Meta }, func(i *inventory.Identity) bool {
			return i.Cloud == lookup.Cloud && t.Matcher().MatchFold(i.ResourceID, lookup.ResourceID) == sym.Yes
		})
		return twin != nil && t.Unify(lookup.ID.Text, twin.ID.Text) && t.Unify(lookup.ObjectID, twin.ObjectID)
	})
}

// shareIssuers gives one issuer to an EKS cluster that both Terraform and another tool, such as eksctl, describe.
// Each description stays, since each has settings of its own to judge.
func shareIssuers(t *sym.Table, declared []*inventory.Cluster) {
	inTerraform := func(c *inventory.Cluster) bool {
		return slices.Contains([]string{".tf", ".tofu", ".hcl"}, path.Ext(inventory.Locate(c.Origin).At.File))
	}
	// An issuer's host names the region.
	host := func(c *inventory.Cluster) string {
		before, _, _ := strings.Cut(c.Issuer.Text, "/id/")
		return before
	}
	var ofTerraform, ofOthers []*inventory.Cluster
	for _, c := range declared {
		switch {
		case c.Cloud != inventory.AWS || c.Source != "":
		case inTerraform(c):
			ofTerraform = append(ofTerraform, c)
		default:
			ofOthers = append(ofOthers, c)
		}
	}
	for _, c := range ofOthers {
		twin := only(c.Unit, ofTerraform, (*inventory.Cluster).About, func(other *inventory.Cluster) bool {
			return other.Name.Text == c.Name.Text && !c.Unit.Apart(other.Unit) &&
				t.Matcher().Match(host(c), host(other)) != sym.No && t.Matcher().Match(c.Account, other.Account) != sym.No
		})
		if twin != nil {
			t.Identify(c.Issuer.Text, twin.Issuer.Text)
		}
	}
}

// only returns the one item that fits, or of several the one that is in a unit or nearest to it.
func only[T any](unit *inventory.Unit, items []*T, meta func(*T) *inventory.Meta, fits func(*T) bool) *T {
	found := slices.DeleteFunc(slices.Clone(items), func(item *T) bool { return !fits(item) })
	isElsewhere := func(item *T) bool { return meta(item).Unit != unit }
	if own := slices.DeleteFunc(slices.Clone(found), isElsewhere); len(own) == 1 {
		return own[0]
	}
	if len(found) > 1 && (unit.InEnvironment() != "" || unit.Stages() != 0) {
		found = inventory.Nearest(unit, found, meta)
	}
	if len(found) == 1 {
		return found[0]
	}
	return nil
}
