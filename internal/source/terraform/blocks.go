package terraform

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// What the readers of resource types and their schemas share.

// blocks returns nested blocks, which JSON configuration may write as a single object.
func blocks(n *inventory.Node) []*inventory.Node {
	if n.Kind == inventory.Map {
		return []*inventory.Node{n}
	}
	return n.Items
}

// block descends through nested blocks of which there is at most one.
func block(n *inventory.Node, types ...string) *inventory.Node {
	if items := blocks(n); len(items) > 0 {
		n = items[0]
	} else if n.Kind == inventory.List {
		// A dynamic block that may or may not be there.
		n = inventory.Value{Text: n.Open, Set: sym.Maybe.And(sym.Of(n.Open != "")), Origin: n.Origin}.Node(n.Key)
	}
	if len(types) == 0 {
		return n
	}
	return block(n.Get(types[0]), types[1:]...)
}

// attribute returns a computed attribute as a Value placed at its resource.
func attribute(b *eval.Block, path string) inventory.Value {
	return inventory.Text(b.Attr(path), b.Meta().Origin)
}

func isData(b *eval.Block) bool { return strings.HasPrefix(b.Type, "data.") }

// orTwin makes a data source read from the resource of this root that has its name.
func orTwin(own attributes) attributes {
	out := attributes{}
	for path, compute := range own {
		out[path] = func(b *eval.Block) any {
			if twin := b.Twin("name"); twin != nil {
				return twin.Attr(path)
			}
			return compute(b)
		}
	}
	return out
}

func argument(name string) func(*eval.Block) any {
	return func(b *eval.Block) any { return b.Attr(name) }
}

func minted(path string, shape *sym.Shape) func(*eval.Block) any {
	return func(b *eval.Block) any { return b.ID(path, shape) }
}
