// Package operator holds what the formats of Crossplane, AWS Controllers for Kubernetes, Config Connector and
// Azure Service Operator share. Each of their objects stands for one cloud resource, and may refer to others.
package operator

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/schema"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// A Resource is one object that is being read.
type Resource struct {
	Env    *source.Env
	Object *inventory.Object
	// Meta is that of the things that it declares, and Out collects them.
	Meta inventory.Meta
	Out  *inventory.Inventory
	// Fields is the map that holds its settings.
	Fields *inventory.Node
}

// New starts to read an object of the named operator.
func New(env *source.Env, name string, o *inventory.Object, fields *inventory.Node) *Resource {
	r := &Resource{Env: env, Object: o, Meta: o.Meta, Out: &inventory.Inventory{}, Fields: fields}
	r.Meta.Address = name + " " + o.Kind + " " + o.Name.Text
	r.Meta.Operator = name
	return r
}

// Check names the fields that are neither read nor harmless in a kind, given as GROUP/KIND, and puts the object in doubt if there are any.
// hides is what the object may then hold. Call it before Meta is used.
func (r *Resource) Check(kind string, hides inventory.Hides) {
	// Crossplane's fields are merged from two maps, so they have no one path.
	prefix := ""
	if r.Fields == r.Object.Spec() {
		prefix = "spec."
	}
	if unread := schema.Of(kind).Check(prefix, r.Fields); unread != nil {
		r.Meta.Doubt = cmp.Or(r.Meta.Doubt, unread.Doubt(r.Meta.Address))
		gap := unread.Gap(r.Meta.Address, r.Meta.Unit)
		gap.Hides = hides
		r.Out.Gaps = append(r.Out.Gaps, gap)
	}
	if r.Fields.Rest() != "" {
		r.Doubt("may have fields that are not known", hides)
	}
}

// Exclusive puts the object in doubt if n sets both of two fields, of which its operator takes only one. Call it before Meta is used.
func (r *Resource) Exclusive(n *inventory.Node, a, b string, hides inventory.Hides) {
	isSet := func(field *inventory.Node) bool { return field.Text != "" || len(field.Items) > 0 }
	if isSet(n.Get(a)) && isSet(n.Get(b)) {
		r.Doubt("sets both "+a+" and "+b+", which "+r.Meta.Operator+" refuses", hides)
	}
}

// Doubt weakens what rests on the object, and lists it. what completes a sentence whose subject is the object.
func (r *Resource) Doubt(what string, hides inventory.Hides) {
	r.Meta.Doubt = cmp.Or(r.Meta.Doubt, inventory.Guess(r.Meta.Address+" "+what))
	r.Unread("it "+what, hides)
}

// Unread lists the object as not read, and returns what has been collected.
func (r *Resource) Unread(reason string, hides inventory.Hides) *inventory.Inventory {
	r.Out.Gaps = append(r.Out.Gaps, &inventory.Gap{What: r.Meta.Address, Reason: reason, Origin: r.Meta.Origin, Unit: r.Meta.Unit, Hides: hides})
	return r.Out
}

// LooksUp is Unread for an object that only observes a resource.
func (r *Resource) LooksUp(hides inventory.Hides) *inventory.Inventory {
	return r.Unread("it only looks up a resource whose settings are elsewhere", hides)
}

// Text is a value that stands where the object does.
func (r *Resource) Text(s string) inventory.Value { return inventory.Text(s, r.Meta.Origin) }

// Required reads a field that the API insists on. A fragment may leave it out, and it is then unknown.
func (r *Resource) Required(key string) inventory.Value { return r.Fields.Value(key).Or(sym.Anything) }

// Ambient is the account, project or region that a controller works in. Objects that are deployed together
// and sign in alike share it.
func (r *Resource) Ambient(label, signIn string, shape *sym.Shape) string {
	group := r.Meta.Operator + " " + r.Meta.Unit.Top().Dir + r.Meta.Unit.InEnvironment()
	return r.Env.Symbols.New(sym.Symbol{
		Key: group + " " + label + " " + signIn, Group: group, Label: label, Kind: sym.Ambient, Shape: shape,
		Needs: "the " + label + " that " + r.Meta.Operator + " works in",
	})
}

// Minted is an id that the cloud gives the resource. id tells that from others of its deployment.
func (r *Resource) Minted(what, id string, shape *sym.Shape) string {
	return r.Env.Symbols.New(sym.Symbol{
		Key:   r.Meta.Operator + " " + r.Meta.Unit.Top().Dir + r.Meta.Unit.InEnvironment() + " " + id + " " + what,
		Label: what + " of " + r.Env.Symbols.Show(r.Object.Name.Text), Kind: sym.Minted, Shape: shape,
		Needs: "the " + what + " that the cloud gave " + r.Env.Symbols.Show(r.Meta.Address),
	})
}

// Blocks returns a field that one API version writes as a list and another as a single object.
func Blocks(n *inventory.Node) []*inventory.Node {
	switch {
	case n.Kind == inventory.Map:
		return []*inventory.Node{n}
	case n.Rest() != "":
		return append(slices.Clip(n.Items), &inventory.Node{Kind: inventory.Unknown, Text: n.Rest(), Origin: n.Origin})
	}
	return n.Items
}

// block is Blocks for a field that has at most one.
func block(n *inventory.Node) *inventory.Node {
	if blocks := Blocks(n); len(blocks) > 0 {
		return blocks[0]
	}
	return n
}
