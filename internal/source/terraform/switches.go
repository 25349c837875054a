package terraform

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// A module for others to call often makes no identity until it is asked to. Read with its defaults, it would show nothing.
// So it is read again with its features switched on. A feature stays on if it only adds to the wiring so far.

var (
	// wiringType matches the resource types and module calls that tie an account to an identity.
	wiringType = lazy.Compile(`federated_identity_credential$|pod_identity_association$|^google_service_account_iam_|^module [^.].*(irsa|oidc|identity|service-accounts-eks)`)
	// carrierType matches those that do so only if their file has wiringText.
	carrierType = lazy.Compile(`^(aws_iam_role$|helm_release$|kubernetes_service_account|(kubectl|kubernetes)_manifest$|google_\w+_iam_(member|binding|policy)$)`)
	wiringText  = lazy.Compile(`role-arn|workload\.identity|gcp-service-account|system:serviceaccount:|svc\.id\.goog|WebIdentity|pods\.eks|federated_identity|identity_association|irsa`)
	// supportType matches what wiring needs of its cluster.
	supportType = lazy.Compile(`^aws_(iam_openid_connect_provider|eks_addon)$`)

	exampleFolder = lazy.Compile(`(^|/)(examples?|samples?)(/|$)`)
)

// maxReadings bounds the work on one root.
const maxReadings = 40

// A feature is a block of wiring that is off, and the switches that it needs.
type feature struct {
	address  string
	switches []eval.Input
}

// A supposal is a reading with switches on that are off by default.
type supposal struct {
	eval.Supposition
	// features are all that have been found, whether or not they are on.
	features []feature
	// byDefault holds the addresses of the things that are there with none on. It is nil unless some of those sign in.
	byDefault map[string]bool
}

func (s *supposal) with(features ...feature) *supposal {
	next := *s
	next.On = slices.Clone(s.On)
	for _, f := range features {
		next.On = append(next.On, slices.DeleteFunc(slices.Clone(f.switches), func(in eval.Input) bool { return slices.Contains(next.On, in) })...)
	}
	return &next
}

func (s *supposal) has(f feature) bool { return f.isWithin(s.On) }

func (f feature) isWithin(switches []eval.Input) bool {
	return !slices.ContainsFunc(f.switches, func(in eval.Input) bool { return !slices.Contains(switches, in) })
}

// doubt adds the switches that a thing rests on to its own doubt, which may be nil.
func (s *supposal) doubt(address string, own *inventory.Doubt) *inventory.Doubt {
	if len(s.On) == 0 || s.byDefault[address] {
		return own
	}
	switches := s.On
	if i := slices.IndexFunc(s.features, func(f feature) bool {
		rest, isBelow := strings.CutPrefix(address, f.address)
		return isBelow && (rest == "" || rest[0] == '[') && s.has(f)
	}); i >= 0 {
		// The options of a feature shape it too.
		options := slices.DeleteFunc(slices.Clone(s.features), func(f feature) bool { return !s.has(f) || !s.features[i].isWithin(f.switches) })
		switches = (&supposal{}).with(s.features[i]).with(options...).On
	}
	var names []string
	for _, input := range switches {
		names = append(names, input.String())
	}
	if own != nil {
		return &inventory.Doubt{Reason: own.Reason + ", and " + inventory.SwitchedOn(names), Flag: own.Flag}
	}
	return &inventory.Doubt{Reason: inventory.SwitchedOn(names), Switched: true}
}

// suppose returns nil for a root that is deployed: that is what its variables say.
func (l *Loader) suppose(m *eval.Module, in Inputs) *supposal {
	isExample := exampleFolder.MatchString(l.FS.Rel(m.Dir))
	isGiven := len(in.Flags)+len(in.Environment)+len(in.Variants)+len(in.Alternatives) > 0 || in.State != nil || in.Run != nil || in.Terragrunt
	if isGiven || m.IsRoot() && !isExample {
		return nil
	}
	return &supposal{Supposition: eval.Supposition{Example: isExample}}
}

// switchOn returns the reading with as much of a module's wiring as can be on together, or plain if there is no more.
func (l *Loader) switchOn(plain *reader, in Inputs) *reader {
	if in.supposal == nil || plain.root.TooLarge() != nil {
		return plain
	}
	if features, _ := plain.features(false); len(features) == 0 || plain.isApplied(in) {
		return plain
	}
	byDefault := wiringOf(plain.Result)
	isWired := slices.ContainsFunc(byDefault, wire.signsIn)
	if isWired {
		in.supposal.byDefault = plain.addresses
	}
	// Whoever switches a feature on also fills in its empty inputs. Those that shape working sign-ins must stay.
	in.supposal.Filled = func(input eval.Input) bool { return !isWired || !plain.root.HasRead(input) }

	best, sofar, readings := plain, byDefault, 0
	try := func(features ...feature) bool {
		readings++
		if readings > maxReadings {
			return false
		}
		in.supposal = best.supposal.with(features...)
		r := l.read(plain.module, in, plain.unit)
		now := wiringOf(r.Result)
		_, shut := r.features(false)
		isShut := func(f feature) bool { return in.supposal.has(f) && slices.Contains(shut, f.address) }
		if r.root.TooLarge() != nil || slices.ContainsFunc(in.supposal.features, isShut) || !onlyAdds(sofar, now, len(features) > 1) || isWired && r.touches(byDefault, now) {
			return false
		}
		best, sofar = r, now
		return true
	}
	var refused []feature
	isRefused := func(f feature) bool {
		return slices.ContainsFunc(refused, func(other feature) bool { return other.isWithin(f.switches) })
	}
	// Most features go together, which takes one reading. A feature may bring a module with features of its own.
	for before := (*reader)(nil); before != best; {
		before = best
		features, _ := best.features(!isWired)
		features = slices.DeleteFunc(features, isRefused)
		best.supposal.features = slices.Concat(best.supposal.features, features)
		if len(features) == 0 || try(features...) || len(features) == 1 {
			continue
		}
		for _, f := range features {
			if !best.supposal.has(f) && !isRefused(f) && !try(f) {
				refused = append(refused, f)
			}
		}
	}
	if !slices.ContainsFunc(sofar, func(w wire) bool { return w.signsIn() && !slices.Contains(byDefault, w) }) {
		return plain
	}
	if !isWired {
		best.openClusters()
	}
	return best
}

// isApplied reports whether a folder that is no example has a state or variables of its own.
func (r *reader) isApplied(in Inputs) bool {
	return !in.supposal.Example && slices.ContainsFunc(r.list(r.module.Dir), func(name string) bool { return IsAutomatic(name) || filepath.Ext(name) == ".tfstate" })
}

// features lists the wiring that is off by default, with the most switches first, and the addresses of that which is off for another reason.
func (r *reader) features(withSupport bool) (all []feature, shut []string) {
	r.root.Top().Walk(func(s *eval.Scope) {
		for _, d := range slices.Concat(s.Declarations(), s.Calls()) {
			if !d.IsCounted() {
				continue
			}
			isWanted := withSupport && supportType.MatchString(d.Type) || r.wires(s, d)
			if !isWanted || len(d.Instances()) > 0 {
				continue
			}
			switches, possible := d.Switches()
			switch f := (feature{d.Address(), switches}); {
			case !possible && !d.Foreign():
				shut = append(shut, f.address)
			case !r.supposal.has(f) && !slices.ContainsFunc(switches, r.isSetElsewhere):
				all = append(all, f)
			}
		}
	})
	slices.SortStableFunc(all, func(a, b feature) int { return cmp.Compare(len(b.switches), len(a.switches)) })
	return all, shut
}

func (r *reader) wires(s *eval.Scope, d eval.Declaration) bool {
	if from, isCall := strings.CutPrefix(d.Type, "module "); isCall && eval.IsLocal(from) {
		m := r.Module(files.Join(s.Module.Dir, from))
		return m != nil && m.Matches(wiringText.Get())
	}
	return wiringType.MatchString(d.Type) || carrierType.MatchString(d.Type) && d.FileMatches(wiringText.Get())
}

// isSetElsewhere reports whether another root gives a value to an input that an example leaves out. That one then shows the wiring, or has chosen to do without.
func (r *reader) isSetElsewhere(input eval.Input) bool {
	if input.Call == "" {
		return false
	}
	assigned, err := regexp.Compile(`(?m)^\s*` + regexp.QuoteMeta(input.Variable) + `\s*=`)
	return err != nil || slices.ContainsFunc(r.Peers, func(p *Peer) bool { return p.Dir() != r.module.Dir && p.Sources.matches(assigned) })
}

// openClusters forgets that a cluster has no issuer or webhook, since those often have switches of their own.
func (r *reader) openClusters() {
	for _, c := range r.Clusters {
		for _, s := range []*inventory.Switch{&c.HasIssuer, &c.Webhook} {
			if c.Cloud != inventory.AWS && s.On == sym.No {
				s.On = sym.Maybe
			}
		}
	}
	for _, pool := range r.NodePools {
		if pool.MetadataMode.Text != "GKE_METADATA" {
			pool.MetadataMode = inventory.Text(sym.Anything, pool.Origin)
		}
	}
}
