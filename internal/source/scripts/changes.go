package scripts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Commands that change what is declared elsewhere, and whose outcome is not worked out. No verdict may rest on the state before them.

// A change marks what one command may alter, once everything is in view.
type change struct {
	mark func(inv *inventory.Inventory, reaches func(*inventory.Meta) bool)
	// removes names the account's entry that it takes off, if that is all it does. A later command may set it again.
	removes string
}

func (r *run) changes(c *command, mark func(*inventory.Inventory, func(*inventory.Meta) bool)) *change {
	e := r.emit(c, "", "", nil)
	e.change = &change{mark: mark}
	return e.change
}

// markChanges leaves out what belongs to another environment than the command.
func (b *builder) markChanges(inv *inventory.Inventory) {
	for _, e := range b.changing {
		from := cmp.Or(b.root, &inventory.Unit{Environment: e.environment})
		e.change.mark(inv, func(m *inventory.Meta) bool { return !m.Unit.Apart(from) })
	}
}

func (c *command) does(what string) string { return "a command in " + c.at.File + " " + what }

// mayBe reports whether a name in a command may be this one. A command that gives none may mean any.
func (g *reading) mayBe(given, name string) bool {
	return given == "" || g.Symbols.Equal(g.usual(given), name) != sym.No
}

// kinds maps kubectl's names for accounts and workloads, in the singular, to their kinds.
var kinds = map[string]string{
	"sa": "ServiceAccount", "serviceaccount": "ServiceAccount", "deploy": "Deployment", "deployment": "Deployment",
	"sts": "StatefulSet", "statefulset": "StatefulSet", "ds": "DaemonSet", "daemonset": "DaemonSet", "rs": "ReplicaSet", "replicaset": "ReplicaSet",
	"rc": "ReplicationController", "replicationcontroller": "ReplicationController", "cj": "CronJob", "cronjob": "CronJob", "job": "Job",
	"ro": "Rollout", "rollout": "Rollout", "scaledjob": "ScaledJob",
}

// kindOf returns the kind in a word such as deployments.apps/orders, or "" if that is no account or workload.
func kindOf(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), "/")
	word, _, _ = strings.Cut(word, ".")
	return cmp.Or(kinds[word], kinds[strings.TrimSuffix(word, "s")])
}

// isKind reports whether a word may name an object's kind.
func (g *reading) isKind(word string, o *inventory.Object) bool {
	if g.Symbols.HasToken(word) {
		return true
	}
	kind := kindOf(word)
	return kind == o.Kind || o.Kind == inventory.ChartWorkload && kind != "" && kind != "ServiceAccount"
}

// selects returns a test for the objects that operands name, as KIND NAME... or KIND/NAME..., or else the files of -f.
// A selector is taken to match all of its kind.
func (r *run) selects(o options, t target, operands []value) func(*inventory.Object) bool {
	var paths []string
	for _, name := range o.all("f", "filename") {
		paths = append(paths, r.FS.Rel(r.find(name.text)))
	}
	refs := texts(operands)
	if len(refs) > 1 && !strings.Contains(refs[0], "/") {
		for i := range refs[1:] {
			refs[i+1] = refs[0] + "/" + refs[i+1]
		}
		refs = refs[1:]
	}
	return func(object *inventory.Object) bool {
		if !r.mayBe(t.namespace.Text, object.Namespace.Text) || object.Cluster != "" && !r.mayBe(t.cluster, object.Cluster) {
			return false
		}
		if len(refs) == 0 {
			file := inventory.Locate(object.Origin).At.File
			return slices.ContainsFunc(paths, func(path string) bool { return file == path || strings.HasPrefix(file, path+"/") })
		}
		return slices.ContainsFunc(refs, func(ref string) bool {
			kind, name, _ := strings.Cut(ref, "/")
			// A chart that is not rendered names its workloads after the release.
			isNamed := r.mayBe(name, object.Name.Text) || object.Kind == inventory.ChartWorkload && strings.Contains(name, object.Name.Text)
			return isNamed && slices.ContainsFunc(strings.Split(kind, ","), func(word string) bool { return r.isKind(word, object) })
		})
	}
}

// changesObjects gives the selected accounts one reason, and the selected workloads others. Any may be empty.
func (r *run) changesObjects(c *command, selected func(*inventory.Object) bool, account string, workload inventory.Changes) *change {
	return r.changes(c, func(inv *inventory.Inventory, reaches func(*inventory.Meta) bool) {
		for _, o := range inv.Objects {
			switch {
			case o.Kind != "ServiceAccount" && o.Pod == nil, !reaches(&o.Meta), !selected(o):
			case o.Pod == nil:
				o.Changes.Account = cmp.Or(o.Changes.Account, account)
			default:
				o.Changes.Account = cmp.Or(o.Changes.Account, workload.Account)
				o.Changes.Pod = cmp.Or(o.Changes.Pod, workload.Pod)
			}
		}
	})
}

var (
	// signInVariable matches the variables that tell a cloud's library how to sign in.
	signInVariable = lazy.Compile(`\b(AZURE|AWS|GOOGLE|GCE|ARM)_[A-Z]`)
	// podField matches the other fields of a pod that bear on its token.
	podField = lazy.Compile(`envFrom|hostNetwork|nodeSelector|automountServiceAccountToken|serviceAccountToken`)
	// A patch can take something away without naming it: by a path that ends at its parent, by null, or by a directive.
	wholeSpec     = lazy.Compile(`/(spec|template|jobTemplate)(["'\s,}]|$)|\$(patch|retainKeys)`)
	wholeMetadata = lazy.Compile(`/(metadata|labels|annotations)(["'\s,}]|$)|(labels|annotations)["']?: *null`)
	wholeList     = lazy.Compile(`/(containers|env|volumes|volumeMounts)(/\d+)?(["'\s,}]|$)|/env/\d+/|(env|volumes)["']?: *null`)
	accountField  = lazy.Compile(`\bserviceAccount(Name)?\b`)
)

// patch weakens only what the text of a patch can reach, so that one which sets replicas or an image changes no verdict.
func (r *run) patch(c *command, o options, t target) {
	text := o.get("p", "patch").text
	if o.has("patch-file") {
		text = r.read(o.get("patch-file")).text
	}
	isOpen := text == "" || r.isOpaque(strings.TrimSpace(text))
	reason := c.does("patches it, which is not followed")
	var account string
	var workload inventory.Changes
	if isOpen || bearsOnIdentity.MatchString(text) || wholeMetadata.MatchString(text) {
		account, workload.Pod = reason, reason
	}
	replacesList := o.get("type").text == "merge" && (strings.Contains(text, "containers") || strings.Contains(text, "volumes"))
	if replacesList || signInVariable.MatchString(text) || podField.MatchString(text) || wholeList.MatchString(text) {
		workload.Pod = reason
	}
	if isOpen || accountField.MatchString(text) || wholeSpec.MatchString(text) {
		workload.Account = reason
	}
	r.changesObjects(c, r.selects(o, t, o.operands[1:]), account, workload)
}

// setField is for kubectl set, of whose forms only two bear on identity.
func (r *run) setField(c *command, o options, t target) {
	switch {
	case o.is("set serviceaccount", "set sa") && len(o.operands) > 2:
		reason := c.does("sets the pod's account to " + r.Symbols.Show(o.operand(len(o.operands)-1).text))
		r.changesObjects(c, r.selects(o, t, o.operands[2:len(o.operands)-1]), "", inventory.Changes{Account: reason})
	case o.is("set env") && !o.has("list") && (o.has("from") || signInVariable.MatchString(strings.Join(texts(c.words), " "))):
		names, _ := splitEntries(o.operands[2:])
		r.changesObjects(c, r.selects(o, t, names), "", inventory.Changes{Pod: c.does("sets the pod's variables, which is not followed")})
	}
}

// splitEntries parts the operands that name objects from the KEY=VALUE and KEY- after them.
func splitEntries(operands []value) (names, entries []value) {
	i := slices.IndexFunc(operands, func(v value) bool { return strings.Contains(v.text, "=") || strings.HasSuffix(v.text, "-") })
	if i < 0 {
		return operands, nil
	}
	return operands[:i], operands[i:]
}

// changeEntries covers what annotate does not follow: a removal, a command for many accounts, and an entry that kubectl may refuse to replace.
func (r *run) changeEntries(c *command, o options, t target, followed bool) {
	names, entries := splitEntries(o.operands[1:])
	selected := r.selects(o, t, names)
	name := strings.Join(texts(names), "/")
	name = name[strings.LastIndex(name, "/")+1:]
	for _, entry := range entries {
		key, text, sets := strings.Cut(entry.text, "=")
		key = strings.TrimSuffix(key, "-")
		// No label of an account bears on its identity.
		if !o.is("annotate") || !bearsOnIdentity.MatchString(key) && !r.Symbols.HasToken(key) {
			continue
		}
		id := t.String() + name + " " + key
		switch {
		case !sets:
			r.changesObjects(c, selected, c.does("removes the annotation "+r.Symbols.Show(key)), inventory.Changes{}).removes = id
		case !followed:
			r.changesObjects(c, selected, c.does("sets the annotation "+r.Symbols.Show(key)+" in a way that is not followed"), inventory.Changes{})
		case !r.undoRemoval(id) && !o.has("overwrite"):
			// Source: validateNoAnnotationOverwrites in kubectl's annotate.go.
			hasOther := func(account *inventory.Object) bool {
				old := account.Annotations().Get(key)
				isNamed := slices.ContainsFunc(names, func(v value) bool { return r.isNamed(v.text[strings.LastIndex(v.text, "/")+1:], account.Name.Text) })
				return isNamed && selected(account) && !account.Patch && old.Kind == inventory.String && r.Symbols.Matcher().Match(old.Text, text) != sym.Yes
			}
			r.changesObjects(c, hasOther, c.does("lacks --overwrite, so kubectl refuses to replace the account's "+key), inventory.Changes{})
		}
	}
}

// undoRemoval forgets the removals of an entry that is now set again, and reports whether there were any.
func (r *run) undoRemoval(id string) (found bool) {
	r.spend(len(r.effects) / 16)
	for _, e := range r.effects {
		if e.change != nil && e.change.removes == id {
			e.change, found = nil, true
		}
	}
	return found
}

// replacesTrust is for a command that gives the identities that fit a whole new policy.
func (r *run) replacesTrust(c *command, cloud inventory.Cloud, fits func(*inventory.Identity) bool) {
	r.changes(c, func(inv *inventory.Inventory, reaches func(*inventory.Meta) bool) {
		for _, i := range inv.Identities {
			if i.Cloud == cloud && reaches(&i.Meta) && fits(i) {
				i.Changes.Trust = c.does("replaces the policy that says who may act as " + i.Address)
			}
		}
	})
}

// replacesRoleTrust leaves alone the roles that commands make, whose policies are followed.
func (r *run) replacesRoleTrust(c *command, name value) {
	r.replacesTrust(c, inventory.AWS, func(i *inventory.Identity) bool {
		isOwn := r.created[r.key("role", name.text)]
		isDeclared := r.Declared != nil && slices.Contains(r.Declared.Identities, i) || i.Operator != ""
		return isDeclared && (r.isNamed(name.text, i.Name.Text) || !isOwn && r.mayBe(name.text, i.Name.Text))
	})
}

// isMadeBefore tells what a root or an operator makes from what commands do, which may take a trust away only to make it anew.
func (r *run) isMadeBefore(m *inventory.Meta) bool {
	at := inventory.Locate(m.Origin).At
	return !r.followed[inventory.Pos{File: at.File, Line: at.Line}]
}

// removesBindings is for a command that takes from a scope the bindings of a member and role, or with neither all of them.
func (r *run) removesBindings(c *command, scope, member, role string) {
	r.changes(c, func(inv *inventory.Inventory, reaches func(*inventory.Meta) bool) {
		for _, g := range inv.Grants {
			if g.Cloud == inventory.GCP && reaches(&g.Meta) && r.mayBe(scope, g.Scope.Text) && r.mayBe(member, g.Principal.Text) && r.mayBe(role, g.Role.Text) && r.isMadeBefore(&g.Meta) {
				g.Changes.Trust = c.does("may remove that binding")
			}
		}
	})
}

// changesCredential is for a command that deletes or updates a credential of a managed identity.
func (r *run) changesCredential(c *command, parent *inventory.Identity, name value) {
	r.changes(c, func(inv *inventory.Inventory, reaches func(*inventory.Meta) bool) {
		for _, credential := range inv.Credentials {
			if reaches(&credential.Meta) && r.mayBe(parent.ResourceID, credential.Parent.Text) && r.mayBe(name.text, credential.Name.Text) && r.isMadeBefore(&credential.Meta) {
				credential.Changes.Trust = c.does("changes or deletes that credential")
			}
		}
	})
}
