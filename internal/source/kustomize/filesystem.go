package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
)

// A fileSystem is what the library sees during one build. The library fetches
// URLs and runs git whatever file system it is given, so every reference that
// could make it do so is removed from what it reads.
type fileSystem struct {
	*Builder
	request Request
	result  *source.Result
	used    map[string]bool

	virtual               string
	virtualText, rendered []byte
	// kustomizations holds those that have been read, by folder and without what was left out.
	kustomizations map[string]*inventory.Node
	setsSchema     bool
	// reads counts the files read, which overlays that name each other many times over would multiply without end.
	reads int
	// lenient lets a patch match nothing, as when its target is in a remote base.
	lenient bool
	// failing holds the folders that are left out, since they cannot be built without such a base.
	failing map[string]bool
	// allInputs lists what the build is made of, in order.
	allInputs func() []input
}

const maxReads = 20_000

func (b *Builder) newFileSystem(r Request) *fileSystem {
	return &fileSystem{
		Builder: b, request: r, result: &source.Result{},
		used: map[string]bool{}, kustomizations: map[string]*inventory.Node{}, failing: map[string]bool{},
		allInputs: sync.OnceValue(func() []input { return append(b.inputs(r.Dir, r.Files, 0), b.layer(r.Dir, r.Overlay)...) }),
	}
}

// answer tells the library what is at a path.
func (fs *fileSystem) answer(q question) answer {
	a := fs.look(q)
	dir := filepath.Dir(q.Path)
	if !q.Read || a.Err != "" || dir == fs.virtual {
		return a
	}
	fs.used[q.Path] = true
	if IsFile(filepath.Base(q.Path)) && fs.File(dir) == q.Path {
		a.Ahead = fs.readAhead(dir)
	}
	return a
}

func (fs *fileSystem) look(q question) answer {
	var a answer
	var err error
	path := filepath.Clean(q.Path)
	a.IsDir = path == fs.virtual || fs.FS.IsDir(path)
	if a.IsDir {
		a.Absent = fs.absent(path)
		fs.reads += len(a.Absent)
	}
	if q.Read {
		a.Text, err = fs.read(q.Path)
	} else if !a.IsDir && filepath.Dir(path) != fs.virtual {
		_, err = fs.FS.Resolve(path)
	}
	if err != nil {
		a.Err = err.Error()
	}
	a.SetsSchema = fs.setsSchema
	return a
}

// readAhead answers the questions that follow from a folder's kustomization, which saves most of the trips between the processes.
func (fs *fileSystem) readAhead(dir string) (ahead []exchange) {
	k := fs.kustomizations[dir]
	names := slices.Concat(k.Values("bases"), k.Values("resources"))
	for _, entry := range k.Each("patches") {
		names = append(names, entry.Value("path"))
	}
	for _, name := range names {
		if name.Text != "" && !IsFile(filepath.Base(name.Text)) {
			q := question{Path: files.Join(dir, name.Text), Read: true}
			ahead = append(ahead, exchange{Question: q, Answer: fs.look(q)})
		}
	}
	return ahead
}

// absent lists the names that the library will try in vain when it looks for a folder's kustomization.
func (fs *fileSystem) absent(dir string) (names []string) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if dir != fs.virtual && !fs.FS.IsFile(filepath.Join(dir, name)) {
			names = append(names, name)
		}
	}
	return names
}

func (fs *fileSystem) read(path string) ([]byte, error) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == fs.virtual && name == konfig.DefaultKustomizationFileName() {
		return fs.virtualText, nil
	}
	if dir == fs.virtual && name == renderedFile {
		return fs.rendered, nil
	}
	fs.reads++
	if fs.reads > maxReads {
		return nil, fmt.Errorf("it reads more than %d files", maxReads)
	}
	f := fs.file(path)
	if f.err != nil {
		return nil, f.err
	}
	if err := f.checkAliases(); err != nil {
		return nil, fmt.Errorf("%s: %w", fs.FS.Rel(path), err)
	}
	if f.lean != nil && fs.ignoresSchemas(path) {
		return f.lean, nil
	}
	if !IsFile(name) || fs.File(dir) != path {
		return f.text, nil
	}
	docs, errs := f.parse()
	if len(errs) > 0 {
		return nil, errors.New(fs.FS.Rel(path) + ": " + errs[0].Error())
	}
	if len(docs) == 0 || docs[0].Kind != inventory.Map {
		return []byte(`{"resources": []}`), nil
	}
	clean := fs.sanitize(dir, docs[0])
	if slices.ContainsFunc(clean.Items, func(n *inventory.Node) bool { return strings.EqualFold(n.Key, "openapi") }) {
		fs.setsSchema = true
	}
	fs.kustomizations[dir] = clean
	data := clean.Data().(map[string]any)
	if data["resources"] == nil {
		data["resources"] = []string{} // an empty kustomization is an error to the library
	}
	if fs.lenient {
		fs.loosen(dir, clean, data)
	}
	// Flux and Argo CD write their options into the folder's own kustomization, so theirs replace its own.
	for _, field := range []string{"namePrefix", "nameSuffix"} {
		if dir == fs.request.Dir && fs.request.Overlay.String(field) != "" {
			delete(data, field)
		}
	}
	return json.Marshal(data)
}

var (
	remote = lazy.Compile(`(?i)://|^git(::|@|hub\.com[:/])|^[\w.-]+@[\w.-]+[:/]`)
	// pathLists are the fields whose elements are file or folder names. The library reads keys in any case.
	pathLists = []string{"resources", "bases", "components", "crds", "configurations", "patches", "patchesstrategicmerge", "transformers", "generators", "validators"}
	plugins   = []string{"transformers", "generators", "validators"}
)

// reference returns the file or folder that a scalar of a kustomization names, if it names one.
func reference(path []string, n *inventory.Node) (string, bool) {
	if n.Kind != inventory.String || len(path) < 2 || strings.Contains(strings.TrimSpace(n.Text), "\n") || strings.HasPrefix(n.Text, "{") {
		return "", false
	}
	field, last := strings.ToLower(path[0]), strings.ToLower(path[len(path)-1])
	if last == "" && len(path) > 2 {
		last = strings.ToLower(path[len(path)-2])
	}
	if strings.HasSuffix(field, "generator") && (last == "files" || last == "envs" || last == "env") {
		return n.Text[strings.Index(n.Text, "=")+1:], true
	}
	return n.Text, len(path) == 2 && slices.Contains(pathLists, field) || last == "path" && len(path) <= 3
}

// sanitize returns a kustomization without the entries that cannot be read here, and lists those.
func (fs *fileSystem) sanitize(dir string, k *inventory.Node) *inventory.Node {
	out := inventory.NewMap("", k.Origin)
	for _, field := range k.Items {
		name := strings.ToLower(field.Key)
		if strings.HasPrefix(name, "helm") {
			for _, chart := range field.Items {
				if name == "helmcharts" {
					fs.chart(dir, k, chart)
				}
			}
			continue
		}
		kept := *field
		kept.Items = slices.DeleteFunc(slices.Clone(field.Items), func(entry *inventory.Node) bool {
			what, reason := fs.unreadable(dir, field.Key, entry)
			if reason != "" {
				fs.gap(what, reason, entry.Origin)
			}
			if reason != "" && strings.HasPrefix(name, "patches") {
				fs.result.Unpatched = inventory.Guess("the patch " + what + " is not read")
			}
			return reason != "" || fs.failing[files.Join(dir, entry.Text)]
		})
		out.Items = append(out.Items, &kept)
	}
	return out
}

func (fs *fileSystem) unreadable(dir, field string, entry *inventory.Node) (what, reason string) {
	isPlugin := slices.Contains(plugins, strings.ToLower(field))
	entry.Walk(func(path []string, n *inventory.Node) {
		name, ok := reference(append([]string{field, entry.Key}, path...), n)
		var err error
		if ok {
			_, err = fs.FS.Resolve(files.Join(dir, name))
		}
		switch {
		case ok && remote.MatchString(name), !ok && slices.Contains(pathLists[:3], strings.ToLower(field)):
			what, reason = withoutUser(n.Text), "it is remote, and nothing is downloaded"
		case errors.Is(err, files.ErrOutside):
			what, reason = name, "a kustomization names it, but is "+files.Outside
		case err != nil && strings.Contains(n.Text, "="):
			// It may be a literal in the wrong list.
			what, reason = "an entry of "+field, "a kustomization names it, but it cannot be read: "+err.Error()
		case err != nil:
			what, reason = name, "a kustomization names it, but it cannot be read: "+err.Error()
		case isPlugin && !fs.safePlugin(dir, name, n, ok):
			what, reason = "an entry of "+field, "it is a plugin, or a built-in one that reads a URL, and is not run"
		}
	})
	return what, reason
}

var userInfo = lazy.Compile(`://[^/@]*@`)

func withoutUser(url string) string { return userInfo.ReplaceAllString(url, "://") }

// safePlugin accepts only a file or inline text of built-in transformers that names no URL.
func (fs *fileSystem) safePlugin(dir, name string, n *inventory.Node, isFile bool) bool {
	docs, err := manifest.ParseEmbedded(fs.Symbols, n.Value())
	if isFile {
		docs, err = fs.documents(files.Join(dir, name)), nil
	}
	safe := err == nil && len(docs) > 0
	for _, doc := range docs {
		safe = safe && doc.String("apiVersion") == "builtin" && !strings.HasPrefix(doc.String("kind"), "Helm")
		doc.Walk(func(path []string, n *inventory.Node) {
			inline := strings.Contains(strings.TrimSpace(n.Text), "\n")
			safe = safe && (inline || !strings.Contains(n.Text, "://") || slices.Contains(path, "annotations") || slices.Contains(path, "literals"))
		})
	}
	return safe
}

func (fs *fileSystem) gap(what, reason string, at inventory.Origin) *inventory.Gap {
	i := slices.IndexFunc(fs.result.Gaps, func(g *inventory.Gap) bool { return g.What == what && g.Reason == reason })
	if i < 0 {
		i = len(fs.result.Gaps)
		fs.result.Gaps = append(fs.result.Gaps, &inventory.Gap{What: what, Reason: reason, Origin: at, Unit: fs.request.Unit, Hides: inventory.HidesObjects})
	}
	return fs.result.Gaps[i]
}

// changesObjects reports whether a kustomization can rename or patch what its charts render.
func changesObjects(k *inventory.Node) bool {
	fields := []string{"patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "components", "transformers", "namePrefix", "nameSuffix"}
	return slices.ContainsFunc(fields, func(field string) bool { return k.String(field) != "" || len(k.Each(field)) > 0 })
}

// chart turns an entry of helmCharts into a request, since the library would run helm.
func (fs *fileSystem) chart(dir string, k, entry *inventory.Node) {
	c := &source.Chart{
		Meta: fs.request.Meta, Name: entry.Value("releaseName").Or("release-name"), Chart: entry.String("name"),
		Repository: entry.String("repo"), Version: entry.Value("version"),
		Namespace: fs.request.Overlay.Value("namespace").Else(fs.kustomization(fs.request.Dir).Value("namespace")).
			Else(k.Value("namespace")).Else(entry.Value("namespace")).Or("default"),
	}
	c.Address = "helmCharts entry " + c.Chart
	c.Origin = entry.Origin
	c.ValuesAt = entry.Get("name").Origin
	c.ValuesKey = "valuesInline"
	if changesObjects(k) || changesObjects(fs.request.Overlay) || dir != fs.request.Dir {
		c.Doubt = inventory.Guess("the overlay's patches are not applied to what " + c.Address + " renders")
	}
	if path := files.Join(files.Join(dir, k.Value("helmGlobals", "chartHome").Or("charts").Text), c.Chart); fs.FS.IsDir(path) {
		c.Path = path
	}
	for _, name := range append(entry.Values("valuesFile"), entry.Values("additionalValuesFiles")...) {
		path := files.Join(dir, name.Text)
		fs.used[path] = true
		if !fs.FS.IsFile(path) {
			c.Values = append(c.Values, name.Node(""))
		}
		c.Values = append(c.Values, fs.documents(path)...)
	}
	c.Values = append(c.Values, entry.Get("valuesInline"))
	fs.result.Charts = append(fs.result.Charts, c)
}
