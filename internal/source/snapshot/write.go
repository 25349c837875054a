package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// A Reading is what was read of one environment.
type Reading struct {
	*inventory.Inventory
	// Environment is its name in the settings, or "".
	Environment string
	// SignsIn holds the workloads that have a path, and Unsure the pods whose program is not known to use the token.
	SignsIn map[*inventory.Object]bool
	Unsure  map[*inventory.Pod]bool
	// Controllers are the images whose version matters.
	Controllers []string
}

// Write returns the snapshot of some readings. It is the same for the same input.
func Write(of Source, readings []Reading) ([]byte, error) {
	file := &File{Snapshot: Version, MadeBy: madeBy, Source: of.Name, Repository: of.repository, Units: map[unitID]unit{}, Unknowns: map[string]unknown{}}
	taken := map[string]bool{anything: true}
	for _, reading := range readings {
		w := &writer{
			Reading: reading, of: of, file: file, taken: taken,
			names: map[string]string{sym.Anything: anything}, units: map[*inventory.Unit]unitID{}, releases: map[*inventory.Release]releaseID{},
		}
		w.add(w.chosen())
	}
	text, err := encode(file, "  ")
	return shortValue.ReplaceAll(text, []byte(`{$1, $2}`)), err
}

// shortValue matches a value with its place, which reads better on one line.
var shortValue = lazy.Compile(`\{\n +("[=?]": .*),\n +("at": .*)\n +\}`)

// A writer adds one reading to a file.
type writer struct {
	Reading
	of   Source
	file *File
	// names holds the name of each token, and taken all the names and ids in the file.
	names    map[string]string
	taken    map[string]bool
	units    map[*inventory.Unit]unitID
	releases map[*inventory.Release]releaseID
	// block is the place of the thing that is being stored, when its values get none of their own.
	block place
}

// mostTraced is how many instances of one Terraform block keep the place of each value.
// Tracing one evaluates the block's whole for_each again, which for hundreds takes minutes.
const mostTraced = 10

// add stores each list of the inventory. Each is sorted first, so that names are handed out in the order of the file.
func (w *writer) add(inv *inventory.Inventory) {
	for field, list := range reflect.ValueOf(w.file).Elem().Fields() {
		if isOwn(field) {
			continue
		}
		var items []reflect.Value
		keys := map[reflect.Value]string{}
		for _, item := range reflect.ValueOf(inv).Elem().FieldByName(field.Name).Seq2() {
			items = append(items, item)
			keys[item] = w.sortKey(item.Elem())
		}
		slices.SortStableFunc(items, func(a, b reflect.Value) int { return strings.Compare(keys[a], keys[b]) })
		instances := map[string]int{}
		for _, item := range items {
			w.enter(item.Elem(), instances)
			list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
			stored := list.Index(list.Len() - 1)
			w.store(stored, item, plainly)
			if r, ok := item.Interface().(*inventory.Release); ok {
				stored.Addr().Interface().(*release).ID = w.release(r)
			}
		}
	}
}

// enter sets block for the next thing. instances counts those of each block so far.
func (w *writer) enter(thing reflect.Value, instances map[string]int) {
	w.block = ""
	field := thing.FieldByName("Meta")
	if !field.IsValid() {
		return
	}
	meta := field.Interface().(inventory.Meta)
	at := w.place(meta.Origin)
	key := string(w.unit(meta.Unit)) + " " + string(at)
	instances[key]++
	if instances[key] > mostTraced && strings.Contains(meta.Address, "[") {
		w.block = at
	}
}

func isOwn(f reflect.StructField) bool { return f.Tag.Get("store") == "own" }

func (w *writer) sortKey(thing reflect.Value) (key string) {
	for _, name := range []string{"Unit", "Address", "What", "Namespace", "Name", "Kind"} {
		field := thing.FieldByName(name)
		if !field.IsValid() {
			continue
		}
		switch v := field.Interface().(type) {
		case *inventory.Unit:
			for ; v != nil; v = v.Parent {
				key = v.Environment + "\x00" + v.Dir + "\x00" + key
			}
		case string:
			key += "\x00" + w.Symbols.Show(v)
		case inventory.Value:
			key += "\x00" + w.Symbols.Show(v.Text)
		}
	}
	return key
}

// placing says which places are kept.
type placing string

const (
	plainly  placing = ""
	withAll  placing = "placed"
	withNone placing = "unplaced"
)

// store copies a part of the inventory to its counterpart in the file.
func (w *writer) store(to, from reflect.Value, how placing) {
	if from.IsZero() {
		return
	}
	switch v := from.Interface().(type) {
	case inventory.Value:
		if v.Set != sym.No {
			to.Set(reflect.ValueOf(new(w.value(v, how))))
		}
	case *inventory.Node:
		if t := w.tree(v); t != nil {
			to.Set(reflect.ValueOf(t))
		}
	case *inventory.Pod:
		w.store(to, reflect.ValueOf(w.pod(v)), how)
	case *inventory.Unit:
		to.SetString(string(w.unit(v)))
	case *inventory.Release:
		if to.Kind() == reflect.String {
			to.SetString(string(w.release(v)))
		} else {
			w.storeParts(to, from, how)
		}
	case inventory.Origin:
		if how != withNone {
			to.SetString(string(w.place(v)))
		}
	case sym.Tri:
		to.SetString(string(wordFor(tris, v)))
	case version.Range:
		to.SetString(string(versionsOf(v)))
	case inventory.Hides:
		to.Set(reflect.ValueOf(slices.DeleteFunc(slices.Sorted(maps.Keys(hides)), func(word string) bool { return v&hides[word] == 0 })))
	case func() []string:
		w.store(to, reflect.ValueOf(append([]string{}, v()...)), how)
	default:
		w.storeParts(to, from, how)
	}
}

func (w *writer) storeParts(to, from reflect.Value, how placing) {
	from = reflect.Indirect(from)
	switch from.Kind() {
	case reflect.String:
		to.SetString(w.text(w.of.inside(from.String())))
	case reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			w.store(to.Index(i), from.Index(i), how)
		}
	case reflect.Struct:
		if to.Kind() == reflect.Pointer {
			to.Set(reflect.New(to.Type().Elem()))
		}
		w.storeFields(reflect.Indirect(to), reflect.ValueOf(w.trimmed(from.Interface())), how)
	default:
		to.Set(from)
	}
}

func (w *writer) storeFields(to, from reflect.Value, how placing) {
	for field, stored := range to.Fields() {
		switch {
		case isOwn(field):
		case how == withNone:
			w.store(stored, from.FieldByName(field.Name), withNone)
		default:
			w.store(stored, from.FieldByName(field.Name), placing(field.Tag.Get("store")))
		}
	}
}

func (w *writer) value(v inventory.Value, how placing) value {
	out := value{Text: w.text(v.Text), Maybe: v.Set == sym.Maybe}
	if how == withAll && w.block == "" {
		out.At = w.place(v.Origin)
	}
	return out
}

func (w *writer) place(o inventory.Origin) place {
	if w.block != "" {
		return w.block
	}
	switch at := inventory.Locate(o).At; {
	case at.File != "":
		return place(fmt.Sprintf("%s:%d", w.Symbols.Show(w.of.path(at.File)), at.Line))
	case at.Object != "":
		return place(w.Symbols.Show(at.String()))
	}
	return ""
}

// tree keeps the place of each scalar that has one, so trimming takes it from those that need none.
func (w *writer) tree(n *inventory.Node) tree {
	switch n.Kind {
	case inventory.Map:
		fields := map[string]any{}
		for _, item := range n.Items {
			fields[w.text(item.Key)] = w.tree(item)
		}
		if n.Open != "" {
			fields[rest] = w.text(n.Open)
		}
		return fields
	case inventory.List:
		items := []any{}
		for _, item := range n.Items {
			items = append(items, w.tree(item))
		}
		if n.Open != "" {
			items = append(items, map[string]any{rest: w.text(n.Open)})
		}
		return items
	case inventory.Bool:
		return n.Value().Bool(sym.No) == sym.Yes
	case inventory.Number:
		if _, err := json.Marshal(json.Number(n.Text)); err == nil && w.text(n.Text) == n.Text {
			return json.Number(n.Text)
		}
	case inventory.Absent, inventory.Null:
		return nil
	}
	return w.value(n.Value(), withAll).tree()
}

// unique returns the first of name, "name #2" and so on that the file does not have yet.
func (w *writer) unique(name string) string {
	out := name
	for n := 2; w.taken[out]; n++ {
		out = fmt.Sprint(name, " #", n)
	}
	w.taken[out] = true
	return out
}

func (w *writer) unit(u *inventory.Unit) unitID {
	if u == nil || w.units[u] != "" {
		return w.units[u]
	}
	stored := unit{Dir: w.Symbols.Show(w.of.path(u.Dir)), Parent: w.unit(u.Parent), Environment: w.Symbols.Show(u.Environment)}
	if u.Parent == nil {
		stored.Environment = cmp.Or(w.Environment, stored.Environment)
	}
	w.storeFields(reflect.ValueOf(&stored).Elem(), reflect.ValueOf(u).Elem(), plainly)
	id := stored.Dir
	if environment := cmp.Or(w.Environment, u.Label()); environment != "" {
		id += " [" + w.Symbols.Show(environment) + "]"
	}
	w.units[u] = unitID(w.unique(id))
	w.file.Units[w.units[u]] = stored
	return w.units[u]
}

func (w *writer) release(r *inventory.Release) releaseID {
	if w.releases[r] == "" {
		w.releases[r] = releaseID(w.unique(w.of.inside(w.Symbols.Show(r.Name.Text)) + " in " + string(w.unit(r.Unit))))
	}
	return w.releases[r]
}
