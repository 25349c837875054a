package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// The files that a runner adds to a stack.
const (
	backendFile   = "\x00backend.tf"
	generatedFile = "generated.auto.tfvars.json"
)

// ReadStack reads a root module as a program: its backend and the providers that it uses. dir is "" when the module is not in view.
func (l *Loader) ReadStack(dir string, in Inputs, run inventory.Run) (*inventory.Stack, *inventory.Gap) {
	stack := &inventory.Stack{Run: run}
	sources := &Sources{}
	if dir != "" && l.Module(dir) != nil {
		stack.Dir = dir
		sources = l.Sources(dir, nil)
	}
	// The backend is evaluated with the stack, since OpenTofu lets it use variables and locals.
	sources.texts = append(sources.texts, eval.File{Name: backendFile, Text: []byte("terraform {\n" + run.BackendText.Text + "\n}\n")})
	m := sources.Parse()
	var gap *inventory.Gap
	if i := slices.IndexFunc(m.Errors, func(e eval.FileError) bool { return e.Pos.File == backendFile }); i >= 0 {
		stack.Override = &inventory.Client{Origin: run.BackendText.Origin}
		gap = &inventory.Gap{What: "backendConfig.customConfiguration", Reason: m.Errors[i].Reason, Origin: inText(run.BackendText, m.Errors[i].Pos, nil, "")}
		own := *m // others may share the module
		own.Errors = slices.Delete(slices.Clone(m.Errors), i, i+1)
		m = &own
	}
	in.Run, in.Terragrunt = &run, false
	r := l.newReader(m, in, nil)
	for _, b := range r.root.Top().Backends() {
		c := client(b)
		c.Reference = b.FirstReference()
		if inventory.Locate(c.Origin).At.File != backendFile {
			stack.Backend = cmp.Or(stack.Backend, c)
			continue
		}
		c.Args.Walk(func(path []string, n *inventory.Node) { n.Origin = inText(run.BackendText, n.Origin, path, n.Text) })
		c.Origin = c.Args.Origin
		if c.Reference != nil {
			c.Reference = inText(run.BackendText, c.Reference, nil, "")
		}
		stack.Override = c
	}
	stack.Providers = r.providers()
	hidden := slices.ContainsFunc(r.root.Gaps(), func(g *inventory.Gap) bool { return g.Hides != 0 })
	stack.Read = stack.Dir != "" && !hidden && run.Generated.Text == ""
	return stack, gap
}

// inText moves a place in backendFile to the value that holds its text. A variable's value stays where it is written.
func inText(text inventory.Value, o inventory.Origin, path []string, value string) inventory.Origin {
	at := inventory.Locate(o).At
	if at.File != backendFile {
		return at
	}
	at.Line--
	return inventory.Inside(text.Origin, at, slices.Clone(path), value)
}

// providers lists those that some block uses.
func (r *reader) providers() (all []*inventory.Client) {
	var seen []*eval.Block
	r.root.Top().Walk(func(s *eval.Scope) {
		for _, d := range s.Declarations() {
			if p := d.Provider(); !slices.Contains(seen, p) {
				seen = append(seen, p)
				c := client(p)
				c.Version, c.VersionAt = r.providerVersion(p.Type)
				c.Version = c.Version.Newest()
				all = append(all, c)
			}
		}
	})
	return all
}

func client(b *eval.Block) *inventory.Client {
	args := b.Args()
	return &inventory.Client{Type: b.Type, Args: args, Origin: args.Origin}
}

// providerVersion is the locked version of a provider, or else what every module's constraint allows.
func (r *reader) providerVersion(name string) (version.Range, inventory.Origin) {
	if locked, at := r.Sources(r.module.Dir, []string{".terraform.lock.hcl"}).Parse().LockedVersion(name); locked != "" {
		return version.Tag(locked), at
	}
	var constraints []string
	var origin inventory.Origin
	newest := version.Any.Max + 1
	r.root.Top().Walk(func(s *eval.Scope) {
		if constraint, at := s.Module.Constraint(name); constraint != "" {
			constraints = append(constraints, constraint)
			if allowed := version.Terraform(constraint).Max; allowed < newest {
				newest, origin = allowed, at
			}
		}
	})
	return version.Terraform(strings.Join(constraints, ",")), origin
}
