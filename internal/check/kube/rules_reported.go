package kube

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
)

// Rules for the errors that a cluster reports itself.

var PodsNotCreated = &check.Rule{Rule: &finding.Rule{
	ID:       "pods-not-created",
	Link:     finding.Injection,
	Severity: finding.Error,
	Only:     finding.WhenLive,
	Title:    "The workload's pods cannot be created",
	Doc:      "The API server or a webhook refuses to create the workload's pods. It is a warning when the reason has nothing to do with identity, or comes only from an event.",
}}

var ClusterReportsError = &check.Rule{Rule: &finding.Rule{
	ID:       "cluster-reports-error",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.WhenLive,
	Title:    "The cluster reports a sign-in error for the object",
	Doc: "The object's status or one of its events holds a known sign-in error, and no other rule finds the cause. The finding is put on the link that the error points at. " +
		"It is a warning when it comes from an event, or when that link now looks sound, since the error may be an old one. " +
		"The App Configuration provider's status never names a cause: only its controller's log does, so pipe that to idpath explain.",
	Symptoms: finding.Errors("Fail to create key-values from App Configuration to target ConfigMap or Secret"),
}}

// Reported returns the first error that the cluster reports of the workload and that bears on identity, or nil.
func (p *SignIn) Reported(status func(finding.Link) finding.Status) *check.Fault {
	if p.Object == nil {
		return nil
	}
	signals := p.Object.Signals
	if p.Holder != nil && p.Holder.Name.Text != p.Object.Name.Text {
		signals = slices.Concat(signals, p.Holder.Signals)
	}
	for _, s := range signals {
		const longest = 400
		text := check.WithoutTokens(strings.Join(strings.Fields(s.Text), " "))
		text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
		known := p.World.Catalog.Recognise(s.Text)
		f := &check.Fault{At: s.Origin, Silent: true, Doubt: check.UnprovenIf(!s.Current || len(known) == 0)}
		switch {
		case s.NoPods && (s.Current || len(p.Running()) == 0):
			f.Rule = PodsNotCreated
			f.Message = "its pods cannot be created: " + text
			f.Advice = "remove that cause; the controller tries again by itself"
			return f
		case s.Current && p.Log != "" && (len(known) == 0 || known[0].Rule == ClusterReportsError.Rule):
			f.Rule = ClusterReportsError
			f.Doubt = check.UnprovenIf(status(finding.Trust) == finding.OK)
			f.Message = "it has failed, and its status does not say why: " + text
			f.Advice = "the cause is in the controller's log: " + p.Log + " | idpath explain"
			return f
		case len(known) > 0 && !s.NoPods && p.World.Catalog.MayBeOf(s.Text, p.Cloud):
			description := *ClusterReportsError.Rule
			description.Link = known[0].Rule.Link
			f.Rule = &check.Rule{Rule: &description}
			f.Message = "the cluster reports: " + text
			f.Advice = "see its likely causes with idpath explain " + known[0].Rule.ID
			f.DoubtIf(status(description.Link) == finding.OK)
			return f
		}
	}
	return nil
}
