// Package config reads .idpath.yaml.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
)

const (
	// Name is that of the file.
	Name = ".idpath.yaml"
	// Version is that of its format.
	Version = "1"
)

// A Config is one file. Its paths are absolute.
type Config struct {
	Dir          string
	Environments []Environment
	Suppressions []finding.Suppression
	Stated       inventory.Stated
	Facts        []string
	exclude      []string
}

// An Environment is one set of inputs that is checked apart from the others.
type Environment struct {
	Name, Namespace     string
	Paths, Vars, States []string
	VarFiles, Values    []Input
	Stated              inventory.Stated
	// OnlyFiles is set when it has nothing but files, each under the folder of its root or chart.
	OnlyFiles bool
	Facts     []string
}

type parser struct {
	fs   *files.FS
	dir  string
	errs []error
}

// Read reads a file. Whatever it names must be in the trees that fs may already read. knows says whether a rule exists.
func Read(fs *files.FS, path string, knows func(rule string) bool) (*Config, error) {
	text, err := fs.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", fs.Rel(path), err)
	}
	docs, failures := manifest.Parse(nil, fs.Rel(path), text)
	if len(failures) > 0 {
		return nil, fmt.Errorf("%s: %s", failures[0].Pos, failures[0].Reason)
	}
	if len(docs) != 1 {
		return nil, hint.With(fmt.Errorf("%s:1:1: it must be one YAML document", fs.Rel(path)), "start it with version: "+Version)
	}
	p, doc := &parser{fs: fs, dir: filepath.Dir(path)}, docs[0]
	// A line that a report offers must work as a whole file, so one with no version is of the first.
	if v := doc.Get("version"); v.Kind > inventory.Null && v.Text != Version {
		p.fail(v.Origin, "this idpath reads only files that say version: "+Version)
		return nil, p.errs[0]
	}
	p.fields(doc, "version", "exclude", "environments", "suppress", "clusters", "identities", "placeholders", "facts", "github")
	c := &Config{Dir: p.dir, Stated: p.stated(doc), Facts: p.facts(doc)}
	for _, pattern := range p.list(doc.Get("exclude")) {
		c.exclude = append(c.exclude, p.pattern(pattern))
	}
	p.fields(doc.Get("environments"))
	for _, n := range doc.Each("environments") {
		c.Environments = append(c.Environments, p.environment(n))
	}
	if n := doc.Get("suppress"); n.Kind != inventory.List && n.Kind > inventory.Null {
		p.fail(n.Origin, "suppress must be a list")
	} else {
		for _, entry := range n.Items {
			c.Suppressions = append(c.Suppressions, p.suppression(entry, knows))
		}
	}
	return c, errors.Join(p.errs...)
}

func (p *parser) fail(at inventory.Origin, problem string) {
	p.errs = append(p.errs, errors.New(inventory.Locate(at).At.String()+": "+problem))
}

// fields demands a map with no key twice and, if any are named, with no other keys.
func (p *parser) fields(n *inventory.Node, names ...string) {
	if n.Kind != inventory.Map && n.Kind > inventory.Null {
		p.fail(n.Origin, "this must be a map of names to values")
		// What is no map is read on as an empty one. Left as text, it would seem to hold every field.
		*n = inventory.Node{Kind: inventory.Null, Key: n.Key, Origin: n.Origin}
		return
	}
	for _, item := range n.Items {
		mayRepeat := slices.Contains(statedKeys, item.Key) && slices.Contains(names, item.Key)
		if last := n.Get(item.Key); last != item && !mayRepeat {
			p.fail(inventory.KeyOrigin(last.Origin), item.Key+" is given twice")
		} else if len(names) > 0 && !slices.Contains(names, item.Key) {
			p.fail(inventory.KeyOrigin(item.Origin), "there is no setting "+item.Key+"; there are "+strings.Join(names, ", "))
		}
	}
}

// list takes one text for a list of one.
func (p *parser) list(n *inventory.Node) []inventory.Value {
	values := n.Values()
	if slices.ContainsFunc(values, func(v inventory.Value) bool { return v.Text == "" }) {
		p.fail(n.Origin, n.Key+" must be a list of texts")
		return nil
	}
	return values
}

func (p *parser) pattern(v inventory.Value) string {
	if !doublestar.ValidatePattern(v.Text) {
		p.fail(v.Origin, v.Text+" is no pattern; * stands for a part of a name, and ** for any folders")
	}
	return strings.Trim(strings.TrimPrefix(v.Text, "./"), "/")
}

func (p *parser) path(name string, at inventory.Origin) string {
	path := files.Join(p.dir, name)
	if _, err := p.fs.Resolve(path); errors.Is(err, files.ErrOutside) {
		p.fail(at, name+" is outside the checked folders; give it, or its repository, as a PATH too")
	} else if err != nil {
		p.fail(at, name+" cannot be read: "+err.Error())
	}
	return path
}

func (p *parser) environment(n *inventory.Node) Environment {
	e := Environment{Name: n.Key, Namespace: n.String("namespace")}
	p.fields(n, append([]string{"paths", "varFiles", "vars", "values", "state", "namespace", "facts"}, statedKeys...)...)
	paths := func(key string) (out []string) {
		for _, v := range p.list(n.Get(key)) {
			out = append(out, p.path(v.Text, v.Origin))
		}
		return out
	}
	e.Paths = paths("paths")
	e.VarFiles = p.inputs(n.Get("varFiles"))
	e.Values = p.inputs(n.Get("values"))
	e.States = paths("state")
	e.Stated = p.stated(n)
	e.OnlyFiles = len(e.VarFiles)+len(e.Values) > 0 && !slices.ContainsFunc(n.Items, func(field *inventory.Node) bool {
		return field.Kind != inventory.Map || field.Key != "varFiles" && field.Key != "values"
	})
	e.Facts = p.facts(n)
	p.fields(n.Get("vars"))
	for _, v := range n.Each("vars") {
		if v.Kind == inventory.Map || v.Kind == inventory.List {
			p.fail(v.Origin, "a variable here is one text; put a list or map in a var file")
		}
		e.Vars = append(e.Vars, v.Key+"="+v.Text)
	}
	return e
}

func (p *parser) suppression(n *inventory.Node, knows func(string) bool) finding.Suppression {
	p.fields(n, "rule", "reason", "file", "workload", "namespace")
	s := finding.Suppression{
		Rule:      n.String("rule"),
		Reason:    strings.TrimSpace(n.String("reason")),
		Workload:  n.String("workload"),
		Namespace: n.String("namespace"),
		At:        finding.At(inventory.Locate(n.Origin).At),
	}
	if file := n.Value("file"); file.Text != "" {
		s.Files = p.fs.Rel(filepath.Join(p.dir, p.pattern(file)))
	}
	switch {
	case !knows(s.Rule):
		p.fail(n.Get("rule").Origin, fmt.Sprintf("there is no rule %q; idpath rules lists them", s.Rule))
	case s.Reason == "":
		p.fail(n.Origin, "a suppression needs a reason")
	case s.Workload != "" && !strings.Contains(s.Workload, "/"):
		p.fail(n.Get("workload").Origin, "a workload is written KIND/NAME")
	}
	return s
}

// Excludes reports whether a file or folder is to be left out. A nil Config leaves out nothing.
func (c *Config) Excludes(path string) bool {
	if c == nil || len(c.exclude) == 0 {
		return false
	}
	rel, err := filepath.Rel(c.Dir, path)
	return err == nil && slices.ContainsFunc(c.exclude, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, filepath.ToSlash(rel)) })
}
