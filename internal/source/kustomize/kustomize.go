// Package kustomize builds overlays with Kustomize's own library, offline and confined to the checked trees.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/worker"
)

// A Builder builds overlays. It is safe for concurrent use.
type Builder struct {
	FS      *files.FS
	Symbols *sym.Table
	// Everything keeps the objects that bear on no link.
	Everything bool
	// Memo holds earlier builds. It may be nil.
	Memo *worker.Memo

	cache sync.Map // path to func() *file
	clock *worker.Clock
}

// NewBuilder returns a Builder for one load.
func NewBuilder(fs *files.FS, symbols *sym.Table) *Builder {
	return &Builder{FS: fs, Symbols: symbols, clock: &worker.Clock{Limit: timeout, Advice: "give what kustomize build prints"}}
}

// IsFile reports whether a file name is that of a kustomization.
func IsFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// File returns the kustomization in a folder, or "".
func (b *Builder) File(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(dir, name); b.FS.IsFile(path) {
			// People give Flux's Kustomization objects this file name too.
			if docs := b.documents(path); len(docs) == 0 || !strings.Contains(docs[0].String("apiVersion"), "fluxcd.io") {
				return path
			}
		}
	}
	return ""
}

// A file is read, checked and parsed once, however many builds use it.
type file struct {
	text []byte
	// lean is nil unless the text defines kinds. It is then the text without their schemas.
	lean         []byte
	err          error
	checkAliases func() error
	parse        func() ([]*inventory.Node, []manifest.Error)
}

func (b *Builder) file(path string) *file {
	read, known := b.cache.Load(path)
	if !known {
		read, _ = b.cache.LoadOrStore(path, sync.OnceValue(func() *file { return b.readFile(path) }))
	}
	return read.(func() *file)()
}

func (b *Builder) readFile(path string) *file {
	text, err := b.FS.ReadText(path)
	f := &file{text: text, err: err}
	lean, definesKinds := manifest.WithoutSchemas(text)
	if definesKinds {
		f.lean = lean
	}
	f.checkAliases = sync.OnceValue(func() error { return manifest.CheckAliases(b.Symbols, text) })
	f.parse = sync.OnceValues(func() ([]*inventory.Node, []manifest.Error) {
		return manifest.Parse(b.Symbols, b.FS.Rel(path), lean)
	})
	return f
}

// documents returns those of a file that parse. Kustomize itself reports the others.
func (b *Builder) documents(path string) []*inventory.Node {
	docs, _ := b.file(path).parse()
	return docs
}

func (b *Builder) kustomization(dir string) *inventory.Node {
	path := b.File(dir)
	if path == "" || len(b.documents(path)) == 0 {
		return nil
	}
	return b.documents(path)[0]
}

// IsComponent reports whether a folder holds a Component, which cannot be built alone.
func (b *Builder) IsComponent(dir string) bool {
	return b.kustomization(dir).String("kind") == "Component"
}

// References lists the files and folders that a folder's kustomization names.
func (b *Builder) References(dir string) []string {
	var out []string
	b.kustomization(dir).Walk(func(path []string, n *inventory.Node) {
		if name, ok := reference(path, n); ok {
			out = append(out, files.Join(dir, name))
		}
	})
	return out
}

// A Request is one overlay to build.
type Request struct {
	inventory.Meta
	Dir string
	// Overlay, when set, is a kustomization that a deployer lays over Dir, or over Files if Dir has none.
	Overlay *inventory.Node
	Files   []string
}

// Build returns the documents that an overlay gives, each field with the origin of the input that set it.
func (b *Builder) Build(ctx context.Context, r Request) ([]*inventory.Node, *source.Result) {
	fs := b.newFileSystem(r)
	docs, err := fs.buildTop(ctx)
	if isRefusal(err) {
		docs, err = fs.buildTheRest(ctx, err)
	}
	for path := range fs.used {
		fs.result.Used = append(fs.result.Used, path)
	}
	if err != nil {
		fs.failed(r.Dir, err)
		return nil, fs.result
	}
	inputs := fs.allInputs
	for _, doc := range docs {
		manifest.Reorigin(doc, func(path []string, n *inventory.Node) inventory.Trail {
			return inventory.Locate(blame(inputs(), doc, path, n), r.Origin)
		})
	}
	return docs, fs.result
}

// buildTop builds what was asked for, afresh.
func (fs *fileSystem) buildTop(ctx context.Context) ([]*inventory.Node, error) {
	fs.result.Charts = nil
	if fs.request.Overlay == nil {
		return fs.run(ctx, fs.request.Dir)
	}
	if docs, done, err := fs.buildBare(ctx); done {
		return docs, err
	}
	fs.result.Charts = nil
	return fs.run(ctx, fs.layOver())
}

// buildBare leaves out a deployer's patches if they are for kinds that the folder does not have, so that its deployers share one build.
func (fs *fileSystem) buildBare(ctx context.Context) (docs []*inventory.Node, done bool, err error) {
	dir := fs.request.Dir
	kinds := onlyPatches(fs.request.Overlay)
	if kinds == nil || fs.File(dir) == "" || fs.IsComponent(dir) || slices.ContainsFunc(fs.Parts(dir), func(p Part) bool { return slices.Contains(kinds, p.Kind) }) {
		return nil, false, nil
	}
	docs, err = fs.run(ctx, dir)
	// A patch of the folder's own may have changed a kind.
	isPatched := slices.ContainsFunc(docs, func(doc *inventory.Node) bool { return slices.Contains(kinds, doc.String("kind")) })
	return docs, !isPatched && !isRefusal(err), err
}

// failed lists a folder that cannot be built.
func (fs *fileSystem) failed(dir string, err error) {
	reason := strings.ReplaceAll(strings.Join(strings.Fields(err.Error()), " "), fs.FS.Abs(".")+string(filepath.Separator), "")
	if isRefusal(err) {
		reason = fs.withoutValues(reason)
	}
	at := inventory.Pos{File: fs.FS.Rel(cmp.Or(fs.File(dir), dir)), Line: 1, Column: 1}
	fs.gap(fs.FS.Rel(dir), "Kustomize cannot build it: "+brief(reason), at).Failed = true
}

// brief keeps the end of the library's nested messages, which holds the cause, and drops any quoted document.
func brief(message string) string {
	for _, quoted := range []string{"apiVersion:", `{"apiVersion"`, "map["} {
		message, _, _ = strings.Cut(message, quoted)
	}
	if i := strings.LastIndex(message, "accumulating resources"); i > 0 {
		message = message[i:]
	}
	const longest = 300
	if len(message) > longest {
		message = "... " + strings.ToValidUTF8(message[len(message)-longest:], "")
	}
	return message
}

// layOver makes the folder, which exists only in memory, that holds a deployer's own kustomization.
func (fs *fileSystem) layOver() string {
	r := fs.request
	fs.virtual = r.Dir + ".deployed"
	paths := slices.DeleteFunc(slices.Clone(r.Files), func(path string) bool { return fs.failing[path] })
	if fs.File(r.Dir) != "" {
		paths = []string{r.Dir}
	}
	relative := func(paths []string) []string {
		out := []string{}
		for _, path := range paths {
			rel, _ := filepath.Rel(fs.virtual, path) // both are absolute
			out = append(out, rel)
		}
		return out
	}
	data := fs.sanitize(r.Dir, r.Overlay).Data().(map[string]any)
	data["resources"] = relative(paths)
	var components []string
	for _, c := range fs.sanitize(r.Dir, r.Overlay).Values("components") {
		components = append(components, files.Join(r.Dir, c.Text))
	}
	data["components"] = relative(components)
	fs.virtualText, _ = json.Marshal(data) // plain data cannot fail
	return fs.virtual
}
