package eval

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// A unitFile is one of Terragrunt's files: a unit's own, one that is included, or one that read_terragrunt_config reads.
// As an object it is what that function returns, and what an include exposes.
type unitFile struct {
	*Scope
	path string
	// body is empty, and unread is set, if the file cannot be read.
	body   *hclsyntax.Body
	unread bool
	// owner is the file that includes it, or itself. Paths and dependencies are the owner's.
	owner    *unitFile
	includes []*unitFile
	// label and strategy are those of the include block that names it.
	label, strategy string
}

// The values of merge_strategy.
const (
	shallowMerge = "shallow"
	deepMerge    = "deep"
	noMerge      = "no_merge"
)

// understood lists the blocks and attributes of a file that are read, and then those that do not change what a unit makes.
var understood = []string{
	"include", "locals", "inputs", "dependency", "terraform", "generate", "remote_state", "feature", "skip", "exclude",

	"dependencies", "download_dir", "prevent_destroy", "terraform_binary", "terraform_version_constraint", "terragrunt_version_constraint",
	"iam_role", "iam_assume_role_duration", "iam_assume_role_session_name", "iam_web_identity_token",
	"retryable_errors", "retry_max_attempts", "retry_sleep_interval_sec", "errors", "engine", "catalog",
}

func (u *Unit) parseFile(path string) *unitFile {
	name := u.opts.FS.Rel(path)
	m := &Module{Dir: filepath.Dir(path), locals: map[string]*hclsyntax.Attribute{}}
	f := &unitFile{path: path, body: &hclsyntax.Body{}, unread: true}
	f.owner = f
	text, err := u.readFile(path)
	if err == nil && !u.spend(len(text)/4) { // parsing takes far longer than reading
		err = errTooLarge
	}
	if err != nil {
		u.NotRead(name, err.Error(), inventory.Pos{File: name, Line: 1, Column: 1})
	} else if body, diags := parseNative(File{Name: name, Text: text}); diags.HasErrors() {
		failure := fileError(name, diags)
		u.NotRead(name, failure.Reason, failure.Pos)
	} else {
		f.body, f.unread = body, false
		m.sources = map[string][]byte{name: text}
	}
	for _, block := range f.blocks("locals") {
		maps.Copy(m.locals, block.Body.Attributes)
	}
	f.Scope = u.newScope(m, nil)
	f.file, f.prefix = f, name+": "
	return f
}

// openConfig reads a file with those that it includes.
func (u *Unit) openConfig(path string) *unitFile {
	if f := u.configs[path]; f != nil {
		return f
	}
	f := u.parseFile(path)
	u.configs[path] = f
	f.listUnknown(f.body, understood)
	for _, block := range f.blocks("include") {
		f.include(block)
	}
	return f
}

func (f *unitFile) listUnknown(body *hclsyntax.Body, known []string) {
	check := func(name string, at hcl.Range) {
		if !slices.Contains(known, name) {
			f.unit.NotRead(name+" in "+at.Filename, "idpath does not read this setting of Terragrunt", pos(at))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		check(name, body.Attributes[name].NameRange)
	}
	for _, block := range body.Blocks {
		check(block.Type, block.TypeRange)
	}
}

func (f *unitFile) include(block *hclsyntax.Block) {
	u, settings := f.unit, section{{f, block}}
	refuse := func(b *hclsyntax.Block, reason string) {
		u.NotRead(strings.TrimSpace("include "+label(b))+" in "+b.TypeRange.Filename, reason, pos(b.DefRange()))
	}
	path, known := f.known(settings.value("path"))
	strategy, _ := primitive(settings.value("merge_strategy"))
	if strategy == "" {
		strategy = shallowMerge
	}
	path = files.Join(f.Module.Dir, path)
	switch {
	case !known:
		refuse(block, "its path is not known")
	case !slices.Contains([]string{shallowMerge, deepMerge, noMerge}, strategy):
		refuse(block, "idpath does not know its merge_strategy")
	case !u.opts.FS.IsFile(path):
		refuse(block, "its file is missing, or "+files.Outside)
	default:
		included := u.parseFile(path)
		included.owner = f
		included.label = label(block)
		included.strategy = strategy
		included.listUnknown(included.body, understood)
		f.includes = append(f.includes, included)
		for _, nested := range included.blocks("include") {
			refuse(nested, "Terragrunt allows only one level of includes")
		}
	}
}

func label(b *hclsyntax.Block) string { return strings.Join(b.Labels, ".") }

func (f *unitFile) blocks(blockType string) []*hclsyntax.Block { return blocksOf(f.body, blockType) }

func blocksOf(body *hclsyntax.Body, blockType string) []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != blockType })
}

// layers lists the file and those that are merged into it, the one that wins first.
func (f *unitFile) layers() []*unitFile {
	layers := []*unitFile{f}
	for _, included := range slices.Backward(f.includes) {
		if included.strategy != noMerge {
			layers = append(layers, included)
		}
	}
	return layers
}

// A section is the blocks of several layers that merge into one, the one that wins first.
type section []struct {
	file  *unitFile
	block *hclsyntax.Block
}

// section finds a block. One of a later layer fills in what is missing if that layer is merged deeply, and a terraform block always does.
func (f *unitFile) section(blockType, name string) (found section) {
	for _, layer := range f.layers() {
		for _, block := range layer.blocks(blockType) {
			if label(block) == name && (found == nil || layer.strategy == deepMerge || blockType == "terraform") {
				found = append(found, section{{layer, block}}...)
			}
		}
	}
	return found
}

func (s section) site(name string) site {
	for _, part := range s {
		if attr := part.block.Body.Attributes[name]; attr != nil {
			return site{part.file.env, attr.Expr}
		}
	}
	return site{}
}

func (s section) value(name string) cty.Value { return s.site(name).settled() }

func (s section) hasBlocks() bool {
	for _, part := range s {
		if len(part.block.Body.Blocks) > 0 {
			return true
		}
	}
	return false
}

// settled evaluates a setting of one of Terragrunt's files, once. It is null if there is none.
func (s site) settled() cty.Value {
	if s.expr == nil {
		return null
	}
	at := s.expr.Range()
	return s.env.once("the setting at "+pos(at).String(), at, func() cty.Value { return s.env.plain(s.env.must(s.expr)) })
}

func (f *unitFile) attribute(name string) site {
	if attr := f.body.Attributes[name]; attr != nil {
		return site{f.env, attr.Expr}
	}
	return site{}
}

// known returns a text that holds no symbol.
func (r *Root) known(v cty.Value) (string, bool) {
	text, ok := primitive(v)
	return text, ok && !r.symbolic(v)
}

// configPath resolves the name of a file, or of a unit's folder.
func (f *unitFile) configPath(name string) string {
	path := files.Join(f.owner.Module.Dir, name)
	if f.opts.FS.IsDir(path) {
		return filepath.Join(path, UnitFile)
	}
	return path
}

// resolve is env.reference for Terragrunt's names.
func (f *unitFile) resolve(t hcl.Traversal) (cty.Value, hcl.Traversal) {
	name, rest := referent(t)
	switch kind, short, _ := strings.Cut(name, "."); kind {
	case "local":
		if f.Module.locals[short] != nil {
			return f.local(short), rest
		}
	case "include":
		if included, rest := f.exposed(t); included != nil {
			return objectVal(included), rest
		}
	case "dependency":
		if v := f.dependencyValue(short); !v.IsNull() {
			return v, rest
		}
	case "feature":
		if v := f.owner.section("feature", short).value("default"); !v.IsNull() {
			f.unit.assume("Terragrunt's feature flag " + short + " has its default")
			return cty.ObjectVal(map[string]cty.Value{"value": v}), rest
		}
	case "values":
		return f.values(t.SourceRange()), t[1:]
	}
	f.gap(inventory.Gap{What: f.prefix + name, Reason: "it is not declared", Origin: pos(t.SourceRange())})
	return f.symbol(f.prefix+name, sym.Symbol{Label: name, Needs: "the file that declares " + name}), rest
}

func (f *unitFile) local(name string) cty.Value {
	attr := f.Module.locals[name]
	return f.once("local."+name, attr.NameRange, func() cty.Value { return f.env.must(attr.Expr) })
}

// exposed finds the file that include.LABEL stands for. A lone include with no label is just include.
func (f *unitFile) exposed(t hcl.Traversal) (*unitFile, hcl.Traversal) {
	name, rest := referent(t)
	for _, included := range f.includes {
		if included.label == "" && len(f.includes) == 1 {
			return included, t[1:]
		}
		if name == "include."+included.label {
			return included, rest
		}
	}
	return nil, nil
}

func (f *unitFile) dependencyValue(name string) cty.Value {
	block := f.owner.section("dependency", name)
	if f.strategy == noMerge || block == nil {
		block = f.section("dependency", name)
	}
	if block == nil {
		return null
	}
	return f.once("dependency."+name, block[0].block.DefRange(), func() cty.Value {
		return cty.ObjectVal(map[string]cty.Value{"outputs": f.outputs(name, block), "config_path": block.value("config_path")})
	})
}

// values is what a stack gives a unit. It is in view only in a unit that the stack has generated.
func (f *unitFile) values(at hcl.Range) cty.Value {
	return f.once("values", at, func() cty.Value {
		path := filepath.Join(f.owner.Module.Dir, "terragrunt.values.hcl")
		if !f.opts.FS.IsFile(path) {
			f.unit.NotRead("values in "+at.Filename, "a stack gives them; run terragrunt stack generate", pos(at))
			return f.symbol("values", sym.Symbol{Needs: "the unit that terragrunt stack generate makes of " + f.name})
		}
		given := f.unit.parseFile(path)
		attrs := map[string]cty.Value{}
		for _, name := range slices.Sorted(maps.Keys(given.body.Attributes)) {
			attrs[name] = given.attribute(name).settled()
		}
		return cty.ObjectVal(attrs)
	})
}

func (f *unitFile) names() ([]string, bool) { return []string{"inputs", "locals"}, false }

func (f *unitFile) attr(name string) cty.Value {
	attrs := map[string]cty.Value{}
	switch {
	case f.unread:
	case name == "inputs":
		return f.inputs()
	case name == "locals":
		return f.once("locals", f.body.SrcRange, func() cty.Value {
			for _, local := range slices.Sorted(maps.Keys(f.Module.locals)) {
				attrs[local] = f.local(local)
			}
			return cty.ObjectVal(attrs)
		})
	case name == "dependency":
		for _, layer := range f.layers() {
			for _, block := range layer.blocks("dependency") {
				attrs[label(block)] = f.dependencyValue(label(block))
			}
		}
		return cty.ObjectVal(attrs)
	case name == "generate":
		for _, g := range f.generates() {
			attrs[g.label] = g.settings
		}
		return cty.ObjectVal(attrs)
	case name == "remote_state":
		return f.remoteState()
	case name == "terraform":
		return cty.ObjectVal(map[string]cty.Value{"source": f.section("terraform", "").value("source")})
	case f.body.Attributes[name] != nil:
		return f.attribute(name).settled()
	}
	return f.symbol(f.prefix+name, sym.Symbol{Needs: "a value for " + name + " in " + f.opts.FS.Rel(f.path)})
}

// object evaluates every attribute of a block.
func (f *unitFile) object(block *hclsyntax.Block) cty.Value {
	attrs := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		attrs[name] = section{{f, block}}.value(name)
	}
	return cty.ObjectVal(attrs)
}

// field reads one attribute of a setting. It is null if there is none.
func (r *Root) field(v cty.Value, name string) cty.Value {
	item, _ := r.index(v, cty.StringVal(name)) // the error is that there is none
	return item
}
