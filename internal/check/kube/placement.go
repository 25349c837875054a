package kube

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The evidence of which cluster a folder goes to, where nothing that deploys it says.

// statedFor lists the clusters that the settings send a unit, or what deploys it, to.
func statedFor(w *check.World, unit *inventory.Unit) []*inventory.Cluster {
	for u := unit; u != nil; u = u.Parent {
		var found []*inventory.Cluster
		best := 1
		for _, c := range w.Clusters {
			if fit := fitOf(c.Folders, u.Dir, unit.InEnvironment()); fit > best {
				found, best = []*inventory.Cluster{c}, fit
			} else if fit == best {
				found = append(found, c)
			}
		}
		// What the user says holds, even of a cluster that is named after another stage.
		if nearest := inventory.Nearest(unit, found, clusterMeta); len(nearest) > 0 {
			return nearest
		} else if len(found) > 0 {
			return found
		}
	}
	return nil
}

// fitOf is larger the more exactly one of the stated folders names a unit, and 0 if none holds it.
func fitOf(folders []inventory.StatedFolder, dir, environment string) (best int) {
	for _, f := range folders {
		if (f.Dir == "." || strings.HasPrefix(dir+"/", f.Dir+"/")) && (f.Environment == "" || f.Environment == environment) {
			best = max(best, 2*len(f.Dir)+min(len(f.Environment), 1))
		}
	}
	return best
}

// isAnothersPlace reports whether a root is for another environment of the sign-in's stage: the names give different places,
// or the root is named more like another copy of the same account.
func (p *SignIn) isAnothersPlace(root *inventory.Unit) bool {
	unit := p.Home().Unit
	if root == nil || root.Top() == unit.Top() || root.Stages()&unit.Stages() == 0 {
		return false
	}
	if root.Place().Differ(unit.Place()) {
		return true
	}
	return root.InEnvironment() != "" && !unit.IsNamedFor(root) && slices.ContainsFunc(p.World.OfName("ServiceAccount", p.Account.Text), func(twin *inventory.Object) bool {
		return twin.Unit.Likeness(root) > unit.Likeness(root)
	})
}

// namedAlike narrows several clusters to those whose names have a unit's stage and no other place, if there are any.
func namedAlike(w *check.World, unit *inventory.Unit, clusters []*inventory.Cluster) []*inventory.Cluster {
	alike := check.Filter(clusters, func(c *inventory.Cluster) bool {
		name := w.Symbols.Replace(w.Symbols.Resolve(c.Name.Text), func(string, *sym.Symbol) string { return " " })
		return inventory.StagesIn(name)&unit.Stages() != 0 && !inventory.PlaceIn(name).Differ(unit.Place())
	})
	if len(alike) == 0 {
		return clusters
	}
	return alike
}

// namesakes lists the clusters that a unit's environment or top folder is named after.
func namesakes(w *check.World, unit *inventory.Unit) []*inventory.Cluster {
	return surroundingsOf(w, unit).namesakes
}

// The surroundings of a unit are the same for all its paths, and take a look at every cluster.
type surroundings struct{ namesakes, nearest []*inventory.Cluster }

type knownSurroundings map[*inventory.Unit]surroundings

func surroundingsOf(w *check.World, unit *inventory.Unit) surroundings {
	known := *check.Kept(w, func(*check.World) *knownSurroundings { return &knownSurroundings{} })
	if _, isKnown := known[unit]; !isKnown {
		known[unit] = surroundings{namesakes: slices.Clip(findNamesakes(w, unit)), nearest: inventory.Nearest(unit, w.Clusters, clusterMeta)}
	}
	return known[unit]
}

func findNamesakes(w *check.World, unit *inventory.Unit) []*inventory.Cluster {
	// A folder further up is often the project's, which a cluster may be named after too.
	names := append(strings.Split(unit.ClusterFolder(), "/"), path.Base(unit.Top().Dir), unit.InEnvironment())
	clouds := check.Filter(inventory.Clouds[:], func(c inventory.Cloud) bool { return folderSpeaksOf(unit, c) || !folderSpeaksOfOther(unit, c) })
	possible := check.Filter(w.Clusters, func(c *inventory.Cluster) bool { return slices.Contains(clouds, c.Cloud) })
	found := check.Filter(possible, func(c *inventory.Cluster) bool {
		return c.Name.Text != "" && slices.Contains(names, w.Symbols.Resolve(c.Name.Text))
	})
	if folder := unit.ClusterFolder(); len(found) == 0 && folder != "" {
		found = check.Filter(possible, func(c *inventory.Cluster) bool { return check.Related(c.Name.Text, check.LastPart(folder)) })
	}
	return inventory.Nearest(unit, found, clusterMeta)
}

// cloudWords are what folders are called that hold one cloud's files.
var cloudWords = map[inventory.Cloud][]string{inventory.AWS: {"aws", "eks"}, inventory.Azure: {"azure", "aks"}, inventory.GCP: {"gcp", "gke", "google"}}

func folderSpeaksOf(unit *inventory.Unit, cloud inventory.Cloud) bool {
	words := strings.FieldsFunc(strings.ToLower(unit.Top().Dir+"/"+unit.Dir), func(r rune) bool { return strings.ContainsRune("/-_.", r) })
	return slices.ContainsFunc(cloudWords[cloud], func(word string) bool { return slices.Contains(words, word) })
}

func folderSpeaksOfOther(unit *inventory.Unit, cloud inventory.Cloud) bool {
	return slices.ContainsFunc(inventory.Clouds[:], func(other inventory.Cloud) bool { return other != cloud && folderSpeaksOf(unit, other) })
}

// runsOnOtherCloud reports whether the files put the sign-in on a cluster of another cloud. An equal account name does not bring it back.
func (p *SignIn) runsOnOtherCloud() bool {
	if p.otherCloud() != "" {
		return true
	}
	unit := p.Home().Unit
	isOwn := func(c *inventory.Cluster) bool { return c.Cloud == p.Cloud }
	if clusters := append(statedFor(p.World, unit), namesakes(p.World, unit)...); len(clusters) > 0 {
		return !slices.ContainsFunc(clusters, isOwn)
	}
	if folderSpeaksOf(unit, p.Cloud) || NamesIdentity(p.ServiceAccount, p.Cloud) {
		return false
	}
	nearest := surroundingsOf(p.World, unit).nearest
	namesOther := slices.ContainsFunc(inventory.Clouds[:], func(other inventory.Cloud) bool { return NamesIdentity(p.ServiceAccount, other) })
	return len(nearest) > 0 && !slices.ContainsFunc(nearest, isOwn) || namesOther || folderSpeaksOfOther(unit, p.Cloud)
}

// isForAnotherCluster reports whether a root that has the account and its identity writes out an issuer that is not this cluster's.
// With nothing but nearness to put it there, it is then meant for some cluster that is not in view.
func (p *SignIn) isForAnotherCluster(c *inventory.Cluster) bool {
	root := p.Home().Unit.Top()
	if p.Identity == nil || root.Pinned == nil || p.Identity.Unit != root || c.Unit == root {
		return false
	}
	issuers := p.Mechanism.Cloud.Issuers(p.World, p.Identity)
	return len(issuers) > 0 && !slices.ContainsFunc(issuers, func(v inventory.Value) bool {
		return !p.M.Known(v.Text) || p.M.Fork().Like("*"+strings.TrimSuffix(p.M.WithoutScheme(c.Issuer.Text), "/")+"*", v.Text) != sym.No
	})
}
