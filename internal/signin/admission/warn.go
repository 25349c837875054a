package admission

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/report"
)

// Surroundings are the parts of a cluster that seldom change: its identity webhooks, and the programs that sign in.
type Surroundings struct {
	webhooks    map[inventory.Cloud]*inventory.Webhook
	controllers []*inventory.Object
	// mentioning holds each custom resource under every word in it, and its own name.
	mentioning map[string][]*inventory.Object
}

// NewSurroundings indexes what was read.
func NewSurroundings(webhooks map[inventory.Cloud]*inventory.Webhook, objects []*inventory.Object) *Surroundings {
	s := &Surroundings{webhooks: webhooks, mentioning: map[string][]*inventory.Object{}}
	for _, o := range objects {
		o.Unit = unit
		o.Signals = nil
		if o.Kind == "Deployment" {
			s.controllers = append(s.controllers, o)
			continue
		}
		o.Root.Walk(func(_ []string, n *inventory.Node) {
			for _, key := range []string{o.Namespace.Text + "/" + n.Text, o.Kind + " " + n.Text} {
				if n.Text != "" && !slices.Contains(s.mentioning[key][max(len(s.mentioning[key])-1, 0):], o) {
					s.mentioning[key] = append(s.mentioning[key], o)
				}
			}
		})
	}
	return s
}

// mostRelated bounds the work for an account that many objects name.
const mostRelated = 20

// related lists what may bear on an object, so that a review does not grow with the cluster.
func (s *Surroundings) related(o *inventory.Object) (out []*inventory.Object) {
	add := func(key string) {
		for _, other := range s.mentioning[key] {
			if len(out) < mostRelated && !slices.Contains(out, other) && other.String() != o.String() {
				out = append(out, other)
			}
		}
	}
	if o.Pod == nil && o.Kind != "ServiceAccount" {
		return s.controllers
	}
	account := o.Name.Text
	if o.Pod != nil {
		account = o.Pod.AccountName().Text
		for _, v := range o.Pod.Volumes {
			add(o.Namespace.Text + "/" + v.SecretProviderClass.Text)
		}
		add("AzureIdentityBinding " + o.Pod.Labels.String(azure.PodIdentityLabel))
		for _, binding := range out {
			add("AzureIdentity " + azurecheck.BoundName(binding).Text)
		}
	}
	add(o.Namespace.Text + "/" + account)
	add("/" + account)
	return out
}

// likelyAccounts lists those that an object names. One with a workload's own name is the usual near miss.
func likelyAccounts(o *inventory.Object) []string {
	if o.Pod != nil {
		return slices.Compact([]string{o.Pod.AccountName().Text, o.Name.Text})
	}
	return slices.DeleteFunc([]string{o.Spec().String("serviceAccountName")}, func(name string) bool { return name == "" })
}

// world builds the paths of an object from the cluster. It asks again for the accounts that the first pass misses.
func (r *Reviewer) world(ctx context.Context, o *inventory.Object) (*check.World, error) {
	live := &inventory.Live{NoCloud: true, Agent: sym.Maybe, Absent: map[string]inventory.Absence{}}
	objects := []*inventory.Object{o}
	if s := r.Cluster.Surroundings(); s != nil {
		live.Webhooks = s.webhooks
		objects = append(objects, s.related(o)...)
	}
	fetch := func(namespace, name string, sure bool) error {
		account, err := r.Cluster.Account(ctx, namespace, name, sure)
		if account != nil {
			objects = append(objects, account)
		} else if sure {
			live.Absent[namespace+"/"+name] = inventory.Absence{Where: "the cluster"}
		}
		return err
	}
	for _, name := range likelyAccounts(o) {
		if err := fetch(o.Namespace.Text, name, false); err != nil {
			return nil, err
		}
	}
	build := func() *check.World {
		table := sym.NewTable()
		live.Cluster = &inventory.Cluster{
			Meta:      inventory.Meta{Address: "the cluster", Origin: o.Origin, Unit: unit, Source: inventory.FromCluster},
			Account:   sym.Anything,
			Managed:   sym.Maybe,
			Issuer:    inventory.Text(table.New(sym.Symbol{Key: "issuer", Label: "the cluster's issuer", Text: true, Filled: true}), nil),
			HasIssuer: inventory.Switch{On: sym.Maybe},
			Webhook:   inventory.Switch{On: sym.Maybe},
		}
		// EKS runs its webhook whether or not it shows, and associations are not in the cluster.
		if live.Webhooks[inventory.AWS] == nil && slices.ContainsFunc(objects, func(o *inventory.Object) bool { return o.Annotations().String(inventory.AWSRoleARN) != "" }) {
			live.Cluster.Cloud = inventory.AWS
		}
		inv := &inventory.Inventory{Symbols: table, Live: live, Objects: slices.Clip(objects), Clusters: []*inventory.Cluster{live.Cluster}}
		r.ReadStacks(inv)
		return catalog.Build(inv)
	}
	w, again := build(), false
	for _, p := range kube.SignIns(w) {
		if _, asked := live.Absent[p.AccountRef()]; p.Object == o && p.Presence == kube.Missing && p.Account.Text != "" && p.Guessed == "" && p.M.Known(p.AccountRef()) && !asked {
			if err := fetch(p.Namespace.Text, p.Account.Text, true); err != nil {
				return nil, err
			}
			again = true
		}
	}
	if again {
		w = build()
	}
	return w, nil
}

// warn never denies.
func (r *Reviewer) warn(ctx context.Context, _ admission.Request, o *inventory.Object) (admission.Response, error) {
	// What a controller makes was judged when its owner was applied. A pod has been through the other webhooks by now.
	o.Admitted = o.Kind == "Pod"
	if len(o.Root.Each("metadata", "ownerReferences")) > 0 || o.Root.String("metadata", "deletionTimestamp") != "" {
		return admission.Allowed(""), nil
	}
	w, err := r.world(ctx, o)
	if err != nil {
		return admission.Response{}, err
	}
	var texts []string
	for _, p := range kube.SignIns(w) {
		if p.Object != o && p.ServiceAccount != o {
			continue
		}
		for _, f := range p.AllFaults() {
			// The cloud is not in view, so only the links inside the cluster can be judged.
			if !slices.Contains(finding.Links[:3], f.Rule.Link) {
				continue
			}
			state := "may be broken"
			if f.IsError() {
				state = "is broken"
			} else if f.Rule.Risk {
				state = "is at risk"
			}
			// A long warning may be cut, so the fix is one of its own.
			fact := report.Plain(w.Symbols.Show("idpath: the " + string(f.Rule.Link) + " link " + state + ": " + f.Text() + " [" + f.Rule.ID + "]"))
			if !slices.Contains(texts, fact) {
				texts = append(texts, fact, report.Plain(w.Symbols.Show("idpath: fix: "+strings.TrimSpace(f.Advice))))
				warnings.WithLabelValues(f.Rule.ID).Inc()
			}
		}
	}
	return admission.Allowed("").WithWarnings(texts...), nil
}
