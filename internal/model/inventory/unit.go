package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/version"
)

// A Unit is something that is deployed as a whole: a root module, a top overlay, a folder of manifests or a chart release.
type Unit struct {
	Dir    string // the folder that a path's scope names
	Parent *Unit  // the unit that deploys this one
	// Environment tells apart the readings of one folder with different variables or values. It is often empty.
	Environment string
	// Scripted is set for manifests that a script applies.
	Scripted bool
	// Assumptions are what was taken for granted in reading it.
	Assumptions []string
	// Pinned gives the versions of a provider that a root module allows. It is nil for other units.
	Pinned func(provider string) version.Range
	// Snapshot is nil unless it was read from one.
	Snapshot *Snapshot

	// What its names say is worked out once, since each path is held against many units.
	once   sync.Once
	stages Stages
	place  Place
	// cluster is its ClusterFolder, and folders are those of the unit that deploys it.
	cluster string
	folders []string
	// words are those of its environment and folders. named are the ones that name its environment, and qualifiers those that add to its stage.
	words, named, qualifiers []string
}

// An Environment is the files that one root or chart is found to be deployed with. Its paths are as reports name them.
type Environment struct {
	Name string
	// One of Root and Chart is set.
	Root, Chart string
	Files       []string
}

// Assume adds an assumption, once.
func (u *Unit) Assume(text string) {
	if !slices.Contains(u.Assumptions, text) {
		u.Assumptions = append(u.Assumptions, text)
	}
}

// Top is the unit that deploys u in the end.
func (u *Unit) Top() *Unit {
	for u.Parent != nil {
		u = u.Parent
	}
	return u
}

// InEnvironment names the environment that u, or what deploys it, was read for, or returns "".
func (u *Unit) InEnvironment() string {
	if u == nil {
		return ""
	}
	return cmp.Or(u.Environment, u.Parent.InEnvironment())
}

// Label names u's environment for a report: the one that it was read for, or else the cluster or stage of what deploys it.
func (u *Unit) Label() string {
	switch top := u.Top(); {
	case u.InEnvironment() != "" || top == u:
		return u.InEnvironment()
	case top.ClusterFolder() != "":
		return top.ClusterFolder()
	case StagesIn(path.Base(top.Dir)) != 0 && top.Dir != u.Dir:
		return path.Base(top.Dir)
	}
	return ""
}

var clusterFolder = lazy.Compile(`(?:^|/)clusters?/(.+?)(?:/flux-system)?$`)

// ClusterFolder is the folder below clusters/ that u is deployed from, as Flux and many users of Argo CD lay it out, or "".
func (u *Unit) ClusterFolder() string {
	u.once.Do(u.readNames)
	return u.cluster
}

// Stages are those that u's environment is named after, or else its folder, or else what deploys it.
func (u *Unit) Stages() Stages {
	if u == nil {
		return 0
	}
	u.once.Do(u.readNames)
	return u.stages
}

func (u *Unit) readNames() {
	u.stages = cmp.Or(StagesIn(u.Environment), StagesOfPath(u.Dir), u.Parent.Stages())
	u.named = Words(u.InEnvironment())
	whole := u.InEnvironment() + "/" + u.Top().Dir + "/" + u.Dir
	u.words = Words(whole)
	u.place = PlaceIn(whole)
	u.folders = strings.Split(u.Top().Dir, "/")
	if m := clusterFolder.FindStringSubmatch(u.Top().Dir); m != nil {
		u.cluster = m[1]
	}
	for part := range strings.SplitSeq(whole, "/") {
		for _, w := range Words(part) {
			qualifies := StagesIn(part) != 0 || slices.Contains(u.named, w) || PlaceIn(w) != Place{}
			if qualifies && StagesIn(w) == 0 && !slices.Contains(u.qualifiers, w) {
				u.qualifiers = append(u.qualifiers, w)
			}
		}
	}
}

// Place is the one that u's environment or folders are named after.
func (u *Unit) Place() Place {
	u.once.Do(u.readNames)
	return u.place
}

// Likeness counts the words beside the stage in which two units of one stage agree, as prod-us and overlays/prod/us do in one.
func (u *Unit) Likeness(other *Unit) (n int) {
	if u.Stages()&other.Stages() == 0 {
		return 0
	}
	for _, w := range u.qualifiers {
		if slices.Contains(other.words, w) {
			n++
		}
	}
	for _, w := range other.qualifiers {
		if slices.Contains(u.words, w) && !slices.Contains(u.qualifiers, w) {
			n++
		}
	}
	return n
}

// Apart reports whether two units surely belong to different environments.
func (u *Unit) Apart(other *Unit) bool {
	if u == nil || other == nil {
		return false
	}
	mine, theirs := u.InEnvironment(), other.InEnvironment()
	if u.Top() == other.Top() {
		return mine != "" && theirs != "" && u.Stages().Differ(other.Stages())
	}
	if mine != "" && mine == theirs {
		return false
	}
	return mine != "" && theirs != "" && u.Top().Dir == other.Top().Dir || u.Stages().Differ(other.Stages())
}

// IsNamedFor reports whether u's folders have the words of the other's environment, or its own environment has just those.
func (u *Unit) IsNamedFor(other *Unit) bool {
	u.once.Do(u.readNames)
	other.once.Do(other.readNames)
	if len(u.named) == 0 {
		return HasWords(u.words, other.named)
	}
	return HasWords(u.named, other.named) && HasWords(other.named, u.named) || slices.Contains(u.folders, other.InEnvironment())
}
