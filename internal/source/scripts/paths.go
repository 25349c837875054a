package scripts

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/layout"
	"github.com/idpath/idpath/internal/source/manifest"
)

// bases lists the folders that a relative path may start from. A script that does not say where it runs is
// run from its own folder or from one above it.
func (r *run) bases() (dirs []string) {
	if r.dir == lost {
		return nil
	} else if r.dir != "" {
		return []string{r.dir}
	}
	top := r.top(r.entry.path)
	for dir := filepath.Dir(r.entry.path); ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if dir == top || dir == filepath.Dir(dir) {
			return dirs
		}
	}
}

// find resolves a path, whether or not anything is there. One that cannot be placed stays a name for what the script writes to it.
func (r *run) find(name string) string {
	r.spend(2)
	name = r.usual(name)
	bases := r.bases()
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	if len(bases) == 0 || name == "" || r.Symbols.HasToken(name) {
		return lost + name
	}
	for _, dir := range bases {
		path := files.Join(dir, name)
		if _, isWritten := r.files[path]; isWritten || r.FS.IsFile(path) || r.FS.IsDir(path) {
			return path
		}
	}
	return files.Join(bases[0], name)
}

func (r *run) temporary() string {
	r.generation++
	return filepath.FromSlash("/.temporary/" + strconv.Itoa(r.generation))
}

// read returns a file as the script has left it. One that is not in view is a symbol.
func (r *run) read(name value) value {
	path := r.find(name.text)
	if v, isWritten := r.files[path]; isWritten {
		return v
	}
	v := r.onDisk(path)
	if v.sources == nil {
		v.at = name.at
	}
	return v
}

func (r *run) onDisk(path string) value {
	v, ok := r.readText(path)
	if !ok {
		return value{text: r.unknown(sym.Symbol{Key: "file " + path, Label: "a file's text", Needs: "the file that the script reads"})}
	}
	r.spend(len(v.text)/512 + strings.Count(v.text, "\n")/32)
	return v
}

func (lib *library) readText(path string) (v value, ok bool) {
	if v, known := lib.texts[path]; known {
		return v, true
	}
	if info, err := lib.FS.Stat(path); err != nil || info.Size() > maxText {
		return v, false
	}
	content, err := lib.FS.ReadText(path)
	if err != nil {
		return v, false
	}
	v = value{text: string(content), at: inventory.Pos{File: lib.FS.Rel(path), Line: 1, Column: 1}, sources: []string{path}}
	v.lines = make([]inventory.Pos, strings.Count(v.text, "\n")+1)
	for i := range v.lines {
		v.lines[i] = inventory.Pos{File: v.at.File, Line: i + 1, Column: 1}
	}
	lib.texts[path] = v
	return v, true
}

func (r *run) write(name string, v value, appends bool) {
	if strings.HasPrefix(name, "/dev/") {
		return
	}
	path := r.find(name)
	if _, isWritten := r.files[path]; appends && (isWritten || r.FS.IsFile(path)) {
		v = r.concat(r.read(value{text: name}), v)
	}
	r.files[path] = v
	r.written[path] = true
}

// matching lists the paths that fit a name in which each unknown part, and each *, stands for a part of one file name.
func (r *run) matching(name string) (paths []string, parts *regexp.Regexp) {
	glob := r.Symbols.Replace(name, func(string, *sym.Symbol) string { return "*" })
	for _, base := range r.bases() {
		full := files.Join(base, glob)
		fixed, _, _ := strings.Cut(full, "*")
		dir := filepath.Dir(fixed + "x")
		paths = []string{dir}
		for step := range strings.SplitSeq(strings.TrimPrefix(full[len(dir):], string(filepath.Separator)), string(filepath.Separator)) {
			var next []string
			for _, parent := range paths {
				entries, _ := r.FS.ReadDir(parent) // what is no folder holds no match
				r.spend(1 + len(entries)/8)
				for _, e := range entries {
					if fits, _ := filepath.Match(step, e.Name()); fits && (e.Name()[0] != '.' || step[0] == '.') {
						next = append(next, filepath.Join(parent, e.Name()))
					}
				}
			}
			paths = next
		}
		if len(paths) > 0 {
			return paths, regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(full, "?")), `\*`, `(.*)`) + "$")
		}
	}
	return nil, nil
}

func (r *run) glob(v value) (out []value) {
	name := r.usual(v.text)
	if r.Symbols.HasToken(name) || strings.HasPrefix(name, "-") {
		return []value{v}
	}
	paths, _ := r.matching(name)
	for _, path := range paths {
		out = append(out, value{text: path, at: v.at})
	}
	if len(out) == 0 {
		return []value{v}
	}
	return out
}

// notEnvironment matches the parts of names that a layer or a sample has.
var notEnvironment = lazy.Compile(`(?i)^(common|shared|global|defaults?|base|secrets?|values|terraform)$|backend|example|sample|template`)

// offerFiles finds the environments in a path that goes through a variable: one for each file that it fits, but for those that the command names anyway.
func (r *run) offerFiles(name string, named []string) {
	var tokens []string
	name = r.Symbols.Replace(name, func(token string, _ *sym.Symbol) string {
		if fallback := r.defaults[token]; strings.ContainsAny(fallback, `/\.`) {
			return fallback
		}
		return token
	})
	fixed := r.Symbols.Replace(name, func(token string, _ *sym.Symbol) string {
		tokens = append(tokens, token)
		return ""
	})
	// A name that is all unknown, or starts in an unknown folder, could be any file.
	if len(tokens) == 0 || fixed == "" || strings.HasPrefix(name, tokens[0]+"/") || strings.Contains(name, sym.Anything) || strings.Contains(name, "*") {
		return
	}
	paths, parts := r.matching(name)
	var choices []choice
	staged := 0
	for _, path := range paths {
		found := parts.FindStringSubmatch(path)
		if len(found) != len(tokens)+1 || slices.Contains(named, path) || filepath.Ext(filepath.Base(name)) == "" && !r.FS.IsDir(path) {
			continue
		}
		c, fits := choice{values: map[string]string{}}, true
		var names []string
		for i, token := range tokens {
			part := found[i+1]
			earlier, again := c.values[token]
			fits = fits && part != "" && (!again || earlier == part) && !notEnvironment.MatchString(part)
			c.values[token] = part
			if !again && !r.isApplication(token, part, path) {
				names = append(names, part)
			}
		}
		c.environment = strings.Join(names, "-")
		if fits {
			choices = append(choices, c)
		}
		if fits && inventory.StagesIn(c.environment) != 0 {
			staged++
		}
	}
	// Other files that a variable chooses among, such as manifests, are seldom alternatives.
	isSettings := strings.Contains(name, "tfvars") || strings.Contains(filepath.Base(name), "values") || filepath.Base(filepath.Dir(name)) == "values"
	if isSettings || staged > 1 || environmentWord.MatchString(strings.TrimPrefix(r.Symbols.Bare(tokens[0]).Label, "$")) {
		r.offer(choices)
	}
}

var applicationWord = lazy.Compile(`(?i)^\$(app|application|service|svc|component|chart)(_?name)?$`)

// isApplication reports whether the part of a values file's path that a variable gives is the name of an application, and so of no environment.
func (r *run) isApplication(token, part, path string) bool {
	if inventory.StagesOfPath(part) != 0 || strings.Contains(path, "tfvars") {
		return false
	}
	if applicationWord.MatchString(r.Symbols.Bare(token).Label) {
		return true
	}
	docs, _ := manifest.Parse(r.Symbols, r.FS.Rel(path), []byte(r.onDisk(path).text)) // what does not parse names none
	return len(docs) == 1 && slices.Contains(layout.Applications(docs[0]), part)
}

// findAll resolves the files that one command layers.
func (r *run) findAll(names []value) (paths []string) {
	var named []string
	for _, name := range names {
		paths = append(paths, r.find(name.text))
		if !r.Symbols.HasToken(name.text) {
			named = append(named, r.find(name.text))
		}
	}
	for _, name := range names {
		r.offerFiles(name.text, named)
	}
	return paths
}

// nameOf is the environment that a variable or values file is named after.
func nameOf(path string) string {
	name := fileWords.ReplaceAllString(filepath.Base(path), "")
	if name == "" {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}

var fileWords = lazy.Compile(`^(values|terraform)[-_.]?|[-_.]?(values\.)?(ya?ml|tfvars(\.json)?|json)$`)
