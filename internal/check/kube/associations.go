package kube

import (
	"slices"
	"sync"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// An associationIndex finds associations, and says which of them are in use.
type associationIndex struct {
	byAccount *sym.Index[*inventory.Association]
	// met holds those that some path has, and running those whose accounts something runs as.
	met, running map[*inventory.Association]bool
	// idle lists those that nothing ran as when near misses were first looked for.
	idle []*inventory.Association
}

func indexAssociations(w *check.World) associationIndex {
	return associationIndex{
		byAccount: sym.NewIndex(w.Symbols, w.Associations, func(a *inventory.Association) string { return a.Account.Text }),
		met:       map[*inventory.Association]bool{},
		running:   map[*inventory.Association]bool{},
	}
}

// FindAssociation returns the association of the path's account on its cluster, or nil.
func (p *SignIn) FindAssociation() *inventory.Association {
	if p.Association != nil || !p.Platform.Associates {
		return p.Association
	}
	unit := p.Home().Unit.Top()
	hasCluster := func(u *inventory.Unit) bool {
		return slices.ContainsFunc(p.World.ClustersOf(u), func(c *inventory.Cluster) bool { return c.Declared })
	}
	isUnplaced := len(statedFor(p.World, p.Home().Unit)) == 0 && p.destinations()[0].Cluster == ""
	isElsewhere := sync.OnceValue(func() bool { return !p.OnLive() && p.runsOnOtherCloud() })
	isOwn := func(a *inventory.Association) bool {
		// An account in a root with a cluster of its own has nothing to do with another root's.
		if a.Addon != nil || a.Unit != unit && hasCluster(unit) && hasCluster(a.Unit) {
			return false
		}
		if p.M.Fork().Match(a.Account.Text, p.Account.Text) != sym.Yes || p.M.Fork().Match(a.Namespace.Text, p.Namespace.Text) != sym.Yes {
			return false
		}
		if p.Cluster != nil && p.World.On(p.Cluster, a.Cluster.Text, a.Unit) == sym.No || isUnplaced && p.isAnothersPlace(a.Unit) {
			return false
		}
		return a.Unit == unit || !isElsewhere()
	}
	likely := tracerOf(p.World).byAccount.Likely(p.Account.Text)
	return check.First(inventory.NearestThat(p.nearFrom(), likely, func(a *inventory.Association) *inventory.Meta { return &a.Meta }, isOwn))
}

func (p *SignIn) spareAssociation() *NearMiss {
	if !p.Platform.Associates {
		return nil
	}
	t := tracerOf(p.World)
	if t.idle == nil {
		t.idle = check.Filter(t.Associations, func(a *inventory.Association) bool { return !t.running[a] })
	}
	var misses []*NearMiss
	for _, a := range t.idle {
		var miss *NearMiss
		switch {
		case t.running[a] || t.met[a] && !p.HasWorkload() || a.Unit.Apart(p.Home().Unit):
		case a.Addon != nil:
			if p.Object.Kind == "Addon" && a.Addon.Unit == p.Object.Unit && a.Addon.Address == p.Object.Address && a.Addon.Name.Text == p.Object.Name.Text {
				miss = &NearMiss{Kind: OtherName, Sure: true}
			}
		case p.Cluster != nil && a.Namespace.Text+"/"+a.Account.Text == p.AccountRef() && p.World.On(p.Cluster, a.Cluster.Text, a.Unit) == sym.No:
			miss = &NearMiss{Kind: OtherCluster, Sure: a.Unit == p.Cluster.Unit && len(p.Alternatives) == 0}
		default:
			miss = p.CompareAccount(a.Namespace.Text, a.Account.Text, nil)
		}
		if miss != nil {
			miss.Association = a
			misses = append(misses, miss)
		}
	}
	return p.best(misses, func(m *NearMiss) (*inventory.Meta, string) { return &m.Association.Meta, m.Association.Account.Text })
}

// nearFrom is the unit from which the nearest association is looked for: the top one, unless its deployer names an environment for this part.
func (p *SignIn) nearFrom() *inventory.Unit {
	unit := p.Home().Unit
	if unit.InEnvironment() != unit.Top().Environment {
		return unit
	}
	return unit.Top()
}
