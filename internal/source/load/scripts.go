package load

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform"
)

// finish has the formats that need the roots read their files. Their requests are left for follow.
func (l *loader) finish(ctx context.Context, env *source.Env) {
	env.Declared = &inventory.Inventory{}
	for _, j := range l.jobs {
		env.Declared.Add(&j.result.Inventory)
	}
	env.FindsEnvironments = l.FindEnvironments
	env.Reads = l.noteOnce
	env.Environments = func(dir string) (names []string) {
		for _, p := range l.terraform.Peers {
			if p.Dir() == dir && !p.Inputs.Terragrunt {
				names = append(names, p.Inputs.Name)
			}
		}
		return names
	}
	outputs := map[*terraform.Peer]*inventory.Node{}
	env.Outputs = func(dir, environment string) *inventory.Node {
		p := l.terraform.Peers[slices.IndexFunc(l.terraform.Peers, func(p *terraform.Peer) bool { return p.Dir() == dir && p.Inputs.Name == environment })]
		if _, done := outputs[p]; !done {
			outputs[p] = l.terraform.Outputs(p)
		}
		return outputs[p]
	}
	l.followCommands(ctx, env)
	for _, f := range l.formats {
		if f.Finish == nil || len(l.tree.claimed[f]) == 0 {
			continue
		}
		j := l.newJob(l.fs.Rel(l.tree.claimed[f][0]), nil, func(context.Context) *source.Result { return f.Finish(env) })
		l.run(ctx, j)
		l.tree.inputs = append(l.tree.inputs, j.result.Used...)
		l.rewrites = append(l.rewrites, j.result.Rewrites...)
		l.admit(&j.result.Requests)
		clear(l.bearing) // the manifests that may change its answers are still to be read
	}
}

// noteOnce is note for an environment that has no files of its own.
func (l *loader) noteOnce(e inventory.Environment) bool {
	if e.Name != "" && !slices.ContainsFunc(l.found, func(other inventory.Environment) bool { return other.Name == e.Name }) {
		l.found = append(l.found, e)
	}
	return !l.skips(e.Name)
}

// admit drops the requests for what the user has excluded, and records the environments of the others.
func (l *loader) admit(asked *source.Requests) {
	asked.Charts = slices.DeleteFunc(asked.Charts, func(c *source.Chart) bool {
		// A chart's own values files say more than a command whose values are not in view.
		isOpen := slices.ContainsFunc(c.Values, func(layer *inventory.Node) bool { return layer.Rest() != "" })
		return c.Path != "" && (l.Excludes(c.Path) || isOpen && (len(c.Sets) == 0 || len(l.valuesEnvironments(c.Path)) > 0))
	})
	for _, c := range asked.Charts {
		c.Namespace = c.Namespace.Else(l.defaultNamespace)
		if name := c.Unit.Environment; name != "" && c.Path != "" {
			l.note(inventory.Environment{Name: name, Chart: l.fs.Rel(c.Path), Files: l.relative(c.Files)})
		}
		l.noteOnce(inventory.Environment{Name: c.Unit.Environment})
	}
	asked.Folders = slices.DeleteFunc(asked.Folders, func(f *source.Folder) bool {
		return l.Excludes(f.Dir) || !l.noteOnce(inventory.Environment{Name: f.Environment})
	})
	asked.Files = slices.DeleteFunc(asked.Files, func(f *source.File) bool {
		return l.Excludes(f.Path) || !l.noteOnce(inventory.Environment{Name: f.Environment})
	})
}

// readDocuments reads the objects that a script has made of its files.
func (l *loader) readDocuments(f *source.File) *source.Result {
	result := &source.Result{Used: append([]string{f.Path}, f.From...)}
	l.addObjects(f.Documents, f.Apply, result)
	for _, o := range result.Objects {
		o.Patch = f.Patch
	}
	return result
}

// rewritten applies to some documents what scripts do to the files that those come from. It returns a doubt for an edit that is not followed.
func (l *loader) rewritten(docs []*inventory.Node, from []string) (doubt *inventory.Doubt) {
	for _, edit := range l.rewrites {
		if !slices.Contains(from, edit.Path) {
			continue
		}
		doubt = cmp.Or(doubt, inventory.Guess(edit.Doubt))
		for _, doc := range docs {
			doc.Walk(func(_ []string, n *inventory.Node) {
				if edit.Old != "" && len(n.Text)+strings.Count(n.Text, edit.Old)*len(edit.New) < maxRewritten {
					n.Text = strings.ReplaceAll(n.Text, edit.Old, edit.New)
				}
			})
		}
	}
	return doubt
}

// maxRewritten is far more than any name or id.
const maxRewritten = 4 << 10

// readScripted reads a release that a script installs. A chart that is not in view goes unmentioned unless its values bear on identity.
func (l *loader) readScripted(ctx context.Context, c *source.Chart) *source.Result {
	for _, edit := range l.rewrites {
		isLayer := slices.Contains(c.Files, edit.Path)
		if isLayer && edit.Doubt != "" || !isLayer && c.Path != "" && files.Within(edit.Path, c.Path) && l.wholeOf(edit.Path) == c.Path {
			c.Doubt = cmp.Or(c.Doubt, inventory.Guess("a script edits "+l.fs.Rel(edit.Path)+" before it is installed"))
		}
	}
	result := l.helm.Read(ctx, c)
	result.Used = append(result.Used, c.Files...)
	release := result.Releases[0]
	bears := c.Path != ""
	release.Values.Walk(func(_ []string, n *inventory.Node) {
		bears = bears || inventory.IsIdentityKey(n.Key) || n.Key == inventory.AzureUse
	})
	if !bears {
		result.Gaps = nil
	}
	return result
}

// leftOverValues reads the environments of a chart that only scripts install, for the values files that none of them names.
func (l *loader) leftOverValues(dir string) []*job {
	var named []string
	for _, j := range l.jobs {
		if j.chart == dir && !j.scripted {
			return nil
		}
		for _, c := range j.result.Charts {
			if c.Scripted && c.Path == dir {
				named = append(named, c.Files...)
			}
		}
	}
	if !slices.ContainsFunc(l.jobs, func(j *job) bool { return j.chart == dir }) {
		return nil
	}
	jobs := l.environmentJobs(dir, named)
	for _, j := range jobs {
		j.path = ""
	}
	return jobs
}

// addLeftOvers adds the environments of a root whose variable files no script names.
func (l *loader) addLeftOvers(r *root) {
	asked := slices.Clone(r.asked)
	found := slices.DeleteFunc(l.variableEnvironments(r), func(e *source.Root) bool { return e.Environment == "" })
	own := func(e *source.Root) string { return e.VarFiles[len(e.VarFiles)-1] }
	for _, e := range found {
		if !slices.ContainsFunc(asked, func(a *source.Root) bool {
			return a.Environment == e.Environment || slices.Contains(a.VarFiles, own(e))
		}) {
			r.asked = append(r.asked, e)
		}
	}
	for _, a := range asked {
		if a.Environment != "" || len(a.VarFiles) == 0 || len(r.asked) == len(asked) {
			continue
		}
		a.Environment, _, _ = strings.Cut(filepath.Base(own(a)), ".")
		if i := slices.IndexFunc(found, func(e *source.Root) bool { return slices.Contains(a.VarFiles, own(e)) }); i >= 0 {
			a.Environment = found[i].Environment
		}
	}
}

// takeScripted notes the variables whose defaults scripts replace, and drops the requests that say nothing else of this root.
func (r *root) takeScripted() {
	r.asked = slices.DeleteFunc(r.asked, func(request *source.Root) bool {
		for name, needs := range request.Unsettled {
			if r.inputs.Unsettled == nil {
				r.inputs.Unsettled = map[string]string{}
			}
			r.inputs.Unsettled[name] = cmp.Or(r.inputs.Unsettled[name], needs)
		}
		gives := func(v source.Variable) bool { return r.files.Takes(v.Name) }
		isIdle := len(request.VarFiles) == 0 && request.Open == "" && request.Doubt == "" && len(request.Unsettled) > 0 &&
			!slices.ContainsFunc(slices.Concat(request.Variables, request.Exported), gives)
		return request.Aside || isIdle
	})
}

// withVariablesOf gives each environment the variables of the command that applies it: the one for it, or else one for any.
func withVariablesOf(asked, environments []*source.Root) []*source.Root {
	for _, e := range environments {
		i := slices.IndexFunc(asked, func(a *source.Root) bool {
			return a.Environment != "" && inventory.HasWords(inventory.Words(a.Environment), inventory.Words(e.Environment)) &&
				inventory.HasWords(inventory.Words(e.Environment), inventory.Words(a.Environment))
		})
		if i < 0 {
			i = slices.IndexFunc(asked, func(a *source.Root) bool { return a.Environment == "" })
		}
		if i >= 0 {
			e.Variables = asked[i].Variables
			e.Exported = asked[i].Exported
		}
		if i >= 0 && slices.Equal(asked[i].VarFiles, e.VarFiles) {
			e.Open = asked[i].Open
		}
	}
	return environments
}
