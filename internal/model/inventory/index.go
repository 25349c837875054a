package inventory

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/sym"
)

// An Index finds objects without a scan of the inventory.
type Index struct {
	*Inventory
	byKind map[string][]*Object
	byName map[[2]string][]*Object
	inUnit map[nameInUnit][]*Object
	// matched holds the answers of matching.
	matched map[[2]string][]*Object
	// names holds an index for each kind that has been looked up.
	names     map[string]*sym.Index[*Object]
	workloads []*Object
	running   map[string][]*Object
}

type nameInUnit struct {
	unit       *Unit
	kind, name string
}

// NewIndex indexes a finished inventory.
func NewIndex(inv *Inventory) *Index {
	x := &Index{
		Inventory: inv,
		byKind:    map[string][]*Object{},
		byName:    map[[2]string][]*Object{},
		inUnit:    map[nameInUnit][]*Object{},
		matched:   map[[2]string][]*Object{},
		names:     map[string]*sym.Index[*Object]{},
		running:   map[string][]*Object{},
	}
	for _, o := range inv.Objects {
		key := [2]string{o.Kind, o.Name.Text}
		x.byKind[o.Kind] = append(x.byKind[o.Kind], o)
		if !o.borrowsKind() {
			x.byName[key] = append(x.byName[key], o)
			own := nameInUnit{o.Unit, o.Kind, o.Name.Text}
			x.inUnit[own] = append(x.inUnit[own], o)
		}
		if o.Pod != nil {
			x.workloads = append(x.workloads, o)
		}
	}
	return x
}

// Workloads lists the objects that have a pod template.
func (x *Index) Workloads() []*Object { return x.workloads }

// OfKind lists the objects of some kinds in an API group.
func (x *Index) OfKind(group string, kinds ...string) []*Object {
	var out []*Object
	for _, kind := range kinds {
		for _, o := range x.byKind[kind] {
			if o.Group == group {
				out = append(out, o)
			}
		}
	}
	return out
}

// OfName lists the objects of exactly this kind and name.
func (x *Index) OfName(kind, name string) []*Object { return x.byName[[2]string{kind, name}] }

// Named lists the objects of a kind and name that could be deployed together with from, in any namespace.
func (x *Index) Named(from *Object, kind, name string) []*Object {
	return slices.DeleteFunc(slices.Clone(x.matching(kind, name)), func(o *Object) bool { return o.borrowsKind() || !x.Together(from, o) })
}

// matching lists the objects that have a name, or are assumed to.
func (x *Index) matching(kind, name string) []*Object {
	key := [2]string{kind, name}
	if found, known := x.matched[key]; known {
		return found
	}
	found := slices.Clone(x.byName[key])
	if x.names[kind] == nil {
		x.names[kind] = sym.NewIndex(x.Symbols, x.byKind[kind], func(o *Object) string { return o.Name.Text })
	}
	for _, o := range x.names[kind].Likely(name) {
		if o.Name.Text != name && x.Symbols.Matcher().Match(o.Name.Text, name) == sym.Yes {
			found = append(found, o)
		}
	}
	x.matched[key] = found
	return found
}

// Lookup lists the nearest objects that a reference from an object could mean.
// Those surely in the namespace come before those that only may be.
func (x *Index) Lookup(from *Object, kind, namespace, name string) []*Object {
	var sure, possible []*Object
	for _, o := range x.contenders(from, kind, namespace, name) {
		switch x.Symbols.Matcher().Match(o.Namespace.Text, namespace) {
		case sym.Yes:
			sure = append(sure, o)
		case sym.Maybe:
			possible = append(possible, o)
		case sym.No:
		}
	}
	if len(sure) == 0 {
		sure = possible
	}
	patches := slices.DeleteFunc(slices.Clone(sure), func(o *Object) bool { return !o.Patch })
	return append(nearestTo(from, slices.DeleteFunc(sure, func(o *Object) bool { return o.Patch })), nearestTo(from, patches)...)
}

// contenders is Named without those that Lookup would surely pass over. Hundreds of environments may repeat a name.
func (x *Index) contenders(from *Object, kind, namespace, name string) []*Object {
	all := x.matching(kind, name)
	isUsable := func(o *Object) bool { return !o.borrowsKind() && x.Together(from, o) }
	near := slices.DeleteFunc(Nearest(from.Unit, all, func(o *Object) *Meta { return &o.Meta }), func(o *Object) bool {
		return o.Patch || !isUsable(o) || x.Symbols.Matcher().Match(o.Namespace.Text, namespace) != sym.Yes
	})
	if len(near) == 0 {
		return x.Named(from, kind, name)
	}
	for _, o := range all {
		if o.Patch && isUsable(o) {
			near = append(near, o)
		}
	}
	return near
}

// LookupNear is Lookup for a reference from something that is no object, such as a trust.
func (x *Index) LookupNear(from *Meta, kind, namespace, name string) []*Object {
	return x.Lookup(&Object{Meta: *from, Kind: kind, Namespace: Text(namespace, nil), Name: Text(name, nil)}, kind, namespace, name)
}

func nearestTo(from *Object, found []*Object) []*Object {
	if from.Release != nil && slices.ContainsFunc(found, func(o *Object) bool { return o.Release == from.Release }) {
		return slices.DeleteFunc(found, func(o *Object) bool { return o.Release != from.Release })
	}
	found = Nearest(from.Unit, found, func(o *Object) *Meta { return &o.Meta })
	// A folder may hold one file for each environment.
	if len(found) > 1 {
		file := Locate(from.Origin).At.File
		if same := slices.DeleteFunc(slices.Clone(found), func(o *Object) bool { return Locate(o.Origin).At.File != file }); len(same) > 0 {
			return same
		}
	}
	return found
}

// One returns the object that a reference means, or nil if there is none or several.
func (x *Index) One(from *Object, kind, namespace, name string) *Object {
	if found := x.Lookup(from, kind, namespace, name); len(found) == 1 {
		return found[0]
	}
	return nil
}

// Together reports whether two objects can be parts of one deployment. They
// are not when one root sends them to different clusters, or when the other's
// unit has its own copy of from, which makes it another environment.
func (x *Index) Together(from, o *Object) bool {
	if o.Only != nil && !slices.Contains(o.Only, from.Unit) {
		return false
	}
	if from.Unit == o.Unit {
		return from.Server == o.Server || from.Server == "" || o.Server == ""
	}
	return !slices.ContainsFunc(x.inUnit[nameInUnit{o.Unit, from.Kind, from.Name.Text}], func(twin *Object) bool {
		return twin.Namespace.Text == from.Namespace.Text && twin != o
	})
}

// Running lists the workloads that run an image whose repository ends in one of the names.
func (x *Index) Running(images ...string) []*Object {
	key := strings.Join(images, " ")
	if _, known := x.running[key]; !known {
		x.running[key] = slices.DeleteFunc(slices.Clone(x.workloads), func(o *Object) bool { return o.Pod.Runs(images...) == nil })
	}
	return slices.Clone(x.running[key])
}

// Runs returns the container whose image's repository ends in one of the names, or nil.
func (p *Pod) Runs(images ...string) *Container {
	for i, c := range p.Containers {
		repository, _ := SplitImage(c.Image.Text)
		if slices.ContainsFunc(images, func(name string) bool { return strings.HasSuffix("/"+repository, "/"+name) }) {
			return &p.Containers[i]
		}
	}
	return nil
}

// SplitImage separates an image's repository from its tag.
func SplitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}
	return image, ""
}

// Subject is the sub claim of a ServiceAccount's token.
func Subject(namespace, name string) string { return SubjectPrefix + namespace + ":" + name }

// SubjectPrefix starts every such claim.
const SubjectPrefix = "system:serviceaccount:"

// A Token is the claims that a cloud decides on. An empty Issuer means that the cluster is not known.
type Token struct {
	Issuer, Subject, Audience string
	// Claims holds all those of a CI job's token. It is nil for a pod's.
	Claims map[string]string
}
