package terraform

import (
	"cmp"
	"path"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// provisioners asks for the commands that a resource runs to be followed, if they could set up identity. Each is a gap until it is.
func (r *reader) provisioners(b *eval.Block) {
	for _, p := range b.Provisioners(source.CommandMatters) {
		if p.OnDestroy {
			continue
		}
		gap := &inventory.Gap{What: b.Address(), Reason: "its provisioner runs commands that are not followed", Origin: p.At, Hides: source.CommandHides(p.Command)}
		gap.Quiet = gap.Hides == 0 // what it changes says so itself
		r.Gaps = append(r.Gaps, gap)
		meta := r.meta(b)
		// What a registry module runs is left to its model.
		if meta.Module != nil {
			continue
		}
		c := &source.Command{Text: p.Command, Start: p.Start, Lines: p.Lines, Dir: files.Join(r.module.Dir, p.Dir), Doubt: meta.Doubt, Gap: gap}
		c.Foreign = !isShell(p.Interpreter) || !r.Symbols.Known(p.Dir) || p.Environment.Rest() != ""
		if len(meta.When) > 0 {
			c.Doubt = cmp.Or(c.Doubt, inventory.Guess(b.Address()+" may not be created"))
		}
		for _, v := range p.Environment.Items {
			c.Environment = append(c.Environment, source.Variable{Name: v.Key, Value: v.Text})
		}
		r.Commands = append(r.Commands, c)
	}
}

// isShell reports whether an interpreter argument names a POSIX shell. Without one, Terraform runs /bin/sh.
func isShell(interpreter *inventory.Node) bool {
	return interpreter.Kind == inventory.Absent || slices.ContainsFunc(interpreter.Values(), func(word inventory.Value) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(word.Text))
	})
}
