package kube

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// services are the names of the clouds' Kubernetes services.
var services = map[inventory.Cloud]string{inventory.AWS: "EKS", inventory.Azure: "AKS", inventory.GCP: "GKE"}

// selfHosted names the chart and image of the webhook that reads a cloud's annotation on any cluster.
var selfHosted = map[inventory.Cloud][2]string{
	inventory.AWS:   {"amazon-eks-pod-identity-webhook", "amazon-eks-pod-identity-webhook"},
	inventory.Azure: {"workload-identity-webhook", "workload-identity/webhook"},
}

var AnnotationForOtherCloud = &check.Rule{
	Rule: &finding.Rule{
		ID:       "annotation-for-other-cloud",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The ServiceAccount has the annotation of another cloud than its cluster's",
		Doc: "EKS, AKS and GKE each read only their own annotation, unless the other cloud's webhook is installed too. " +
			"It is an error when a command, a provider or .idpath.yaml names the cluster, and an identity in the files shows that no cross-cloud sign-in is intended.",
		Symptoms: noIdentitySymptoms,
	},
	Check: Check(func(p *SignIn) *check.Fault {
		if p.Cluster != nil || p.OnLive() || p.Requested != "" || p.UsesOwnToken() || !NamesIdentity(p.ServiceAccount, p.Cloud) || p.Home().Doubt != nil {
			return nil
		}
		cloud, isNamed := p.statedCloud()
		if cloud == "" && p.Identity == nil && !folderSpeaksOf(p.Home().Unit, p.Cloud) {
			cloud = onlyCloud(p.World.Clusters)
		}
		if cloud == "" || cloud == p.Cloud || NamesIdentity(p.ServiceAccount, cloud) || p.hasSelfHostedWebhook() {
			return nil
		}
		isTrusted := slices.ContainsFunc(p.World.Trusting(p.Subject()), func(t check.Trusted) bool { return t.Identity.Cloud == cloud })
		// An identity whose trust is written for a cluster of its own cloud is not set up for this one.
		servesOwn := p.Identity != nil && slices.ContainsFunc(p.World.Clusters, func(c *inventory.Cluster) bool { return c.Cloud == p.Cloud && p.trustsIssuer(c) })
		return &check.Fault{
			At:      inventory.KeyOrigin(p.Annotation(p.IdentityKey()).Origin),
			Symptom: errorWithout[p.IdentityKey()],
			Doubt:   check.UnprovenIf(!isNamed || !isTrusted && !servesOwn),
			Message: "ServiceAccount " + p.AccountRef() + " has " + services[p.Cloud] + "'s annotation " + p.IdentityKey() + ", and is deployed to " + services[cloud] + ", which does not read it",
			Advice:  "name an identity of that cloud in " + inventory.IdentityKeys[cloud] + ", or deploy it to " + services[p.Cloud],
		}
	}),
}

func (p *SignIn) hasSelfHostedWebhook() bool {
	names, exists := selfHosted[p.Cloud]
	release, workload := p.Installed(names[0], names[1])
	return exists && (release != nil || workload != nil)
}

// statedCloud is that of the cluster which the files or settings send the sign-in to, or "". isNamed is false when only a folder's name says so.
func (p *SignIn) statedCloud() (cloud inventory.Cloud, isNamed bool) {
	unit := p.Home().Unit
	if clusters := statedFor(p.World, unit); len(clusters) > 0 {
		return onlyCloud(clusters), true
	}
	for _, o := range p.destinations() {
		if o.Provider != "" {
			return o.Provider, true
		}
		if clusters, stated := placed(p.World, o.Placement, o.unit); stated {
			return onlyCloud(clusters), true
		}
	}
	return onlyCloud(namesakes(p.World, unit)), false
}

// otherCloud is statedCloud, if that is not the sign-in's own.
func (p *SignIn) otherCloud() inventory.Cloud {
	if cloud, _ := p.statedCloud(); cloud != p.Cloud {
		return cloud
	}
	return ""
}

// onlyCloud is the one that all the clusters are in, or "".
func onlyCloud(clusters []*inventory.Cluster) inventory.Cloud {
	if len(clusters) == 0 || slices.ContainsFunc(clusters, func(c *inventory.Cluster) bool { return c.Cloud != clusters[0].Cloud }) {
		return ""
	}
	return clusters[0].Cloud
}
