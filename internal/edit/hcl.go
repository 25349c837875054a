package edit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

func (d *document) planHCL(e Edit, at int) error {
	body := d.parseHCL()
	if body == nil {
		return errNoPlace
	}
	// Only the top-level block that holds the offset is searched, since a file may have thousands.
	var within hclsyntax.Node = body
	if i := slices.IndexFunc(body.Blocks, func(b *hclsyntax.Block) bool { return b.Range().ContainsOffset(at) }); i >= 0 {
		within = body.Blocks[i]
	}
	// chain leads from a top-level block or argument to what is at the offset.
	var chain []hclsyntax.Node
	_ = hclsyntax.VisitAll(within, func(n hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
		if _, isBody := n.(*hclsyntax.Body); !isBody && n.Range().ContainsOffset(at) && (len(chain) > 0 || isEntry(n)) {
			chain = append(chain, n)
		}
		return nil
	})
	if len(chain) == 0 {
		return errNoPlace
	}
	top := chain[0].Range()
	switch {
	case e.Add != "":
		d.add(d.nextLine(top.End.Byte), e.Add)
		return nil
	case e.Remove:
		d.removeBlock(top)
		return nil
	case e.Nest != nil:
		d.insertLines(d.lineStart(top.End.Byte-1), "\n"+indent(string(hclwrite.Format([]byte(d.body(inventory.NewMap("", nil, e.Nest))))), "  "))
		return nil
	case e.Copy != "":
		return d.copyBlock(chain[0], e)
	}
	for _, n := range chain {
		if inner, ok := d.heredoc(n); ok && at >= inner.start && e.Value != nil {
			return d.replaceText(at, e.Old, e.Value)
		} else if ok && at >= inner.start {
			start, end := d.documentAround(at)
			if e.Merge != nil {
				e.Merge = d.interpolated(e.Merge)
			}
			return d.planYAML(e, at, max(start, inner.start), min(end, inner.end))
		}
	}
	if e.Value != nil {
		return d.replaceExpression(chain, at, e)
	}
	if e.Beside != "" {
		return d.planBeside(chain, at, e)
	}
	return d.planContainer(chain, e)
}

func isEntry(n hclsyntax.Node) bool {
	_, isBlock := n.(*hclsyntax.Block)
	_, isAttribute := n.(*hclsyntax.Attribute)
	return isBlock || isAttribute
}

func isResource(block *hclsyntax.Block) bool {
	return block.Type == "resource" && len(block.Labels) == 2
}

func (d *document) heredoc(n hclsyntax.Node) (region, bool) {
	at := n.Range()
	if _, isTemplate := n.(*hclsyntax.TemplateExpr); !isTemplate || !strings.HasPrefix(d.text[at.Start.Byte:], "<<") {
		return region{}, false
	}
	return region{d, d.nextLine(at.Start.Byte), d.lineStart(at.End.Byte - 1)}, true
}

func (d *document) replaceExpression(chain []hclsyntax.Node, at int, e Edit) error {
	i := slices.IndexFunc(chain, func(n hclsyntax.Node) bool { return !isEntry(n) && n.Range().Start.Byte == at })
	if i < 0 {
		return d.replaceText(at, e.Old, e.Value)
	}
	if d.text[at] == '"' && e.Value.Kind == inventory.String {
		// Text that does not give the old value holds more than the value, which must not be lost.
		if err := d.replaceText(at, e.Old, e.Value); err != nil {
			return err
		}
		if last := len(d.splices) - 1; d.table.HasToken(d.splices[last].text) {
			d.splices = d.splices[:last]
		} else {
			return nil
		}
	}
	d.replace(chain[i].Range(), d.expression(e.Value))
	return nil
}

func (d *document) replace(at hcl.Range, text string) {
	d.put(at.Start.Byte, at.End.Byte, strings.TrimLeft(indent(strings.TrimPrefix(string(hclwrite.Format([]byte("a = "+text))), "a = "), d.indentAt(at.Start.Byte)), " \t"))
}

func (d *document) planContainer(chain []hclsyntax.Node, e Edit) error {
	for i, n := range slices.Backward(chain) {
		block, isBlock := n.(*hclsyntax.Block)
		object, isObject := n.(*hclsyntax.ObjectConsExpr)
		if !isBlock && !isObject {
			continue
		}
		e.Up--
		switch {
		case e.Up >= 0:
		case e.Drop && i > 0:
			d.removeEntry(n.Range())
			return nil
		case e.Merge == nil:
			return errNoPlace
		case isObject && (!e.Existing || itemOf(object, e.Merge.Items[0].Key) != nil):
			return d.mergeExpression(object, e.Merge)
		case isBlock && (!e.Existing || block.Body.Attributes[e.Merge.Items[0].Key] != nil):
			if i == 0 && isResource(block) && strings.HasPrefix(block.Labels[0], "kubernetes_") && block.Labels[0] != "kubernetes_manifest" {
				e.Merge = typed(e.Merge)
			}
			return d.mergeBlock(block, e.Merge)
		default:
			return errNoPlace
		}
	}
	return errNoPlace
}

func (d *document) removeBlock(at hcl.Range) {
	start, end := d.lineStart(at.Start.Byte), d.nextLine(at.End.Byte)
	if strings.HasSuffix(d.text[:start], "\n\n") {
		start--
	} else if start == 0 && strings.HasPrefix(d.text[end:], "\n") {
		end++
	}
	d.put(start, end, "")
}

// removeEntry deletes an argument, item or nested block, with its comma, and its lines if it has them to itself.
func (d *document) removeEntry(at hcl.Range) {
	start, end := at.Start.Byte, at.End.Byte
	end += len(trailer.FindString(d.text[end:]))
	if d.startsLine(start) && end == d.lineEnd(end) {
		start = d.lineStart(start)
		end = d.nextLine(end)
	}
	d.put(start, end, "")
}

var trailer = lazy.Compile(`^ *,? *`)

func (d *document) copyBlock(n hclsyntax.Node, e Edit) error {
	block, ok := n.(*hclsyntax.Block)
	if !ok || !isResource(block) || block.Body.Attributes["for_each"] != nil || block.Body.Attributes["count"] != nil {
		return errNoPlace
	}
	// What the block does not set is for another kind of block.
	set := inventory.NewMap("", nil, slices.DeleteFunc(slices.Clone(e.Merge.Items), func(n *inventory.Node) bool { return block.Body.Attributes[n.Key] == nil })...)
	at := block.Range()
	twin := &document{File: d.File, table: d.table}
	twin.put(0, at.Start.Byte, "")
	twin.replace(block.LabelRanges[1], `"`+e.Copy+`"`)
	if err := twin.mergeBlock(block, set); err != nil {
		return err
	}
	text, err := twin.splices.apply(d.text[:at.End.Byte])
	d.add(d.nextLine(at.End.Byte), text+"\n")
	return err
}
