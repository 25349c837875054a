package kube

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for an annotation that is misspelt, misplaced or missing.

const errNoAccount = `error looking up service account <namespace>/<name>: serviceaccount "<name>" not found`

var noIdentitySymptoms = finding.Errors(azure.ErrNoClientID, aws.ErrNoCredentials, "Unable to locate credentials")

// symptomOfAccount is what happens when the path's account is missing or bare.
func (p *SignIn) symptomOfAccount() string {
	switch demanded := p.Demands[p.IdentityKey()]; {
	case p.Presence == Missing && p.Pod == nil:
		return fmt.Sprintf("serviceaccounts %q not found", p.Account.Text)
	case p.Presence == Missing:
		return fmt.Sprintf("error looking up service account %s: serviceaccount %q not found", p.AccountRef(), p.Account.Text)
	case demanded != "":
		return demanded
	}
	return p.Platform.ErrNoIdentity(p)
}

// OnMiss makes a check for one kind of near miss.
func OnMiss(kind MissKind, report func(*SignIn, *NearMiss) *check.Fault) func(*SignIn) *check.Fault {
	return func(p *SignIn) *check.Fault {
		miss := p.NearMiss
		if miss == nil || miss.Kind != kind {
			return nil
		}
		f := report(p, miss)
		f.DoubtIf(!miss.Sure)
		f.Symptom = cmp.Or(f.Symptom, p.symptomOfAccount())
		f.Blocks = f.Blocks || p.Presence == Missing || p.Demands[p.IdentityKey()] != ""
		return f
	}
}

var AnnotationMisspelt = &check.Rule{
	Rule: &finding.Rule{
		ID:       "annotation-misspelt",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The identity annotation's key is misspelt",
		Doc:      "Kubernetes accepts any annotation key, and the cloud reads only the exact one. In a Helm set, dots in the key must be escaped, or they make nested maps.",
		Symptoms: noIdentitySymptoms,
	},
	Check: Check(OnMiss(Misspelt, func(p *SignIn, miss *NearMiss) *check.Fault {
		key := p.IdentityKey()
		if miss.Where == key {
			return &check.Fault{
				At:      inventory.KeyOrigin(miss.Node.Origin),
				Message: "the dots in " + key + " are not escaped, so the annotation becomes nested maps",
				Advice:  `escape each dot of the key with a backslash, which in HCL is written \\.`,
				Symptom: "cannot unmarshal object into Go struct field .metadata.annotations of type string",
				Blocks:  true,
			}
		}
		return &check.Fault{
			At:       inventory.KeyOrigin(miss.Node.Origin),
			Mismatch: &finding.Mismatch{Expected: key, Actual: miss.Where},
			Message:  "ServiceAccount " + p.AccountRef() + " has the annotation " + miss.Where + ", which nothing reads",
			Advice:   "rename the key to " + key,
		}
	})),
	Repair: &check.Repair{
		Title: "rename the annotation",
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent {
			return repair.Intent{Sets: []string{Of(p).IdentityKey(), "annotations." + Of(p).NearMiss.Where}}
		},
		Ways: Ways(renameAnnotation),
	},
}

func annotationField(p *check.Path, _ *check.Fault) repair.Intent {
	return repair.Intent{Sets: []string{Of(p).IdentityKey()}}
}

func renameAnnotation(p *SignIn, f *check.Fault) edit.Ways {
	key := p.IdentityKey()
	// In a Helm set each dot is escaped.
	written := strings.ReplaceAll(regexp.QuoteMeta(p.NearMiss.Where), `\.`, `\\*\.`)
	return repair.Each(repair.Swap(repair.At(f.At), regexp.QuoteMeta(p.NearMiss.Where), key), repair.Swap(repair.At(f.At), written, strings.ReplaceAll(key, ".", `\\.`)))
}

var AnnotationMisplaced = &check.Rule{
	Rule: &finding.Rule{
		ID:       "annotation-on-wrong-object",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The identity annotation is not on the ServiceAccount",
		Doc:      "The annotation that names an identity is read only from the annotations of the ServiceAccount. On a pod, a workload or a namespace, or as a label, it does nothing.",
		Symptoms: noIdentitySymptoms,
	},
	Check: Check(OnMiss(Misplaced, func(p *SignIn, miss *NearMiss) *check.Fault {
		key := p.IdentityKey()
		f := &check.Fault{
			At:      inventory.KeyOrigin(miss.Node.Origin),
			Related: check.See(p.accountOrigin(), "the account is declared here"),
			Message: key + " is in " + miss.Where + ", where nothing reads it",
			Advice:  "move it to the annotations of ServiceAccount " + p.AccountRef(),
		}
		if p.Presence == Missing {
			f.Symptom = p.Platform.ErrNoIdentity(p)
		}
		return f
	})),
	Repair: &check.Repair{
		Title: "move the annotation to the ServiceAccount",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			intent := annotationField(p, f)
			// Another account may need the annotation that it has.
			if on := Of(p).NearMiss.On; on != nil && on.Kind != "ServiceAccount" {
				intent.Objects = []*inventory.Object{on}
			}
			return intent
		},
		Ways: Ways(moveAnnotation),
	},
}

func moveAnnotation(p *SignIn, f *check.Fault) (out edit.Ways) {
	if p.ServiceAccount == nil {
		return nil
	}
	stray := p.NearMiss.Node
	for _, value := range spellings(p, stray.Key, stray.Text) {
		out = append(out, repair.Annotate(p.ServiceAccount, value)...)
	}
	return append(repair.Both(out, repair.Each(edit.Edit{At: repair.At(f.At), Merge: repair.Object("", repair.Remove(stray.Key))})), out...)
}

// spellings lists the ways to write a value: as a reference to an identity that it is the id of, and as it is.
func spellings(p *SignIn, key, value string) (out []*inventory.Node) {
	for _, identity := range p.World.Identities {
		if identity.ID.Text == value && !p.M.Known(value) {
			out = append(out, edit.Expression(key, p.World.ReferToID(identity)))
		}
	}
	return append(out, repair.Text(key, value))
}

var ValueNotRead = &check.Rule{
	Rule: &finding.Rule{
		ID:       "helm-value-not-read",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The identity is under a values key that the chart never reads",
		Doc: "Helm silently ignores values that a chart does not use. " +
			"Charts differ in which key takes the ServiceAccount's annotations, and a chart may move that key between versions.",
		Symptoms: noIdentitySymptoms,
	},
	Check: Check(OnMiss(Unread, func(p *SignIn, miss *NearMiss) *check.Fault {
		release, ignored := p.Owner().Release, miss.Ignored
		fix := "put it under the key that the chart's ServiceAccount template reads"
		if ignored.Instead != "" && ignored.Instead != ignored.Path {
			fix = "move it to " + ignored.Instead
			if keys := strandedBeside(release, ignored); len(keys) > 0 {
				fix += ", and " + strings.Join(keys, " and ") + " to " + parentKey(ignored.Instead)
			}
		} else if ignored.Instead != "" {
			fix = "let the chart create the account, or annotate the one that the pod uses"
		}
		what := ignored.Path
		if ignored.Node.Key == p.IdentityKey() {
			what = ignored.Node.Key + " under " + ignored.Path
		}
		does := " does not use " + what
		if notForAccounts.MatchString(ignored.Path) && !release.Rendered {
			does = " does not put " + what + " on the account"
		}
		return &check.Fault{
			At:      inventory.KeyOrigin(ignored.Node.Origin),
			Advice:  fix,
			Related: check.See(p.accountOrigin(), "the account is made here"),
			Message: "chart " + release.Chart + does + ", so ServiceAccount " + p.AccountRef() + " names no identity",
		}
	})),

	Repair: &check.Repair{
		Title:   "put the annotation under the key that the chart reads",
		Changes: annotationField,
		Ways:    Ways(moveValue),
	},
}

// parentKey is a values key without its last part.
func parentKey(key string) string { return key[:max(strings.LastIndex(key, "."), 0)] }

// strandedBeside lists the account's other settings that stand beside an ignored annotation, and that the chart reads only beside the right key.
func strandedBeside(release *inventory.Release, ignored inventory.Ignored) (keys []string) {
	from, to := parentKey(ignored.Path), parentKey(ignored.Instead)
	if from == "" || to == "" || from == to || !strings.HasSuffix(from, "serviceAccount") {
		return nil
	}
	for _, name := range []string{"create", "name"} {
		isSet := func(parent string) bool {
			return release.Values.Get(append(strings.Split(parent, "."), name)...).Present() == sym.Yes
		}
		if isSet(from) && !isSet(to) {
			keys = append(keys, from+"."+name)
		}
	}
	return keys
}

func moveValue(p *SignIn, f *check.Fault) (out edit.Ways) {
	ignored := p.NearMiss.Ignored
	if ignored.Instead == "" || ignored.Instead == ignored.Path {
		return nil
	}
	for _, value := range spellings(p, p.IdentityKey(), ignored.Node.Text) {
		out = append(out, repair.InValues(p.Owner().Release, []string{ignored.Instead}, value)...)
	}
	renamed := repair.Each(repair.Swap(repair.At(f.At), `^"`+regexp.QuoteMeta(ignored.Path)+`\.`, `"`+ignored.Instead+`.`))
	return slices.Concat(renamed, repair.Both(out, repair.Unset(ignored.Node)[:1]), out)
}

var AnnotationRequired = &check.Rule{
	Rule: &finding.Rule{
		ID:       "annotation-required",
		Varied:   true,
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "A controller needs an annotation that the ServiceAccount lacks",
		Doc:      "Controllers that ask for an account's token read its annotations themselves, and stop if one is missing. On AWS they cannot use a Pod Identity association instead.",
		Symptoms: finding.Errors(
			"annotation 'azure.workload.identity/client-id' of service account <namespace>/<name> is required",
			"an IAM role must be associated with service account <name>",
			"azure tenant ID is not set in the service account annotation azure.workload.identity/tenant-id",
			"annotation 'azure.workload.identity/tenant-id' of service account <name> is required",
			azure.ErrInvalidTenant,
			"azure client ID is not set in the service account annotation",
			"missing clientID: either serviceAccountRef or service account annotation",
			"missing tenantID in store config",
			"invalid eks.amazonaws.com/role-arn annotation",
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		for _, key := range append([]string{p.IdentityKey()}, slices.Sorted(maps.Keys(p.Demands))...) {
			symptom := p.Demands[key]
			if symptom == "" || p.Presence != Found || p.Annotation(key).Text != "" {
				continue
			}
			f := &check.Fault{
				At:      inventory.FirstOf(p.accountOrigin(), p.Account.Origin),
				Related: check.See(p.Account.Origin, "the account is named here"),
				Symptom: symptom,
				Blocks:  true,
				Blank:   p.ServiceAccount.Annotations().Get(key).Kind != inventory.Absent,
				Message: p.Program + " needs the annotation " + key + " on ServiceAccount " + p.AccountRef(),
				Advice:  "add the annotation",
			}
			if empty := p.Annotation(key); empty.Set == sym.Yes {
				f.At = empty.Origin
				f.Message += ", and it is empty"
				f.Advice = "give it a value"
			}
			if p.FindAssociation() != nil {
				f.Message += "; it cannot use the Pod Identity association"
				f.Advice = "use an IRSA role for this account, or drop the account reference and associate the controller's own account"
			}
			return check.UnlessHidden(f, p.Hidden(inventory.HidesObjects, &p.Object.Meta))
		}
		return nil
	}),
}

var IdentityNotNamed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-not-named",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The ServiceAccount lacks the annotation that names its identity",
		Doc: "The pod is set up for an identity, or an identity trusts its ServiceAccount, but the ServiceAccount's identity annotation is missing or empty. " +
			"This is usually a warning, because a deploy tool may add the annotation, or the program may be given the id some other way. " +
			"It is an error when an unused identity trusts the ServiceAccount and the files rule that out: either all the settings of the EKS add-on or Helm release were read, or every other environment of the workload has the annotation.",
		Symptoms: slices.Concat(noIdentitySymptoms, finding.Errors("Invalid form of account ID <project>.svc.id.goog", "is not annotated with a target Google service account")),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		unnamed := p.NearMiss != nil && p.NearMiss.Kind == Unnamed
		if p.Presence != Found || !p.Mechanism.Federated || p.Asked.Text != "" || p.Home().Doubt != nil || p.OnNode {
			return nil
		}
		key := p.IdentityKey()
		f := &check.Fault{
			At:         inventory.FirstOf(p.accountOrigin(), p.Account.Origin),
			Symptom:    p.symptomOfAccount(),
			Message:    "ServiceAccount " + p.AccountRef() + " has no " + key + " annotation",
			Advice:     "add the annotation, unless the deploy tool does",
			Doubt:      cmp.Or(p.whyUnnamed(), check.Unproven),
			Passes:     true,
			Undeployed: p.ServiceAccount != nil && p.isUnfilled(),
		}
		if unnamed && p.ServiceAccount.Annotations().Get(key).Kind == inventory.Absent && p.isWhollyDeclared() && p.NearMiss.Identity.Doubt == nil {
			f.Doubt = nil
			f.Advice = "annotate the account with the id of " + p.NearMiss.Identity.Address
			check.UnlessHidden(f, p.Hidden(inventory.HidesTrusts, &p.NearMiss.Identity.Meta, p.NearMiss.Identity.ID.Text, p.Account.Text))
		}
		if empty := p.Annotation(key); empty.Set == sym.Yes || p.ServiceAccount.Annotations().Get(key).Kind != inventory.Absent {
			f.At = empty.Origin
			f.Blank = true
			f.Message = "the " + key + " annotation of ServiceAccount " + p.AccountRef() + " is empty"
			f.Advice = "give it the identity's id; if it comes from a variable, see that the variable is set"
		}
		if unnamed {
			f.Message += ", though " + p.NearMiss.Identity.Address + " trusts it"
			f.Related = check.See(p.NearMiss.At, "the trust")
		}
		switch {
		case p.HasWorkload() && p.Object.Kind == "Addon":
			f.Advice = "give the add-on the role's ARN, as service_account_role_arn"
		case p.NearMiss != nil && p.NearMiss.Kind == Unassociated:
			f.Message += " and no Pod Identity association, though " + p.NearMiss.Identity.Address + " seems made for it"
			f.Related = check.See(p.NearMiss.At, "the role")
			f.Advice = "add an association for this account; in the karpenter module, set create_pod_identity_association = true"
		}
		return f
	}),
}

// isWhollyDeclared reports whether only an add-on's or release's own settings can give its account an identity, and these do not speak of it.
// On Azure many programs take the client id from a file of their own.
func (p *SignIn) isWhollyDeclared() bool {
	if !p.Mechanism.Cloud.Terms().NamedIDs || p.ServiceAccount == nil || !p.HasWorkload() && p.ServiceAccount.Release == nil {
		return false
	}
	release, spoken := p.ServiceAccount.Release, false
	if release == nil {
		return p.Object.Kind == "Addon"
	}
	release.Values.Walk(func(_ []string, n *inventory.Node) {
		spoken = spoken || n.Open != "" || n.Kind == inventory.Unknown || strings.Contains(n.Text, check.ShortName(p.NearMiss.Identity.ID.Text)) && strings.ContainsAny(n.Text, "/@")
	})
	return !spoken && release.Doubt == nil && (release.Rendered || release.Modelled) && len(release.Ignored) == 0
}

var IdentityPlaceholder = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-placeholder",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The identity is a placeholder",
		Doc: "The id is text such as TBA or <CLIENT_ID> that someone is meant to replace. Variables such as ${CLIENT_ID}, which a tool fills in, are not reported. " +
			"It is an error when Flux or Argo CD deploys the file straight from Git, and the repository is no template.",
	},
	Check: Check(func(p *SignIn) *check.Fault {
		text := p.M.Placeholder(p.Asked.Text)
		// In a template, a placeholder that the identity's own id has too will be filled in alike for both.
		if !isWritten(text) || p.Home().Doubt != nil || p.Join == check.Exactly && isTemplate(p.World) {
			return nil
		}
		// In a template, an id that names its identity and leaves only the account open is as it should be.
		if p.Join == check.Possibly && text != p.Asked.Text && p.M.Known(check.ShortName(p.Asked.Text)) && isTemplate(p.World) {
			return nil
		}
		f := &check.Fault{
			At:         p.Asked.Origin,
			Message:    p.Asked.Name + " holds the placeholder " + text,
			Advice:     "put in the real value, unless a script does",
			Doubt:      check.Unproven,
			Passes:     true,
			Undeployed: true,
		}
		if p.Identity != nil {
			f.Advice = "put in the id of " + p.Identity.Address + ", unless a script does"
		}
		if p.ServiceAccount != nil && p.ServiceAccount.Unit.Parent != nil && p.Asked.Injected && !isTemplate(p.World) {
			f.Doubt = nil
			f.Message += ", and is deployed as it stands"
			f.Advice = "put in the real value"
		}
		return f
	}),
}

type template bool

// isTemplate reports whether the repository is there to be copied and filled in: most of its ids are placeholders, or it does not know its own address.
func isTemplate(w *check.World) bool {
	return bool(*check.Kept(w, func(w *check.World) *template {
		balance := 0
		for _, o := range w.Objects {
			if address := o.Spec().String("source", "repoURL") + o.Spec().String("url"); !isBuiltIn(o) && isWritten(w.Symbols.Placeholder(address)) {
				return new(template(true))
			}
			for _, key := range inventory.IdentityKeys {
				if id := o.Annotations().String(key); isWritten(w.Symbols.Placeholder(id)) {
					balance++
				} else if id != "" && !o.Unit.Top().Scripted { // a script may bring the same ids again
					balance--
				}
			}
		}
		return new(template(balance >= 0))
	}))
}

// isWritten reports whether a placeholder is one that a person replaces, and no tool's variable.
func isWritten(placeholder string) bool {
	return placeholder != "" && !strings.ContainsAny(placeholder[:1], "${#")
}
