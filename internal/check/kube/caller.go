package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// What the judge asks of a caller.

var (
	_ check.Presenter = (*SignIn)(nil)
	_ check.Observed  = (*SignIn)(nil)
)

// Names gives the path's scope, cloud, workload, account and dependents.
func (p *SignIn) Names() finding.Path {
	t := p.World.Symbols
	out := finding.Path{Environment: p.Site().Workload.Unit.Label(), Scope: p.Site().Workload.Unit.Dir, Cloud: p.Cloud}
	if p.HasWorkload() {
		out.Workload = new(refOf(t, p.Object))
	}
	if p.Account.Text != "" {
		out.ServiceAccount = &finding.Ref{Namespace: t.Show(p.Namespace.Text), Name: t.Show(p.Account.Text)}
	}
	for _, o := range p.Dependents {
		out.Dependents = append(out.Dependents, refOf(t, o))
	}
	return out
}

func refOf(t *sym.Table, o *inventory.Object) finding.Ref {
	return finding.Ref{Kind: o.Kind, Namespace: t.Show(o.Namespace.Text), Name: t.Show(o.Name.Text)}
}

// Site says where the workload and its account are declared.
func (p *SignIn) Site() check.Site {
	site := check.Site{Workload: p.Home(), Owner: p.Home(), Guess: inventory.Guess(cmp.Or(p.Guessed, p.Unread)), Unused: p.TrustOnly && p.Association == nil}
	site.Idle = p.Idle
	if p.Object != nil {
		site.Workload = &p.Object.Meta
	}
	if p.ServiceAccount != nil {
		site.Account = &p.ServiceAccount.Meta
	}
	if a := p.Association; a != nil && a.Operator != "" {
		site.Guess = cmp.Or(site.Guess, a.Doubt)
	}
	site.Objects = check.Filter([]*inventory.Object{p.Object, p.Holder, p.ServiceAccount}, func(o *inventory.Object) bool { return o != nil })
	return site
}

// Prove judges the serviceaccount, injection or client link.
func (p *SignIn) Prove(link finding.Link) check.Verdict {
	if link == finding.Client && p.Holder != nil && p.Holder.ClientDoubt != nil {
		needs := "the chart itself: --download"
		if snapshot := p.Holder.Snapshot(); snapshot != nil {
			needs = "a check of " + snapshot.Source + " itself"
		}
		return check.Unknown(p.Holder.ClientDoubt.Reason, check.Input(needs))
	}
	if link == finding.Client && p.ClientUndecided != nil {
		return *p.ClientUndecided
	}
	v := p.Delivery.Prove(p, link)
	if link == finding.ServiceAccount && v.Status == finding.OK && p.Undecided != nil {
		return *p.Undecided
	}
	return v
}

// SubjectNotes point at where the parts of the token's subject come from.
func (p *SignIn) SubjectNotes(trusted string) []check.Note {
	name := cmp.Or(p.accountOrigin(), p.Account.Origin)
	notes := check.See(name, cmp.Or(p.Whose, "the account is named here"))
	if !strings.Contains(trusted, ":"+p.Namespace.Text+":") && !strings.Contains(trusted, "["+p.Namespace.Text+"/") {
		notes = append(notes, check.See(p.Namespace.Origin, "the namespace is set here")...)
	}
	if p.Named.Text != "" && p.Association == nil {
		notes = append(notes, check.See(p.Named.Origin, "the identity is asked for here")...)
	}
	return notes
}

// WhoseToken says why the token is that account's, where this would surprise.
func (p *SignIn) WhoseToken() string { return p.Whose }

// Unsettled reports whether several accounts of that name give different identities.
func (p *SignIn) Unsettled() bool { return p.Presence == Ambiguous }

// Excuse is for an account that shares its one annotation line with another account of its release, which is trusted.
// A custom resource that signs in has none: it shows that its account is meant to.
func (p *SignIn) Excuse() *check.Doubt {
	isOriginal := func(q *check.Path) bool {
		return q.Identity == p.Identity && q.Accepted() == sym.Yes && Of(q) != nil && p.sharesAnnotation(Of(q))
	}
	if p.Object == p.Owner() && p.Requested == "" && slices.ContainsFunc(p.World.Paths, isOriginal) {
		return check.Because("the chart may only have copied the annotation to this account")
	}
	return nil
}

// ProveAccount judges the serviceaccount link of a mechanism in which the account asks for an identity.
func (p *SignIn) ProveAccount() check.Verdict {
	account := "ServiceAccount " + p.AccountRef()
	switch {
	case p.Presence != Found:
		return p.provePresence()
	case p.OnNode:
		return check.Unknown(account+" names no identity, so "+p.Program+" asks for its node's", check.Input("a look at the nodes' role, or an identity for the account"))
	case p.Asked.Text == "" || p.Site().Unused:
		return check.Unknown(account+" exists, but names no identity", check.Input("the identity's annotation on the ServiceAccount"))
	case p.Identity == nil:
		return check.Unknown(p.Asked.Text+" is named, and is not an identity in view", p.Settles(p.NeedsForID(), p.Asked.Text))
	case p.Join != check.Exactly:
		return check.Unknown(p.Asked.Text+" is named; that it is "+p.Identity.Address+" is not confirmed",
			p.Settles(check.NeedsIdentity, p.Asked.Text, p.Identity.ID.Text))
	}
	return check.OK(account + " exists, and " + p.Identity.Address + " is asked for")
}

// provePresence judges only whether the account exists.
func (p *SignIn) provePresence() check.Verdict {
	account := "ServiceAccount " + p.AccountRef()
	switch p.Presence {
	case Missing:
		return check.Unknown(account+" is not in view", p.Settles(check.AddToPaths("the manifest, chart or module that creates the ServiceAccount"), p.Account.Text))
	case Ambiguous:
		return check.Unknown(account+" is declared more than once, with different identities", check.Input("the folders of one environment as the paths"))
	case Elsewhere:
		return check.Unknown(account+" exists, but the workload may be in another namespace",
			p.Settles(check.Input("the namespace of both"), p.StatedNamespace.Text, p.Namespace.Text, p.ServiceAccount.Namespace.Text))
	default:
		return check.OK(account + " exists")
	}
}

// ProveWithoutWebhook judges the injection link of a sign-in that needs no webhook. It reports whether that is so.
func (p *SignIn) ProveWithoutWebhook() (check.Verdict, bool) {
	if p.Requested != "" {
		return check.Skipped(p.Requested + " asks for the token itself, so no label or webhook is needed"), true
	}
	return check.OK("the pod projects its own token"), p.UsesOwnToken()
}

// ProveClient judges the client link on a cloud whose clients need no setting to find the token.
func (p *SignIn) ProveClient() check.Verdict {
	switch {
	case len(p.Clients) > 0:
		return check.OK("Terraform's " + p.Cloud.Title() + " clients find these credentials with no setting")
	case p.Program != "":
		return check.OK(p.Program + " uses the token as it is")
	}
	return check.Skipped("nothing is known of the program")
}

// NeedsAwait is for a known program, whose needs are worked out only once its settings are seen to use the identity.
func (p *SignIn) NeedsAwait() string {
	switch {
	case slices.ContainsFunc(p.Faults, func(f check.Fault) bool { return f.Rule.Link == finding.Client }):
		return "its client link is mended"
	case p.ClientUndecided != nil:
		return "its client link is decided"
	}
	return ""
}

// Parts lists what the sign-in's annotation, label and association are written in.
func (p *SignIn) Parts() (parts []check.Part) {
	if account := p.ServiceAccount; account != nil {
		// A label on the account does nothing, and is judged with its pod's.
		parts = append(parts, check.Part{Meta: &account.Meta, Kind: inventory.AnnotationSetting}, check.Part{Meta: &account.Meta, Kind: inventory.LabelSetting})
		for _, patch := range patchesOf(p.World, account)[1:] {
			parts = append(parts, check.Part{Meta: &patch.Meta, Kind: inventory.AnnotationSetting})
		}
	}
	if p.Holder != nil {
		parts = append(parts, check.Part{Meta: &p.Holder.Meta, Kind: inventory.LabelSetting})
	}
	if p.Association != nil {
		parts = append(parts, check.Part{Meta: &p.Association.Meta, Kind: inventory.TrustSetting})
	}
	if composed, ok := p.Delivery.(check.Composed); ok {
		parts = append(parts, composed.Parts()...)
	}
	return parts
}

// WrittenAt lists where the sign-in's names, annotation and label are written.
func (p *SignIn) WrittenAt() []inventory.Origin {
	origins := []inventory.Origin{p.Account.Origin, p.Namespace.Origin}
	if o := p.ServiceAccount; o != nil {
		origins = append(origins, p.Annotation(p.IdentityKey()).Origin, o.Name.Origin, o.Namespace.Origin)
	}
	if p.Pod != nil {
		origins = append(origins, p.Pod.Labels.Get(inventory.AzureUse).Origin)
	}
	if a := p.Association; a != nil {
		origins = append(origins, a.Account.Origin, a.Namespace.Origin, a.Role.Origin, a.Origin)
	}
	return origins
}
