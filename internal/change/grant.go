package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/change/effect"
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/jobcheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source/files"
)

// A Grant is a request for one workload.
type Grant struct {
	wire.Request
	// The workload is an Object or a Host.
	Object *inventory.Object
	Host   *inventory.Host
	// Job is set in their place for a job of GitHub Actions, with an entry for each of its sign-ins and environments.
	Job []*inventory.Job
	// Cluster and Root settle what the files leave ambiguous.
	Cluster, Root string
	// Denials are those of the text that the user gave.
	Denials []check.Denial
	// given is the identity as the user named it, where that was by its id.
	given string
}

func (g *Grant) chooseCluster(w *check.World) (*inventory.Cluster, error) {
	found := kube.ClustersOf(w, g.Object)
	name := func(c *inventory.Cluster) string {
		address := w.Symbols.Show(c.Address)
		if slices.ContainsFunc(w.Clusters, func(other *inventory.Cluster) bool { return other != c && other.Address == c.Address }) {
			return c.Unit.Dir + ":" + address
		}
		return address
	}
	if g.Cluster != "" {
		found = slices.DeleteFunc(slices.Clone(w.Clusters), func(c *inventory.Cluster) bool {
			return name(c) != g.Cluster && w.Symbols.Resolve(c.Name.Text) != g.Cluster
		})
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if len(w.Clusters) == 0 {
		return nil, hint.With(errors.New("no cluster is in view, so neither its cloud nor its issuer is known"),
			"add the Terraform that declares it or looks it up to the paths, or use --live")
	}
	if len(found) == 0 {
		found = w.Clusters
	}
	var choices []string
	for _, c := range found {
		choices = append(choices, name(c))
	}
	return nil, hint.Ambiguous("it is not clear which cluster "+w.Symbols.Show(g.Object.String())+" runs on", "--on ", choices)
}

var (
	broadRole = lazy.Compile(`(?i)^(owner|contributor|user access administrator|role based access control administrator|roles/(owner|editor|viewer|iam\.securityAdmin|resourcemanager\.projectIamAdmin)|` +
		`arn:[\w-]+:iam::aws:policy/(AdministratorAccess|PowerUserAccess|IAMFullAccess|ReadOnlyAccess))$|\*`)
	broadScope = lazy.Compile(`(?i)^/?(subscriptions/[^/]+/?|providers/Microsoft\.Management/.*|(data\.)?azurerm_(subscription|management_group)\..*|(organizations|folders)/.*|)$|\*`)
)

// settle checks the request against its cloud, and chooses the mechanism if the user has not.
func (g *Grant) settle(w *check.World, c *inventory.Cluster) error {
	cloud := catalog.Wiring(c.Cloud)
	if g.Mechanism == nil && cloud.Prefer != nil {
		g.Mechanism = cloud.Prefer(g.Object, kube.SignInOf(w, g.Object, c))
	}
	g.Mechanism = cmp.Or(g.Mechanism, cloud.Recipes[0].Mechanism)
	if cloud.Recipe(g.Mechanism) == nil {
		return hint.With(fmt.Errorf("%s is a cluster of %s, which has no %s", w.Symbols.Show(c.Address), c.Cloud.Title(), g.Mechanism.ID), "leave out --mechanism")
	}
	return g.checkRequest(cloud)
}

// checkRequest refuses what does not fit a cloud, or is too broad.
func (g *Grant) checkRequest(cloud *wire.Cloud) error {
	if g.ResourceGroup != "" && !cloud.HasGroups {
		return hint.With(fmt.Errorf("%s has no resource groups", cloud.Name.Title()), "leave out --resource-group")
	}
	// The cloud's own step judges such a scope, call by call.
	if g.ScopesCalls() {
		return nil
	}
	if err := cloud.CheckGrant(g.Request); err != nil {
		return err
	}
	if broadRole.MatchString(g.Role+g.Policy) || g.Scope != "" && broadScope.MatchString(g.Scope) {
		what := g.Role + g.Policy
		if g.Scope != "" {
			what += " on " + g.Scope
		}
		return hint.With(fmt.Errorf("%s is too broad for grant to write", what),
			"name a narrower role on one resource, or write this one yourself")
	}
	return nil
}

// chooseTarget returns the identity in view that has the name, or nil.
func (g *Grant) chooseTarget(w *check.World, cloud *wire.Cloud, near *inventory.Unit) (*inventory.Identity, error) {
	found := slices.DeleteFunc(slices.Clone(w.Identities), func(i *inventory.Identity) bool { return i.Cloud != cloud.Name || !isCalled(w.Symbols, i, g.Identity) })
	if inRoot := slices.DeleteFunc(slices.Clone(found), func(i *inventory.Identity) bool { return i.Unit.Dir != g.Root }); len(inRoot) > 0 {
		found = inRoot
	}
	found = inventory.Nearest(near, found, func(i *inventory.Identity) *inventory.Meta { return &i.Meta })
	if len(found) > 1 {
		var choices []string
		for _, i := range found {
			choices = append(choices, w.Symbols.Show(i.Address)+" --root "+i.Unit.Dir)
		}
		return nil, hint.Ambiguous("several identities in view are called "+g.Identity, "--identity ", choices)
	}
	if len(found) == 0 && cloud.Outside != nil {
		if name := cloud.Outside(g.Identity).Name.Text; name != g.Identity {
			g.given = g.Identity
			g.Identity = name
			g.Existing = !g.Import
		}
	}
	if len(found) == 0 && !cloud.Names.MatchString(g.Identity) {
		return nil, hint.With(fmt.Errorf("no identity in view is %s, and %s takes no such name for one", g.Identity, cloud.Name.Title()),
			"a new one takes "+cloud.NameRule)
	}
	return check.First(found), nil
}

// chooseRoot prefers the identity's root. For a new one, the cluster's and the workload's are equally good.
func (g *Grant) chooseRoot(d *Draft, c *inventory.Cluster, target *inventory.Identity) (string, error) {
	all := d.parts().roots
	candidates := []string{c.Unit.Top().Dir, g.Object.Unit.Top().Dir}
	if target != nil {
		candidates = []string{target.Unit.Top().Dir}
	}
	candidates = slices.Compact(slices.DeleteFunc(candidates, func(dir string) bool { return all[dir] == nil }))
	switch {
	case g.Root != "" && len(d.parts().module(g.Root).blocks) > 0:
		return g.Root, nil
	case g.Root == "" && len(candidates) == 1:
		return candidates[0], nil
	case len(all) == 0:
		return "", hint.With(errors.New("no Terraform root module is in view"), "add one to the paths, or use --live, which prints commands")
	case g.Root != "" || len(candidates) == 0:
		candidates = slices.Collect(maps.Keys(all))
	}
	return "", hint.Ambiguous("it is not clear which root module the identity belongs in", "--root ", candidates)
}

// conflict is the error when the workload has another identity already.
func (g *Grant) conflict(w *check.World, c *inventory.Cluster, target *inventory.Identity) error {
	p := kube.SignInOf(w, g.Object, c)
	if p == nil || p.Asked.Text == "" || p.M.Placeholder(p.Asked.Text) != "" || !p.Mechanism.Federated {
		return nil
	}
	namesOther := p.Identity != nil && p.Join == check.Exactly && p.Identity != target
	isNew := target == nil && !g.Existing && !g.Import
	if namesOther || isNew && !strings.Contains(p.Asked.Text, g.Identity) {
		return hint.With(errors.New(w.Symbols.Show(g.Object.String()+" already signs in as "+p.Asked.Text+", at "+inventory.Locate(p.Asked.Origin).At.String())),
			"remove that first, or give that identity to --identity")
	}
	return nil
}

// Files returns the draft with every missing link, and what the user must know or do.
func (g *Grant) Files(ctx context.Context, start *Draft) (*Draft, []string, error) {
	if g.Job != nil {
		return g.jobFiles(ctx, start)
	}
	if g.Host != nil {
		return g.hostFiles(ctx, start)
	}
	w := start.Views[0].Meant
	c, err := g.chooseCluster(w)
	if err != nil {
		return nil, nil, err
	}
	target, err := g.chooseTarget(w, catalog.Wiring(c.Cloud), c.Unit)
	left, unfit := g.takeDenials(w, c.Cloud, target)
	err = cmp.Or(unfit, g.settle(w, c), err, g.conflict(w, c, target))
	if err != nil {
		return nil, nil, err
	}
	j := &job{Request: g.Request, object: objectKey(g.Object), cluster: keyOf(&c.Meta)}
	j.Account = cmp.Or(g.Account, writtenName(start.FS, g.Object))
	if j.root, err = g.chooseRoot(start, c, target); err != nil {
		return nil, nil, err
	}
	cloud := catalog.Wiring(c.Cloud)
	if target == nil && g.Existing && cloud.Outside != nil {
		j.outside = cloud.Outside(cmp.Or(g.given, g.Identity))
	}
	done, err := j.wire(ctx, start, target, cloud.Recipe(g.Mechanism))
	if err != nil {
		return nil, nil, err
	}
	j.note(left...)
	j.remark(done)
	return done, j.notes, nil
}

// hostFiles is Files for a host, whose identity goes in its own root.
func (g *Grant) hostFiles(ctx context.Context, start *Draft) (*Draft, []string, error) {
	cloud, root := catalog.Wiring(g.Host.Cloud), g.Host.Unit.Top().Dir
	if g.Mechanism != nil || g.Cluster+g.Account != "" || g.Root != "" && g.Root != root {
		return nil, nil, hint.With(errors.New(g.Host.Address+" is no Kubernetes workload"), "leave out --mechanism, --on, --account and --root")
	}
	g.Mechanism = cloud.Host.Mechanism
	target, err := g.chooseTarget(start.Views[0].Meant, cloud, g.Host.Unit)
	left, unfit := g.takeDenials(start.Views[0].Meant, cloud.Name, target)
	err = cmp.Or(unfit, g.checkRequest(cloud), err)
	if err != nil {
		return nil, nil, err
	}
	j := &job{Request: g.Request, host: keyOf(&g.Host.Meta), root: root}
	done, err := j.wire(ctx, start, target, cloud.Host)
	return done, append(j.notes, left...), err
}

// wire takes all of a recipe's steps. target is nil for an identity that is not in view.
func (j *job) wire(ctx context.Context, start *Draft, target *inventory.Identity, recipe *wire.Recipe) (*Draft, error) {
	if target != nil {
		j.target = keyOf(&target.Meta)
		j.Identity = path.Base(strings.ReplaceAll(j.Identity, ".", "/"))
	}
	j.file = "identity-" + strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(j.Identity, "-"), "-") + ".tf"
	done, err := course{steps: recipe.Steps}.run(ctx, start, []*job{j})
	if err != nil {
		return nil, err
	}
	if j.refused != nil {
		return nil, j.withheld(ctx, start, recipe)
	}
	j.note(done.Notes...)
	return done, j.remarkOnCalls(j.in(done))
}

// A Withheld is the error of a grant whose edits were not made.
type Withheld struct {
	Reason string
	// Recipe says in words all that the sign-in needs. Draft has the edits that are sound, which may be none.
	Recipe []string
	Draft  *Draft
}

func (w *Withheld) Error() string { return w.Reason }

// withheld takes what steps it can, in files that must not be written too, so that the user has them to apply by hand.
func (j *job) withheld(ctx context.Context, start *Draft, recipe *wire.Recipe) error {
	w := j.in(start)
	what := " its identity: "
	if j.OnlyAccess {
		what = " that access: "
	}
	out := &Withheld{
		Reason: w.Symbols.Show("cannot give " + w.Workload() + what + j.refused.String()),
		Draft:  start.ByHand(),
	}
	if w.Jobs != nil {
		out.Recipe = jobcheck.InWords(w)
	} else {
		out.Recipe = w.InWords(recipe)
	}
	for _, step := range recipe.Steps {
		j.refused = nil
		d, err := take(ctx, out.Draft, []*job{j}, step)
		if err != nil {
			return err
		}
		out.Draft = d
		if j.refused != nil && step.Precedes {
			break
		}
	}
	return out
}

var nameField = lazy.Compile(`\bname"?: *["']?([a-z0-9.-]+)`)

// writtenName is an object's name before Kustomize has added to it, as it will to the account's.
func writtenName(fs *files.FS, o *inventory.Object) string {
	at := inventory.Locate(o.Root.Get("kind").Origin).At
	text, _ := fs.ReadText(fs.Abs(at.File)) // then the name is taken as it is
	lines := strings.SplitN(string(text), "\n", max(at.Line, 1))
	if m := nameField.FindStringSubmatch(lines[len(lines)-1]); m != nil && o.Release == nil && strings.Contains(o.Name.Text, m[1]) {
		return m[1]
	}
	return o.Name.Text
}

// remark notes what the edits could not do, and whom else they serve.
func (j *job) remark(d *Draft) {
	w := j.in(d)
	p, show := w.SignIn, w.World.Symbols.Show
	users := effect.RunningAs(w.World.Inventory, p.Namespace.Text, p.Account.Text)
	for _, user := range p.Users() {
		if user.HasWorkload() {
			users = append(users, user.Object)
		}
	}
	for _, user := range users {
		if user != w.Object && user != p.Holder {
			j.note(show(user.String() + " also runs as " + p.AccountRef() + ", and so can use the identity"))
		}
	}
	if w.Cloud.Remark != nil {
		j.note(show(w.Cloud.Remark(w)))
	}
	// In a Git work tree the gate has seen the other overlays.
	for _, name := range d.Files() {
		scope := w.Object.Unit.Dir
		if len(d.FS.WorkTrees()) == 0 && scope != "." && w.Object.Release == nil && path.Ext(name) != ".tf" && !strings.HasPrefix(name, scope+"/") {
			j.note(name + " is outside " + scope + ", so any other overlay that uses it gets the change too")
		}
	}
}
