package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Schema computes attributes that a provider fills in, by resource type and
// then by path, such as "identity.0.oidc.0.issuer". A function returns a
// string, a []string or a map[string]string, or nil to leave the attribute alone.
type Schema map[string]map[string]func(*Block) any

// A Block is one instance of a resource, module call, provider or nested block.
type Block struct {
	Type string

	env         *env
	body        *hclsyntax.Body
	def         hcl.Range
	address     string
	declaration *hclsyntax.Block
	when        []string
	unsure      bool

	resource *Block // the resource that holds it, or itself
	path     string // from the resource down, ending in a dot
	child    *Scope // of a module call
	nested   map[string][]*Block
}

func (b *Block) id() string { return b.env.Root.key() + "\x00" + b.address }

func (b *Block) conditional() bool { return b.unsure }

func (b *Block) names() ([]string, bool) {
	names := b.arguments()
	if b.resource != nil {
		for path := range b.env.opts.Computed[b.resource.Type] {
			if rest, ok := strings.CutPrefix(path, b.path); ok {
				name, _, _ := strings.Cut(rest, ".")
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), false
}

// arguments lists what is configured, without Terraform's own settings.
func (b *Block) arguments() []string {
	names := slices.Collect(maps.Keys(b.body.Attributes))
	for _, inner := range b.body.Blocks {
		names = append(names, nestedType(inner))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		if strings.HasPrefix(b.path, "provisioner.") {
			return name != "command" && name != "inline"
		}
		return b.path == "" && slices.Contains([]string{"count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"}, name)
	})
}

// argument is the configured value, or null.
func (b *Block) argument(name string) cty.Value {
	attr := b.body.Attributes[name]
	if attr == nil {
		return null
	}
	return b.env.once(strings.TrimPrefix(b.address, b.env.prefix)+"."+name, attr.NameRange, func() cty.Value { return b.env.must(attr.Expr) })
}

// attr is what a reference reads. Configuration comes before state, which fills only what is left open.
func (b *Block) attr(name string) cty.Value {
	var computed map[string]func(*Block) any
	if b.resource != nil {
		computed = b.env.opts.Computed[b.resource.Type]
	}
	if compute := computed[b.path+name]; compute != nil {
		v := b.env.once("computed "+b.address+"."+name, b.def, func() cty.Value { return fromGo(compute(b.resource)) })
		if !v.IsNull() {
			return v
		}
	}
	if slices.Contains(outputAttributes[b.Type], name) && b.env.opts.Outputs != nil {
		if v := b.env.once("outputs of "+b.address, b.def, func() cty.Value {
			if other := b.env.opts.Outputs(b); other != nil {
				return objectVal(other)
			}
			return null
		}); !v.IsNull() {
			return v
		}
	}
	if v := b.argument(name); !v.IsNull() {
		return v
	}
	blocks := b.blocks(name)
	for path := range computed {
		if len(blocks) == 0 && strings.HasPrefix(path, b.path+name+".0.") {
			blocks = []*Block{b.inner(name, 0, b.env, &hclsyntax.Body{}, b.def)}
		}
	}
	if len(blocks) > 0 {
		items := make([]cty.Value, len(blocks))
		for i, inner := range blocks {
			items[i] = objectVal(inner)
		}
		return cty.TupleVal(items)
	}
	if v, ok := b.stored(b.path + name); ok {
		return v
	}
	looked := b.resource != nil && strings.HasPrefix(b.resource.Type, "data.")
	return b.env.symbol(b.address+"."+name, sym.Symbol{Filled: looked, Needs: b.needsState(), NeedsFiles: true})
}

var outputAttributes = map[string][]string{"data.terraform_remote_state": {"outputs"}, "data.tfe_outputs": {"values", "nonsensitive_values"}}

func fromGo(v any) cty.Value {
	switch v := v.(type) {
	case string:
		return cty.StringVal(v)
	case []string:
		items := make([]cty.Value, len(v))
		for i, s := range v {
			items[i] = cty.StringVal(s)
		}
		return cty.TupleVal(items)
	case map[string]string:
		attrs := map[string]cty.Value{}
		for key, s := range v {
			attrs[key] = cty.StringVal(s)
		}
		return cty.ObjectVal(attrs)
	}
	return null
}

func (b *Block) needsState() string {
	if outputAttributes[b.Type] != nil {
		return "the root module whose outputs " + b.address + " reads, added to the paths"
	}
	return "the state or a plan of the root module " + b.env.Root.name + " (--state)"
}

func (b *Block) inner(name string, i int, e *env, body *hclsyntax.Body, def hcl.Range) *Block {
	e.spend(stepsPerInstance)
	index := strconv.Itoa(i)
	return &Block{env: e, body: body, def: def, address: b.address + "." + name + "[" + index + "]", resource: b.resource, path: b.path + name + "." + index + "."}
}

// blocks expands the nested blocks of one type, dynamic ones too.
func (b *Block) blocks(name string) []*Block {
	if out, ok := b.nested[name]; ok {
		return out
	}
	if b.nested == nil {
		b.nested = map[string][]*Block{}
	}
	b.nested[name] = nil // a block that reads itself finds nothing
	var out []*Block
	for _, def := range b.body.Blocks {
		if nestedType(def) != name {
			continue
		}
		forEach := def.Body.Attributes["for_each"]
		if def.Type != "dynamic" || forEach == nil {
			out = append(out, b.inner(name, len(out), b.env, def.Body, def.DefRange()))
			continue
		}
		iterator := name
		if attr := def.Body.Attributes["iterator"]; attr != nil {
			iterator = hcl.ExprAsKeyword(attr.Expr)
		}
		for _, en := range b.env.keyed(forEach.Expr, false) {
			for _, content := range def.Body.Blocks {
				inner := b.inner(name, len(out), b.env.with(iterator, en.pair(), site{b.env, forEach.Expr}), content.Body, def.DefRange())
				inner.unsure = en.when != ""
				if inner.unsure {
					inner.when = []string{en.when}
				}
				out = append(out, inner)
			}
		}
	}
	b.nested[name] = out
	return out
}

// Address is the instance's address. Inside a foreign module it is that of the module call.
func (b *Block) Address() string {
	if b.env.foreign() {
		return b.env.call.Address()
	}
	return b.address
}

// Meta describes the instance for the inventory.
func (b *Block) Meta() inventory.Meta {
	m := inventory.Meta{Address: b.Address(), Origin: b.env.at(b.def), When: b.when, Doubt: inventory.Guess(b.env.doubt)}
	if len(b.when) > 0 {
		m.Gates = b.env.gates(b.declaration.Body)
	}
	for s := b.env.Scope; s.foreign(); s = s.call.env.Scope {
		m.Module = &inventory.Module{Declares: s.Module.Declares, Source: s.source, Versions: s.versions, Inner: strings.TrimPrefix(b.address, s.prefix)}
		if v, ok := s.preset["model_version"]; ok && v.Type() == cty.Number {
			number, _ := v.AsBigFloat().Int64()
			m.Module.Major = int(number / 1000)
		}
	}
	return m
}

// Scope is the module instance that holds the block.
func (b *Block) Scope() *Scope { return b.env.Scope }

// Symbols is the run's symbol table.
func (b *Block) Symbols() *sym.Table { return b.env.table }

// Provider returns the configuration of a resource's provider.
func (b *Block) Provider() *Block { return b.env.providerOf(b.declaration) }

// Text is a configured scalar argument, or "".
func (b *Block) Text(name string) string {
	text, _ := primitive(b.argument(name))
	return text
}

// Attr reads a scalar attribute as a reference would, by a path such as "identity.0.oidc.0.issuer".
func (b *Block) Attr(path string) string {
	v := objectVal(b)
	for step := range strings.SplitSeq(path, ".") {
		var err error
		if v, err = b.env.index(v, cty.StringVal(step)); err != nil {
			return sym.Anything
		}
	}
	text, _ := primitive(v)
	return text
}

// ID is an id that only the cloud knows: from state if there is one, or else a
// symbol. A managed resource's differs from every other's; a data source's may be any.
func (b *Block) ID(path string, shape *sym.Shape) string {
	if text := b.Stored(path); text != "" {
		return text
	}
	s := sym.Symbol{Kind: sym.Minted, Shape: shape, Needs: b.needsState(), NeedsFiles: true, Label: b.Address() + "." + path}
	s.Part = b.env.opts.Computed[b.Type][path] == nil
	if strings.HasPrefix(b.Type, "data.") || shape == nil {
		s.Kind = sym.Free
		s.Text = true
		s.Filled = true
	}
	return b.env.symbol(b.address+"."+path, s).AsString()
}

// Ambient is the symbol for an account, region, tenant or project. Blocks that give the same key share it.
func (b *Block) Ambient(label, key string, shape *sym.Shape) string {
	return b.env.symbol(label+"\x00"+key, sym.Symbol{Kind: sym.Ambient, Shape: shape, Label: label, Needs: b.needsState(), NeedsFiles: true}).AsString()
}

// Twin returns the managed resource of this root that a data source looks up, going by one argument.
func (b *Block) Twin(argument string) *Block {
	want, managed := b.Text(argument), strings.TrimPrefix(b.Type, "data.")
	var found []*Block
	b.env.top.Walk(func(s *Scope) {
		for _, d := range s.Declarations() {
			if s.spend(1) && d.Type == managed && s.spend(len(d.Instances())) {
				found = append(found, d.Instances()...)
			}
		}
	})
	found = slices.DeleteFunc(found, func(other *Block) bool { return b.env.table.Equal(other.Attr(argument), want) != sym.Yes })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// Arg returns an argument, or the list of nested blocks of that type.
func (b *Block) Arg(name string) *inventory.Node {
	here := b.env.at(b.def)
	if attr := b.body.Attributes[name]; attr != nil {
		o := &origin{site: site{b.env, attr.Expr}, name: attr.NameRange}
		return b.env.node(name, b.env.plain(b.argument(name)), o)
	}
	blocks := b.blocks(name)
	if len(blocks) == 0 {
		return &inventory.Node{Key: name, Origin: here}
	}
	list := inventory.NewList(name, b.env.at(blocks[0].def))
	for _, inner := range blocks {
		if inner.unsure {
			list.Open += inner.when[0]
		} else {
			list.Items = append(list.Items, inner.Args())
		}
	}
	return list
}

// Value returns a scalar argument with its origin.
func (b *Block) Value(name string) inventory.Value { return b.Arg(name).Value() }

// Source is an argument as it is written, or "".
func (b *Block) Source(name string) string {
	attr := b.body.Attributes[name]
	if attr == nil {
		return ""
	}
	return string(attr.Expr.Range().SliceBytes(b.env.Module.sources[attr.Expr.Range().Filename]))
}

// Decoded returns the text of an argument that is base64.
func (b *Block) Decoded(name string) inventory.Value {
	value := b.Value(name)
	if v, err := b.env.apply("base64decode", []cty.Value{cty.StringVal(value.Text)}); err == nil {
		value.Text, _ = primitive(v)
	}
	return value
}

// Args returns everything that is configured.
func (b *Block) Args() *inventory.Node {
	n := inventory.NewMap("", b.env.at(b.def))
	for _, name := range b.arguments() {
		if arg := b.Arg(name); arg.Present() != sym.No {
			n.Items = append(n.Items, arg)
		}
	}
	return n
}

// node converts a value whose origin is o.
func (r *Root) node(key string, v cty.Value, o *origin) *inventory.Node {
	n := &inventory.Node{Key: key, Origin: o}
	n.Text, _ = primitive(v)
	o.text = n.Text
	switch {
	case v.IsNull():
		n.Kind = inventory.Null
	case v.Type() == cty.Bool:
		n.Kind = inventory.Bool
	case v.Type() == cty.Number:
		n.Kind = inventory.Number
	case v.Type() == cty.String:
		n.Kind = inventory.String
	default:
		n.Kind = inventory.List
		if isMap(v) {
			n.Kind = inventory.Map
		}
		for key, item := range v.Elements() {
			name := ""
			if isMap(v) {
				name = key.AsString()
			}
			n.Append(r.table, r.node(name, item, o.below(name)))
		}
	}
	return n
}
