package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/idpath/idpath/internal/model/inventory"
)

// A Provisioner is a block that runs a command. Source: "local-exec provisioner" in Terraform's documentation.
type Provisioner struct {
	At      inventory.Pos
	Command string
	// Start is where the command's first line is written. With Lines set, the others follow it in the file.
	Start inventory.Pos
	Lines bool
	// OnDestroy is set for one that runs only when its resource goes.
	OnDestroy bool
	// Dir, Interpreter and Environment are as its arguments give them.
	Dir                      string
	Interpreter, Environment *inventory.Node
}

// Provisioners lists a resource's. Their settings are evaluated only for a command that is wanted.
func (b *Block) Provisioners(wanted func(command string) bool) (all []Provisioner) {
	for _, block := range b.blocks("provisioner") {
		p := *block
		p.env = p.env.with("self", objectVal(b), site{})
		command := p.Text("command")
		if !wanted(command) {
			continue
		}
		expr := p.body.Attributes["command"].Expr
		found := Provisioner{
			At: p.env.at(p.def), Command: command, Start: p.env.at(expr.Range()),
			Dir: p.Text("working_dir"), Interpreter: p.Arg("interpreter"), Environment: p.Arg("environment"),
		}
		if when := p.body.Attributes["when"]; when != nil {
			found.OnDestroy = traversalName(when.Expr) == "destroy"
		}
		// A heredoc starts on the next line. A part of it that holds several lines would shift the rest.
		if _, isText := expr.(*hclsyntax.TemplateExpr); isText && !p.env.foreign() && expr.Range().End.Line-expr.Range().Start.Line-1 == strings.Count(command, "\n") {
			found.Lines = true
			found.Start = inventory.Pos{File: found.Start.File, Line: found.Start.Line + 1, Column: 1}
		}
		all = append(all, found)
	}
	return all
}
