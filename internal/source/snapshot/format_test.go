package snapshot

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// leftOut lists the fields of the inventory that a snapshot does not hold, under the reason. One to a line keeps merges clean.
var leftOut = map[string][]string{
	"it is about the run that reads the files": {
		"Inventory.Environments",
		"Inventory.Made",
		"Inventory.Parse",
		"Inventory.Settings",
		"Inventory.Snapshots",
		"Inventory.Symbols",
		"Inventory.Terragrunt",
		"Cluster.Folders",
		"Doubt.Switched",
		"Gap.Failed",
		"Gap.Quiet",
		"Meta.SettledBy",
		"Unit.Snapshot",
	},
	"it is judged where it is declared, and nothing in another repository refers to it": {
		"Inventory.Hosts",
		"Inventory.Jobs",
		"Inventory.NodeGroups",
		"Inventory.Stacks",
		"Inventory.Unfilled",
		"Credential.Subscription",
		"Object.Blanks",
		"Object.Component",
		"Release.Ignored",
	},
	"only a live check can keep it current": {
		"Inventory.Live",
		"Credential.LiveName",
		"Gap.Cloud",
		"Gap.Needs",
		"Identity.Document",
		"Meta.Source",
		"Object.Chosen",
		"Object.Live",
		"Object.Running",
		"Object.Signals",
	},
	"it serves edits, and none is made in a snapshot": {
		"Meta.Module",
		"Object.Reads",
		"Release.ValuesAt",
		"Release.ValuesFile",
		"Release.ValuesKey",
		"Release.VersionAt",
		"Release.VersionText",
		"Symbol.Part",
		"Unit.Pinned",
	},
	"it is needed when workflows are read, which is before a snapshot is added": {
		"Inventory.Templates",
	},
	"it may hold a secret": {
		"Inventory.JobValues",
		"Release.Repository",
		"Symbol.Key",
	},
}

const whatToDo = `%[1]s is new, and a snapshot must keep it or knowingly leave it out.
If a check of another repository could be wrong without it, add a field of the same name to type %[2]s in format.go, with the tag json:"%[3]s,omitzero".
There a Value is a *value, a *Node a tree, an Origin a place and a sym.Tri a tri; a struct needs a type of its own, and the items of a list in File need a Meta.
If the user may write anything in it, also give it a case in trimmed, in trim.go.
Otherwise add %[1]q to leftOut in this file, under its reason.`

// byHand holds the types that write.go stores in a way of their own.
var byHand = []reflect.Type{
	reflect.TypeFor[inventory.Value](), reflect.TypeFor[inventory.Node](), reflect.TypeFor[inventory.Pod](),
}

func elementOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func TestEveryFieldIsStoredOrLeftOut(t *testing.T) {
	unused := map[string]bool{}
	for _, names := range leftOut {
		for _, name := range names {
			unused[name] = true
		}
	}
	seen := map[reflect.Type]bool{}
	var compare func(format, model reflect.Type)
	compare = func(format, model reflect.Type) {
		if format.Kind() == reflect.Map {
			t.Errorf("%s would be copied with nothing hidden; store it as a list or a tree", format)
		}
		if format.Kind() != reflect.Struct || seen[model] || slices.Contains(byHand, model) {
			return
		}
		seen[model] = true
		for field := range format.Fields() {
			if _, ok := model.FieldByName(field.Name); !ok && !isOwn(field) {
				t.Errorf("%s has no field %s any more, and snapshots that hold it must still open", model, field.Name)
			}
		}
		for field := range model.Fields() {
			name := model.Name() + "." + field.Name
			stored, ok := format.FieldByName(field.Name)
			switch {
			case ok && !isOwn(stored):
				compare(elementOf(stored.Type), elementOf(field.Type))
			case unused[name]:
				delete(unused, name)
			case !ok && field.IsExported():
				t.Errorf(whatToDo, name, format.Name(), strings.ToLower(field.Name[:1])+field.Name[1:])
			}
		}
	}
	compare(reflect.TypeFor[File](), reflect.TypeFor[inventory.Inventory]())
	compare(reflect.TypeFor[unit](), reflect.TypeFor[inventory.Unit]())
	compare(reflect.TypeFor[unknown](), reflect.TypeFor[sym.Symbol]())
	for name := range unused {
		t.Errorf("leftOut names %s, which is stored or gone", name)
	}
}

// A field whose type does not fit its counterpart would panic, but only for an input that sets it.
func TestEveryStoredFieldCanBeCopied(t *testing.T) {
	inv := &inventory.Inventory{Symbols: sym.NewTable()}
	for field := range reflect.TypeFor[File]().Fields() {
		if !isOwn(field) {
			fill(reflect.ValueOf(inv).Elem().FieldByName(field.Name), map[reflect.Type]bool{})
		}
	}
	for _, o := range inv.Objects {
		o.Group, o.Kind = "", "ServiceAccount"
	}
	text, err := Write(Source{Name: "test"}, []Reading{{Inventory: inv}})
	if err != nil {
		t.Fatal(err)
	}
	facts, err := Read(sym.NewTable(), "test.json", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	for field := range reflect.TypeFor[File]().Fields() {
		if !isOwn(field) && reflect.ValueOf(&facts.Inventory).Elem().FieldByName(field.Name).Len() == 0 {
			t.Errorf("%s is lost", field.Name)
		}
	}
	facts.AddTo(View{Inventory: &inventory.Inventory{Symbols: facts.Symbols}, FS: files.New(t.TempDir())})
}

// fill sets all that it can below v. inside holds the types on the way there.
func fill(v reflect.Value, inside map[reflect.Type]bool) {
	if !v.CanSet() || inside[v.Type()] {
		return
	}
	inside[v.Type()] = true
	defer delete(inside, v.Type())
	switch target := v.Addr().Interface().(type) {
	case *inventory.Value:
		*target = inventory.Text("x", nil)
	case **inventory.Node:
		*target = inventory.NewMap("", nil, inventory.Text("x", nil).Node("name"))
	case **inventory.Pod:
	case *inventory.Cloud:
		*target = inventory.AWS
	case *inventory.Hides:
		*target = inventory.HidesTrusts
	default:
		fillParts(v, inside)
	}
}

func fillParts(v reflect.Value, inside map[reflect.Type]bool) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), inside)
	case reflect.Slice:
		if !inside[v.Type().Elem()] {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), inside)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, inside)
		}
	default:
	}
}
