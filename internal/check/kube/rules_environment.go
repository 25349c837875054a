package kube

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var IdentityOfOtherEnvironment = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-of-other-environment",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The account names another environment's identity",
		Doc: "This usually happens when a file is copied from another environment. " +
			"It is an error when the identity is in the files and trusts only the other environment's cluster. " +
			"It is a warning when only the identity's name points at another environment, while the ServiceAccounts beside this one name identities of their own environment.",
	},
	Check: func(p *check.Path) *check.Fault {
		if p.Join != check.Exactly || p.Cluster == nil || p.Accepted() != sym.No {
			return nil
		}
		for _, other := range p.World.Clusters {
			isOwn := p.Identity.Unit.Closeness(other.Unit) > p.Identity.Unit.Closeness(p.Cluster.Unit)
			if other == p.Cluster || !isOwn || !other.HasIssuerURL() || Of(p).Platform.TrustsIssuer == nil || !Of(p).trustsIssuer(other) {
				continue
			}
			runsOn, trusted := p.Cluster.Name.Text, other.Name.Text
			if runsOn == trusted {
				runsOn += " of " + inventory.Locate(p.Cluster.Origin).At.File
				trusted += " of " + inventory.Locate(other.Origin).At.File
			}
			return &check.Fault{
				At:      p.Asked.Origin,
				Symptom: p.Refusal(),
				Related: check.See(p.Identity.Name.Origin, "the identity, in "+p.Identity.Unit.Dir),
				Message: Of(p).OwnerName() + " runs on cluster " + runsOn + ", and asks for " + p.Identity.Name.Text + ", which trusts cluster " + trusted,
				Advice:  "name the identity that was made for " + runsOn,
			}
		}
		return nil
	},
}

// NamedForOtherEnvironment goes by names alone.
var NamedForOtherEnvironment = &check.Rule{
	Rule: IdentityOfOtherEnvironment.Rule,
	Audit: func(w *check.World) (flaws []check.Flaw) {
		type named struct {
			account *inventory.Object
			id      inventory.Value
		}
		var strangers []named
		own := map[*inventory.Unit][]named{}
		for _, o := range w.OfKind("", "ServiceAccount") {
			var here inventory.Stages
			for u := o.Unit; u != nil; u = u.Parent {
				here |= u.Stages()
			}
			for _, cloud := range inventory.Clouds {
				id := o.Annotations().Value(inventory.IdentityKeys[cloud])
				switch stages := inventory.StagesIn(id.Text); {
				case here == 0 || stages == 0 || !w.Symbols.Known(id.Text):
				case stages.Differ(here | inventory.StagesIn(o.Namespace.Text+" "+o.Name.Text)):
					strangers = append(strangers, named{o, id})
				default:
					own[o.Unit.Top()] = append(own[o.Unit.Top()], named{o, id})
				}
			}
		}
		for _, s := range strangers {
			siblings := own[s.account.Unit.Top()]
			others := check.Filter(strangers, func(other named) bool { return other.account.Unit.Top() == s.account.Unit.Top() })
			if len(siblings) <= len(others) {
				continue // an environment may share another's identities throughout
			}
			flaws = append(flaws, check.Flaw{
				In: &s.account.Meta,
				Spoils: func(p *check.Path) bool {
					return Of(p) != nil && Of(p).ServiceAccount == s.account && p.Identity == nil
				},
				Fault: check.Fault{
					At:      s.id.Origin,
					Doubt:   check.Unproven,
					Related: check.See(siblings[0].id.Origin, "a neighbour names "+siblings[0].id.Text),
					Message: s.account.String() + ", as " + s.account.Unit.Top().Dir + " deploys it, names " + s.id.Text + ", which by its name is another environment's",
					Advice:  "name this environment's own identity",
				},
			})
		}
		return flaws
	},
}

// NamedInOtherEnvironments finds the workloads that lack the identity which each of their copies for another stage has.
var NamedInOtherEnvironments = &check.Rule{
	Rule: IdentityNotNamed.Rule,
	Audit: func(w *check.World) (flaws []check.Flaw) {
		// Copies are made from one line of a base or a template.
		copies := map[inventory.Pos][]*SignIn{}
		written := map[*SignIn]inventory.Pos{}
		var all []*SignIn
		for _, p := range tracerOf(w).starts {
			if p.Object != nil && p.Home().Unit.Stages() != 0 && p.Presence == Found && (p.Implied == nil || !p.HasWorkload()) && !p.Home().IsUndeployed() {
				at := inventory.Locate(p.Object.Origin).At
				copies[at] = append(copies[at], p)
				written[p] = at
				all = append(all, p)
			}
		}
		paths := map[*inventory.Object][]*SignIn{}
		for _, p := range SignIns(w) {
			paths[p.Object] = append(paths[p.Object], p)
		}
		for _, p := range all {
			if namesAny(p.ServiceAccount) || len(paths[p.Object]) > 1 || hasOwnCredentials(p.Pod) {
				continue
			}
			twins := check.Filter(copies[written[p]], func(twin *SignIn) bool {
				return twin.Home().Unit.Stages().Differ(p.Home().Unit.Stages()) && (p.Object.Release == nil || twin.Object.Name.Text == p.Object.Name.Text)
			})
			if flaw := lostIdentity(p, check.First(paths[p.Object]), twins); flaw != nil {
				flaws = append(flaws, *flaw)
			}
		}
		return flaws
	},
}

var (
	credentialVariable = lazy.Compile(`^(AWS_(ACCESS_KEY_ID|ROLE_ARN|PROFILE)|AZURE_CLIENT_(ID|SECRET)|GOOGLE_APPLICATION_CREDENTIALS)$`)
	// lateStages are those that are not run without the cloud, as dev and test often are.
	lateStages = inventory.StagesIn("uat staging preprod prod")
)

func hasOwnCredentials(pod *inventory.Pod) bool {
	return pod != nil && slices.ContainsFunc(pod.Containers, func(c inventory.Container) bool {
		return slices.ContainsFunc(c.Env, func(v inventory.EnvVar) bool { return credentialVariable.MatchString(v.Name) })
	})
}

// lostIdentity is an error when an unused identity of the workload's own environment trusts it. own is its path, or nil.
func lostIdentity(p, own *SignIn, twins []*SignIn) *check.Flaw {
	if len(twins) == 0 {
		return nil
	}
	i := slices.IndexFunc(inventory.Clouds[:], func(cloud inventory.Cloud) bool {
		return !slices.ContainsFunc(twins, func(twin *SignIn) bool { return !NamesIdentity(twin.ServiceAccount, cloud) })
	})
	if i < 0 {
		return nil
	}
	cloud, unit, twin := inventory.Clouds[i], p.Home().Unit, twins[0]
	key := inventory.IdentityKeys[cloud]
	trust := unusedTrust(p, cloud)
	isTrusted := trust != nil
	isOtherwiseWired := own != nil && (!isTrusted || own.NearMiss == nil || own.NearMiss.Kind != Unnamed)
	if isOtherwiseWired || !isTrusted && unit.Stages()&lateStages == 0 || p.ServiceAccount.Annotations().Get(key).Kind != inventory.Absent {
		return nil
	}
	where := func(u *inventory.Unit) string { return cmp.Or(u.InEnvironment(), u.Dir) }
	f := check.Fault{
		At:      inventory.FirstOf(p.accountOrigin(), p.Account.Origin),
		Symptom: errorWithout[key],
		Doubt:   check.UnprovenIf(!isTrusted),
		Related: check.See(twin.Annotation(key).Origin, where(twin.Home().Unit)+" gives it here"),
		Message: "in " + where(unit) + ", ServiceAccount " + p.AccountRef() + " has no " + key + " annotation, which it has in every other environment",
		Advice:  "give " + where(unit) + " the patch or value that " + where(twin.Home().Unit) + " has, with its own identity",
	}
	if isTrusted {
		f.Related = append(f.Related, check.See(trust.Name.Origin, "the unused identity trusts it here")...)
		check.UnlessHidden(&f, p.World.Hidden(inventory.HidesObjects, unit, unit, nil))
	}
	if own != nil && f.Doubt != nil {
		return nil // its path has a warning already
	}
	return &check.Flaw{Fault: f, In: p.Home(), Spoils: func(path *check.Path) bool {
		// A patch that the overlay no longer lists has a path of its own.
		isLeftOver := own == nil && Of(path) != nil && Of(path).Home().Doubt != nil && Of(path).Home().Unit.Dir == unit.Dir && path.Subject() == p.Subject()
		return isLeftOver || own != nil && path == own.Path
	}}
}

// unusedTrust finds one for the account in its own stage, whose identity nothing that is surely deployed asks for.
func unusedTrust(p *SignIn, cloud inventory.Cloud) *check.Trusted {
	for _, t := range p.World.Trusting(p.Subject()) {
		isUsed := slices.ContainsFunc(SignIns(p.World), func(q *SignIn) bool {
			return q.Identity == t.Identity && q.Asked.Text != "" && !q.TrustOnly && q.Home().Doubt == nil
		})
		if t.Identity.Cloud == cloud && t.Identity.Doubt == nil && !isUsed && t.Meta.Unit.Stages()&p.Home().Unit.Stages() != 0 && !p.isAnothersPlace(t.Meta.Unit) {
			return &t
		}
	}
	return nil
}
