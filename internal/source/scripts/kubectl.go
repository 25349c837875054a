package scripts

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/manifest"
)

var (
	kubectlTakes = among("f filename k kustomize n namespace context kubeconfig cluster o output l selector p patch patch-file c containers e env from keys prefix field-selector resource-version subresource type field-manager timeout token server user as")
	isAccount    = among("sa serviceaccount serviceaccounts")
	// bearsOnIdentity matches the keys that name an identity or ask for a token.
	bearsOnIdentity = lazy.Compile(`(?i)workload.?identity|eks\\*\.amazonaws\\*\.com|iam\\*\.gke|aadpodidbinding`)
)

// A target is where a command sends objects.
type target struct {
	namespace inventory.Value
	cluster   string
	cloud     inventory.Cloud
}

func (t target) placement() inventory.Placement {
	if t.cluster == "" {
		return inventory.Placement{}
	}
	return inventory.Placement{Cluster: t.cluster, Provider: t.cloud}
}

func (t target) String() string { return t.cluster + "\x00" + t.namespace.Text + "\x00" }

// currentContext is what kubectl config current-context is taken to print.
func (r *run) currentContext() string {
	return r.unknown(sym.Symbol{Key: "current context", Label: "current context", Needs: "the cluster that kubectl is set to"})
}

func (r *run) target(c *command, o options) target {
	t := target{cluster: r.kube.cluster, cloud: r.kube.cloud, namespace: o.get("n", "namespace").setting()}
	if t.namespace.Text == "" && r.kube.namespace != "" {
		t.namespace = inventory.Text(r.kube.namespace, c.at)
	}
	if context := o.get("context", "kube-context").text; context != "" && context != r.currentContext() && !strings.HasSuffix(context, t.cluster) {
		t.cluster = ""
	}
	if r.kubeconfig(o.get("kubeconfig")) != r.kube.file {
		t.cluster = ""
	}
	return t
}

func (b *builder) apply(t target, at inventory.Pos, environment string) source.Apply {
	b.placed[t.cluster] = true
	a := source.Apply{Namespace: t.namespace, Environment: environment}
	a.Address = "kubectl in " + at.File
	a.Origin = at
	a.Placement = t.placement()
	return a
}

func (r *run) kubectl(c *command) (printed value, understood bool) {
	o := c.options(kubectlTakes)
	t := r.target(c, o)
	isDryRun := o.has("local") || o.has("dry-run") && o.get("dry-run").text != "none"
	kind, name, _ := strings.Cut(o.operand(1).text, "/")
	switch {
	case o.is("config current-context"):
		return value{text: r.currentContext() + "\n"}, true
	case o.is("config use-context"):
		if r.kube.cluster == "" || !strings.HasSuffix(o.operand(2).text, r.kube.cluster) {
			r.kube = kubeContext{}
		}
	case o.is("config set-context"):
		r.kube.namespace = t.namespace.Text
	case o.is("kustomize"):
		return r.built(c, o.operand(1))
	case r.kube.local:
		r.understood(c)
	case o.is("create") && isAccount(kind) && (!isDryRun || o.has("o", "output")):
		r.changeAccount(c, t, o.operand(2), "", nil)
		return value{}, true
	case isDryRun:
	case o.is("apply", "create", "replace") && o.has("f", "filename", "k", "kustomize"):
		if r.isOpen(o, 1) && t.namespace.Text == "" {
			t.namespace = inventory.Text(r.derived("namespace in", o.operand(1).text), c.at)
		}
		r.applyAll(c, o, t)
	case o.is("annotate", "label") && isAccount(kind):
		r.changeEntries(c, o, t, r.annotate(c, o, t, name))
	case o.is("patch", "set", "annotate", "label"):
		r.alter(c, o, t)
	}
	return value{}, false
}

// alter is for the commands that change an object in place, and are not followed.
func (r *run) alter(c *command, o options, t target) {
	if o.is("set serviceaccount", "set sa") || bearsOnIdentity.MatchString(strings.Join(texts(c.words), " ")) {
		hides := inventory.HidesObjects | inventory.HidesEdits
		// What is done to a workload reaches no other. An account may be out of view, and a custom resource may deploy anything.
		if kind := kindOf(o.operand(1).text); o.is("set") || kind != "" && kind != "ServiceAccount" {
			hides = 0
		}
		r.trouble(c.at, notFollowed, hides)
	}
	switch {
	case o.is("patch"):
		r.patch(c, o, t)
	case o.is("set"):
		r.setField(c, o, t)
	default:
		r.changeEntries(c, o, t, false)
	}
}

func (r *run) kustomize(c *command) (value, bool) {
	o := c.options(among("o output load-restrictor"))
	if o.is("edit") && !o.is("edit set image") && r.dir != lost {
		r.editUnread(&command{words: append(slices.Clone(c.words), value{}), at: c.at}, "kustomization.yaml")
	}
	if !o.is("build") {
		return value{}, false
	}
	return r.built(c, o.operand(1))
}

func (r *run) built(c *command, dir value) (value, bool) {
	r.offerFiles(dir.text, nil)
	printed := r.result(c)
	printed.folder = r.find(cmp.Or(dir.text, "."))
	return printed, true
}

func (r *run) applyAll(c *command, o options, t target) {
	for _, dir := range o.all("k", "kustomize") {
		r.offerFiles(dir.text, nil)
		r.applyFolder(c, t, r.find(dir.text), false)
	}
	for _, name := range o.all("f", "filename") {
		if name.text == "-" {
			r.applyText(c, t, c.input)
			continue
		}
		for part := range strings.SplitSeq(name.text, ",") {
			r.offerFiles(part, nil)
			r.applyPath(c, t, r.find(part), o.has("R", "recursive"))
		}
	}
}

func (r *run) applyPath(c *command, t target, path string, recurse bool) {
	if content, isWritten := r.files[path]; isWritten {
		r.applyText(c, t, content)
		return
	}
	if r.FS.IsFile(path) {
		r.applyFile(c, t, path)
		return
	}
	inside := slices.DeleteFunc(slices.Sorted(maps.Keys(r.files)), func(other string) bool { return filepath.Dir(other) != path })
	if len(inside) == 0 {
		r.applyFolder(c, t, path, recurse)
		return
	}
	entries, _ := r.FS.ReadDir(path) // the script may have made the folder
	for _, e := range entries {
		inside = append(inside, filepath.Join(path, e.Name()))
	}
	for _, other := range slices.Compact(slices.Sorted(slices.Values(inside))) {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(other)) {
			r.applyPath(c, t, other, false)
		}
	}
}

// saysNothing reports whether a command adds nothing to what its files say as they stand.
func (r *run) saysNothing(t target) bool {
	return t.cluster == "" && t.namespace.Text == "" && r.environment == ""
}

func (r *run) applyFile(c *command, t target, path string) {
	r.sends(c, value{sources: []string{path}})
	if r.saysNothing(t) {
		return
	}
	r.emit(c, "apply "+path, t.String(), func(b *builder, environment string) {
		b.Files = append(b.Files, &source.File{Apply: b.apply(t, c.at, environment), Path: path})
	})
}

func (r *run) applyFolder(c *command, t target, dir string, recurse bool) {
	r.sendsFolder(c, dir)
	if r.saysNothing(t) || !r.FS.IsDir(dir) {
		return
	}
	r.emit(c, "apply "+dir, t.String(), func(b *builder, environment string) {
		b.Folders = append(b.Folders, &source.Folder{Apply: b.apply(t, c.at, environment), Dir: dir, Recurse: recurse})
	})
}

func (r *run) applyText(c *command, t target, content value) {
	defer r.sends(c, content) // it knows more of the text than applyFile does
	switch {
	case content.folder != "":
		r.applyFolder(c, t, content.folder, false)
		return
	case len(content.sources) == 1 && !content.rewritten:
		r.applyFile(c, t, content.sources[0])
		return
	case strings.TrimSpace(content.text) == "" || r.isOpaque(content.text):
		return
	}
	path, thing := r.FS.Abs(c.at.File), content.at.String()
	if len(content.sources) > 0 {
		path, thing = content.sources[0], "apply "+content.sources[0]
	}
	r.emit(c, thing, t.String()+content.text, func(b *builder, environment string) {
		docs, err := manifest.ParseEmbedded(b.Symbols, content.setting())
		if err != nil {
			if bearsOnIdentity.MatchString(content.text) {
				b.trouble(c.at, "what it applies does not parse", inventory.HidesObjects)
			}
			return
		}
		f := &source.File{Apply: b.apply(t, c.at, environment), Path: path, Documents: manifest.Flatten(docs), From: b.templates(content)}
		f.From = append(f.From, b.FS.Abs(content.at.File))
		f.Doubt = content.doubt()
		if len(f.Documents) > 0 {
			b.Files = append(b.Files, f)
		}
	})
}

// templates returns the files that a text is made from, and keeps edits out of them if it is no longer theirs.
func (b *builder) templates(v value) []string {
	for _, path := range v.sources {
		if v.rewritten {
			b.FS.MarkTemplate(path)
		}
	}
	return slices.Clone(v.sources)
}

func (v value) doubt() *inventory.Doubt {
	if !v.partial {
		return nil
	}
	return inventory.Guess("a script writes a part of what " + v.at.File + " holds only under a condition")
}

// annotate reports whether it could follow the command.
func (r *run) annotate(c *command, o options, t target, name string) bool {
	names, rest := []value{o.operand(1).with(name)}, o.operands[2:]
	if name == "" {
		names = nil
	}
	var entries []*inventory.Node
	for _, operand := range rest {
		key, text, isEntry := strings.Cut(operand.text, "=")
		switch {
		case isEntry:
			entries = append(entries, inventory.Text(text, operand.at).Node(key))
		case strings.HasSuffix(key, "-"), len(entries) > 0:
			return false
		default:
			names = append(names, operand)
		}
	}
	if len(entries) == 0 || slices.ContainsFunc(entries, func(n *inventory.Node) bool { return r.Symbols.HasToken(n.Key) }) {
		return false
	}
	field := "annotations"
	if o.is("label") {
		field = "labels"
	}
	for _, name := range names {
		r.changeAccount(c, t, name, field, entries)
	}
	return len(names) > 0
}

// An account is all that commands say of one ServiceAccount.
type account struct {
	target
	name        inventory.Value
	environment string
	at          inventory.Pos
	metadata    *inventory.Node
	scripts     []string
	// made is set when a command creates it.
	made bool
}

// changeAccount makes an account, or sets some of its annotations or labels.
func (r *run) changeAccount(c *command, t target, name value, field string, entries []*inventory.Node) {
	if name.text == "" {
		return
	}
	r.understood(c)
	r.sends(c, value{at: c.at})
	thing, way := "account "+name.text+" "+field, t.String()
	for _, entry := range entries {
		thing += " " + entry.Key
		way += entry.Text + "\x00"
	}
	r.emit(c, thing, way, func(b *builder, environment string) {
		i := slices.IndexFunc(b.accounts, func(a *account) bool {
			isThere := a.namespace.Text == t.namespace.Text && (a.cluster == t.cluster || a.cluster == "" || t.cluster == "")
			return isThere && a.name.Text == name.text && a.environment == environment
		})
		if i < 0 {
			i = len(b.accounts)
			b.accounts = append(b.accounts, &account{target: t, name: name.setting(), environment: environment, at: c.at, metadata: inventory.NewMap("metadata", c.at)})
		}
		a := b.accounts[i]
		a.cluster = cmp.Or(a.cluster, t.cluster)
		a.made = a.made || field == "" || filepath.Base(c.words[0].text) != "kubectl"
		a.scripts = append(a.scripts, b.FS.Abs(c.at.File))
		for _, entry := range entries {
			if old := a.metadata.String(field, entry.Key); old != "" && old != entry.Text {
				entry = inventory.Text(r.oneOf("the "+entry.Key+" of "+b.Symbols.Show(name.text), old, entry.Text), entry.Origin).Node(entry.Key)
			}
			a.metadata = a.metadata.Merge(inventory.NewMap("metadata", c.at, inventory.NewMap(field, c.at, entry)))
		}
	})
}

// requestAccounts asks for each account as a patch, which adds to any manifest of it.
func (b *builder) requestAccounts() {
	for _, a := range b.accounts {
		// One that is made the same way everywhere, and annotated for each environment, is those accounts.
		if a.environment == "" && len(a.metadata.Items) == 0 && slices.ContainsFunc(b.accounts, func(other *account) bool {
			return other != a && other.name.Text == a.name.Text && other.namespace.Text == a.namespace.Text
		}) {
			continue
		}
		if b.skips(a.environment) {
			b.leftOut(a.at)
		}
		metadata := a.metadata.Merge(inventory.NewMap("metadata", a.at, a.name.Node("name")))
		doc := inventory.NewMap("", a.at, inventory.Text("v1", a.at).Node("apiVersion"), inventory.Text("ServiceAccount", a.at).Node("kind"), metadata)
		b.Files = append(b.Files, &source.File{
			Apply: b.apply(a.target, a.at, a.environment), Path: a.scripts[0], From: a.scripts, Documents: []*inventory.Node{doc}, Patch: true,
		})
	}
}

func (b *builder) skips(environment string) bool {
	return !b.Reads(inventory.Environment{Name: environment})
}
