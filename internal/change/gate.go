package change

import (
	"context"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/change/effect"
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/edit/provider"
	"github.com/idpath/idpath/internal/model/inventory"
)

// A gate compares all that the files make before and after some edits. Every difference must be one of these:
//
//   - claimed by a repair or step, in that environment;
//   - claimed by a like fault that the same edits happen to mend, which is announced;
//   - the same field of the same declaration as a claimed one, in another environment, with no value
//     that belongs to the first environment alone, which is announced too.
type gate struct {
	before, after *Draft
	claims        []*claim
	// peers lists the claims of like faults.
	peers func(before, after *checked) []*claim
	// migrates is set when the workloads keep their identities, and only the way in is new.
	migrates bool

	// claimed holds, by place, the world in which a change was claimed.
	claimed map[string]*check.World
	// notes announce the changes that no finding does.
	notes      []string
	objections []objection
}

// An objection is a reason against some edits. Its suspects are the attempts that may have caused it, or nil for any.
type objection struct {
	*refusal
	suspects []*attempt
}

// A reading is one environment before and after, with what differs.
type reading struct {
	environment   string
	before, after *check.World
	changes       []effect.Change
}

// pass judges the check's own environments, and only then the surroundings, which cost a further load.
func (g *gate) pass(ctx context.Context) []objection {
	g.claimed = map[string]*check.World{}
	g.compare(ctx, g.before.own, g.after.own)
	for i := 0; len(g.objections) == 0 && i < len(g.before.surroundings); i++ {
		before, after := g.before.surrounding(ctx, i), g.after.surrounding(ctx, i)
		switch {
		case before == nil: // it could not be checked to begin with
		case after == nil || after.loses(before) != nil:
			g.object(nil, "it would keep something outside the checked paths from being read")
		default:
			g.compare(ctx, before, after)
		}
	}
	return g.objections
}

func (g *gate) object(suspects []*attempt, reason string) {
	g.objections = append(g.objections, objection{&refusal{reason: reason}, suspects})
}

func (g *gate) compare(ctx context.Context, before, after *checked) {
	var all []*reading
	var inventories []*inventory.Inventory
	for i, v := range before.Views {
		r := &reading{environment: v.Environment, before: v.Meant, after: after.Views[i].Meant}
		r.changes = effect.Between(r.before.Inventory, r.after.Inventory)
		all = append(all, r)
		inventories = append(inventories, r.after.Inventory)
	}
	names := effect.NewNames(inventories)
	// Match claims in all environments first: a change in one may only repeat what is claimed in a later one.
	unclaimed := 0
	for _, r := range all {
		g.checkOperated(r)
		g.checkSoundness(r, effect.NewAfter(r.after.Inventory, names))
		g.checkSignIns(r)
		r.changes = g.unclaimed(r, g.claims)
		unclaimed += len(r.changes)
	}
	var peers []*claim
	if unclaimed > 0 {
		peers = g.peers(before, after)
	}
	for i, r := range all {
		r.changes = g.unclaimed(r, peers)
		literals := ownLiterals{reading: r}
		for _, c := range r.changes {
			home, isEcho := g.claimed[c.Place()]
			switch {
			case isEcho && (home != r.before || c.Thing.Variant != ""):
				g.checkEcho(r, c, literals.in(c, home))
			case !before.varies(ctx, i, c):
				g.object(g.suspects(r, c), r.says("it would also "+c.String()))
			}
		}
	}
}

// says words a reason or note about this environment.
func (r *reading) says(text string) string {
	if r.environment != "" {
		text += ", in environment " + r.environment
	}
	return r.after.Symbols.Show(r.before.Symbols.Show(text))
}

// checkSoundness objects to a change that harms something else, or that the root's providers would refuse.
func (g *gate) checkSoundness(r *reading, after *effect.After) {
	for _, c := range r.changes {
		for _, result := range after.Consequences(c) {
			g.heed(r, result, g.suspects(r, c))
		}
		// A module that is not the user's answers for its own resources.
		isOwnBlock := (c.Thing.Form == inventory.ResourceBlock || c.Thing.Form == inventory.DataBlock) && c.Thing.Address == c.Thing.Name
		if !isOwnBlock || c.Op != effect.Added || c.Thing.Variant != "" {
			continue
		}
		if lack := provider.Lacks(c.Thing.Unit.Pinned, c.Thing.Kind, argumentsOf(c), c.Whole()); lack != "" {
			g.object(g.suspects(r, c), r.says(lack))
		}
	}
}

// checkSignIns judges what the changes do together: to who can use an identity, to what that gives them, and to how pods sign in.
func (g *gate) checkSignIns(r *reading) {
	if len(r.changes) == 0 {
		return
	}
	meant := map[string]bool{}
	for _, c := range g.claims {
		for _, o := range c.Objects {
			meant[o.String()] = true
		}
		for _, m := range c.Of {
			meant[m.Address] = true
		}
	}
	access := effect.NewAccess(r.before, r.after)
	results := access.Shared(meant)
	if !g.migrates {
		results = append(results, access.Joined()...)
	}
	for _, name := range inventory.Clouds {
		if cloud, ok := r.after.Catalog.Cloud(name).(check.Forecaster); ok {
			results = append(results, cloud.Consequences(r.before, r.after)...)
		}
	}
	for _, result := range results {
		g.heed(r, result, nil)
	}
}

func (g *gate) heed(r *reading, result effect.Consequence, suspects []*attempt) {
	if result.Harmful {
		g.object(suspects, r.says("it would "+result.Text))
	} else {
		g.announce(r.says("this will also " + result.Text))
	}
}

func argumentsOf(c effect.Change) (all []string) {
	for i := range c.Keys {
		all = append(all, strings.Join(c.Keys[:i+1], "."))
	}
	c.New.Walk(func(keys []string, _ *inventory.Node) {
		keys = slices.DeleteFunc(slices.Concat(c.Keys, keys), func(key string) bool { return key == "" })
		all = append(all, strings.Join(keys, "."))
	})
	return all
}

// valuesFields are where a deployer or a helm_release keeps a chart's values and an overlay's patches.
var valuesFields = []string{"values", "valuesObject", "set", "set_string", "set_list", "set_sensitive", "set_wo", "helm.parameters", "patches", "postBuild"}

// unclaimed returns the changes that none of the claims covers.
func (g *gate) unclaimed(r *reading, all []*claim) (left []effect.Change) {
	claims := indexClaims(r.before, all)
	count := map[*inventory.Made]int{}
	valuesChange := false
	for _, c := range r.changes {
		count[c.Thing]++
		valuesChange = valuesChange || c.Thing.Form == inventory.ChartRelease
	}
	for _, c := range r.changes {
		if follows(c, valuesChange) {
			continue
		}
		if c.Thing.Form == inventory.RootOutput && !c.Whole() {
			g.announce(r.says("this also changes " + effect.Describe(c.Thing)))
			continue
		}
		best, by := claims.best(c)
		switch {
		case best == repoints:
			g.object(attemptsOf(by), r.says("it would "+c.String()+", and what is there now could serve someone else"))
		case best == none, best == opaque && count[c.Thing] > len(by):
			// Each claim may change one field that it cannot name, if it changes no other.
			left = append(left, c)
		default:
			// The check of the whole work tree covers the checked folders too, so a change can be met twice.
			earlier := g.claimed[c.Place()]
			isRepeat := earlier != nil && earlier != r.before && earlier.Environment == r.environment
			g.claimed[c.Place()] = r.before
			if !isRepeat && (best == beside || len(attemptsOf(by)) == 0) {
				g.announce(r.says(announcement(c)))
			}
		}
	}
	return left
}

// follows reports whether a change is only the vehicle or the trace of others, which are judged where they land.
func follows(c effect.Change, valuesChange bool) bool {
	thing := c.Thing
	switch {
	case thing.Form == inventory.BrokenExpression:
		return true // a new one has been objected to
	case c.Whole():
		return false
	case thing.Carrier && (thing.Kind == "ConfigMap" || thing.Kind == "Secret"):
		return c.Embedded && valuesChange
	case thing.Carrier:
		return c.InAny(valuesFields...) && thing.Variant == ""
	}
	// A chart restarts its pods by a hash of their settings.
	return c.Op == effect.Replaced && thing.Object != nil && c.In("annotations") && strings.HasPrefix(c.Keys[len(c.Keys)-1], "checksum")
}

func announcement(c effect.Change) string {
	if c.Thing.Kind == "required_providers" {
		return "this changes " + effect.Describe(c.Thing) + " from " + c.Old.Text + " to " + c.New.Text + "; run terraform init -upgrade"
	}
	return "this will also " + c.String()
}

func (g *gate) announce(note string) {
	if !slices.Contains(g.notes, note) {
		g.notes = append(g.notes, note)
	}
}

// checkEcho judges a claimed change as it shows in another environment.
func (g *gate) checkEcho(r *reading, c effect.Change, literal string) {
	switch {
	case literal != "":
		g.object(g.suspects(r, c), r.says("it would write "+literal+", which belongs to one environment, into "+effect.Describe(c.Thing)))
	case c.Thing.Variant != "":
		g.announce(r.says(c.Thing.Unit.Dir + " is also applied with " + c.Thing.Variant + ", and gets the same change there"))
	case r.environment != "" && r.environment != g.before.environmentOf(g.claimed[c.Place()]):
		g.announce(r.says(c.Thing.Unit.Dir + " gets the same change"))
	}
}

// suspects lists the attempts that edit the file in which a change is written. Of several, those that own the thing are enough.
func (g *gate) suspects(r *reading, c effect.Change) []*attempt {
	file := inventory.Locate(c.New.Get().Origin, c.Old.Get().Origin, c.Thing.Origin).At.File
	var inFile, owners []*claim
	for _, claim := range g.claims {
		if !slices.Contains(claim.by.files, file) {
			continue
		}
		inFile = append(inFile, claim)
		if claim.world == r.before && claim.covers(c) == own {
			owners = append(owners, claim)
		}
	}
	if len(owners) > 0 {
		return attemptsOf(owners)
	}
	return attemptsOf(inFile)
}

func attemptsOf(claims []*claim) (all []*attempt) {
	for _, c := range claims {
		if c.by != nil {
			all = append(all, c.by)
		}
	}
	return all
}
