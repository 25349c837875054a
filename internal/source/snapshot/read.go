package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Facts are a snapshot that has been read.
type Facts struct {
	inventory.Inventory
	*inventory.Snapshot
	// dirs holds the folder that each unit has in the source.
	dirs       map[*inventory.Unit]string
	repository string
}

// Read reads a snapshot, whose unknowns it adds to a table. name is how reports call the file.
func Read(t *sym.Table, name string, text []byte) (*Facts, error) {
	file, err := parse(text)
	if err != nil {
		return nil, err
	}
	facts := &Facts{Snapshot: &inventory.Snapshot{File: name, Source: cmp.Or(file.Source, "an unnamed source")}, dirs: map[*inventory.Unit]string{}}
	facts.repository = file.Repository
	facts.Symbols = t
	facts.Snapshots = []*inventory.Snapshot{facts.Snapshot}
	r := &reader{Facts: facts, file: file, raw: text, units: map[unitID]*inventory.Unit{}, releases: map[releaseID]*inventory.Release{}}
	r.readUnknowns()
	top := r.origin("")
	for id := range file.Units {
		r.units[id] = &inventory.Unit{Snapshot: r.Snapshot}
	}
	for _, id := range slices.Sorted(maps.Keys(file.Units)) {
		r.readUnit(id, top)
	}
	for _, stored := range file.Releases {
		r.releases[stored.ID] = &inventory.Release{}
	}
	r.loadFields(reflect.ValueOf(&facts.Inventory).Elem(), reflect.ValueOf(file).Elem(), top)
	if r.problem == "" {
		r.finish()
	}
	if r.problem != "" {
		return nil, damaged(t.Show(r.problem))
	}
	return facts, nil
}

type reader struct {
	*Facts
	file     *File
	raw      []byte
	tokens   map[string]string
	units    map[unitID]*inventory.Unit
	releases map[releaseID]*inventory.Release
	// problem is the first thing that is wrong with the file.
	problem string
}

func (r *reader) demand(holds bool, problem string, args ...any) {
	if !holds && r.problem == "" {
		r.problem = fmt.Sprintf(problem, args...)
	}
}

// meaning looks a word up in one of the format's tables.
func meaning[W ~string, V any](r *reader, table map[W]V, what string, word W) V {
	v, ok := table[word]
	r.demand(ok, "it has no %s %q", what, word)
	return v
}

func (r *reader) readUnknowns() {
	r.tokens = map[string]string{anything: sym.Anything, "": opening}
	for _, name := range slices.Sorted(maps.Keys(r.file.Unknowns)) {
		u := r.file.Unknowns[name]
		s := sym.Symbol{
			Key: "snapshot\x00" + r.File + "\x00" + name, Group: r.File + "\x00" + u.Group,
			Label: u.Label, NeedsFiles: u.NeedsFiles, Kind: meaning(r, kinds, "kind", u.Kind), Shape: meaning(r, shapes, "shape", u.Shape),
			Text: u.Text, Filled: u.Filled, Many: u.Many, Alias: u.Alias, Default: u.Default,
			Part: true, // its label refers to nothing here, so no edit may write it
		}
		if u.Needs != "" {
			s.Needs = u.Needs + ", when " + r.File + " is taken"
		}
		r.tokens[name] = r.Symbols.New(s)
	}
}

func (r *reader) readUnit(id unitID, top inventory.Origin) {
	stored, u := r.file.Units[id], r.units[id]
	r.loadFields(reflect.ValueOf(u).Elem(), reflect.ValueOf(stored), top)
	r.dirs[u] = stored.Dir
	// Below a file there is no folder, so this is never taken for one in view.
	u.Dir = path.Base(r.File) + strings.TrimSuffix("/"+stored.Dir, "/.")
	u.Environment = stored.Environment
	if stored.Parent == "" {
		return
	}
	parent := meaning(r, r.units, "unit", stored.Parent)
	isRound := parent != nil && parent.Top() == u
	r.demand(!isRound, "unit %q deploys itself", id)
	if !isRound {
		u.Parent = parent
	}
}

// load copies a part of the file to its counterpart in the inventory. at is the origin of what holds it.
func (r *reader) load(to, from reflect.Value, at inventory.Origin) {
	switch target := to.Addr().Interface().(type) {
	case *inventory.Value:
		*target = r.value(from.Interface().(*value), at)
	case **inventory.Node:
		*target = r.node("", from.Interface(), at)
	case **inventory.Pod:
		if !from.IsNil() {
			*target = inventory.NewPod(r.node("", from.Interface(), at))
			(*target).Path = "spec.template.metadata"
		}
	case **inventory.Unit:
		if id := from.Interface().(unitID); id != "" {
			*target = meaning(r, r.units, "unit", id)
		}
	case **inventory.Release:
		r.loadRelease(target, from, at)
	case *inventory.Origin:
		*target = r.originOr(from.Interface().(place), at)
	case *sym.Tri:
		*target = meaning(r, tris, "truth", from.Interface().(tri))
	case *version.Range:
		var ok bool
		*target, ok = from.Interface().(versions).parse()
		r.demand(ok, "%q is no range of versions", from)
	case *inventory.Cloud:
		*target = inventory.Cloud(from.String())
		r.demand(slices.Contains(inventory.Clouds[:], *target), "%q is no cloud", from)
	case *inventory.Hides:
		for _, word := range from.Interface().([]string) {
			*target |= meaning(r, hides, "kind of gap", word)
		}
	case *func() []string:
		var texts []string
		r.load(reflect.ValueOf(&texts).Elem(), from, at)
		if texts != nil {
			*target = func() []string { return texts }
		}
	default:
		r.loadParts(to, from, at)
	}
}

// loadRelease reads a release, or a reference to one.
func (r *reader) loadRelease(target **inventory.Release, from reflect.Value, at inventory.Origin) {
	switch v := from.Interface().(type) {
	case release:
		*target = r.releases[v.ID]
		r.loadFields(reflect.ValueOf(*target).Elem(), from, at)
	case releaseID:
		if v != "" {
			*target = meaning(r, r.releases, "release", v)
		}
	}
}

func (r *reader) loadParts(to, from reflect.Value, at inventory.Origin) {
	from = reflect.Indirect(from)
	switch from.Kind() {
	case reflect.Invalid:
	case reflect.String:
		to.SetString(r.text(from.String()))
	case reflect.Slice:
		if !from.IsNil() {
			to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		}
		for i := range from.Len() {
			r.load(to.Index(i), from.Index(i), at)
		}
	case reflect.Struct:
		if to.Kind() == reflect.Pointer {
			to.Set(reflect.New(to.Type().Elem()))
		}
		r.loadFields(reflect.Indirect(to), from, at)
	default:
		to.Set(from)
	}
}

func (r *reader) loadFields(to, from reflect.Value, at inventory.Origin) {
	if own := from.FieldByName("Origin"); own.IsValid() {
		at = r.originOr(own.Interface().(place), at)
	}
	if meta, ok := from.Interface().(Meta); ok {
		r.demand(meta.Unit != "", "an entry has no unit")
	}
	for field, stored := range from.Fields() {
		isLeftOut := stored.Type() == reflect.TypeFor[string]() && stored.IsZero() && strings.HasSuffix(field.Tag.Get("json"), ",omitzero")
		if !isOwn(field) && !isLeftOut {
			r.load(to.FieldByName(field.Name), stored, at)
		}
	}
}

func (r *reader) text(s string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, opening)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, more, closed := strings.Cut(after, closing)
		r.demand(closed, "an unknown part of a text has no end")
		out.WriteString(meaning(r, r.tokens, "unknown", name))
		s = more
	}
}

func (r *reader) value(v *value, at inventory.Origin) inventory.Value {
	if v == nil {
		return inventory.Value{Origin: at}
	}
	out := inventory.Text(r.text(v.Text), r.originOr(v.At, at))
	if v.Maybe {
		out.Set = sym.Maybe
	}
	return out
}

func (r *reader) node(key string, t tree, at inventory.Origin) *inventory.Node {
	if v, ok := valueIn(t); ok {
		return r.value(&v, at).Node(key)
	}
	n := &inventory.Node{Kind: inventory.Null, Key: key, Origin: at}
	switch t := t.(type) {
	case bool:
		n.Kind = inventory.Bool
		n.Text = fmt.Sprint(t)
	case json.Number:
		n.Kind = inventory.Number
		n.Text = t.String()
	case []any:
		n.Kind = inventory.List
		for _, item := range t {
			if child := r.node("", item, at); child.Kind == inventory.Map && len(child.Items) == 0 && child.Open != "" {
				n.Open += child.Open
			} else {
				n.Items = append(n.Items, child)
			}
		}
	case map[string]any:
		n.Kind = inventory.Map
		for _, name := range slices.Sorted(maps.Keys(t)) {
			if child := r.node(r.text(name), t[name], at); name == rest {
				n.Open = child.Text
			} else {
				n.Items = append(n.Items, child)
			}
		}
	}
	return n
}

func (r *reader) originOr(at place, fallback inventory.Origin) inventory.Origin {
	if at == "" {
		return fallback
	}
	return r.origin(at)
}

// origin is the first line of the file that names a place in the source.
func (r *reader) origin(at place) inventory.Origin {
	pos := inventory.Pos{File: r.File, Line: 1, Column: 1, Source: r.Source}
	raw := r.raw
	return inventory.OriginFunc(sync.OnceValue(func() inventory.Trail {
		if at != "" {
			pos.Source = string(at) + " of " + pos.Source
			pos.Line += bytes.Count(raw[:max(0, bytes.Index(raw, []byte(`"`+at+`"`)))], []byte("\n"))
		}
		return pos.Trail()
	}))
}

// finish restores what the format leaves implied.
func (r *reader) finish() {
	for _, a := range r.Associations {
		if i := slices.IndexFunc(r.Addons, func(addon *inventory.Addon) bool {
			return a.Addon != nil && addon.Unit == a.Addon.Unit && addon.Address == a.Addon.Address && addon.Name.Text == a.Addon.Name.Text && addon.Cluster.Text == a.Addon.Cluster.Text
		}); i >= 0 {
			a.Addon = r.Addons[i]
		}
	}
	for _, o := range objectsIn(&r.Inventory) {
		o.Root = inventory.NewMap("", o.Origin, o.Root.Items...)
		r.demand(!o.Modelled || o.Pod == nil || o.Release != nil, "%s is modelled on no release", o)
	}
	for _, p := range r.Providers {
		r.demand(len(p.Audiences) > 0, "%s has no audience", p.Address)
	}
	for _, g := range r.Gaps {
		g.What += " in " + r.Source
		g.Quiet = true // it is not among the files that this run was given
	}
}
