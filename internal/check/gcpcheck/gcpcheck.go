// Package gcpcheck is Google Cloud's side of a path: its mechanisms and proofs, its rules with their repairs, and its wiring steps.
package gcpcheck

import (
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// The mechanisms.
var (
	Impersonation = &check.Mechanism{ID: "gke-impersonation", Cloud: Cloud, Federated: true, ErrNoIdentity: gcp.ErrNoAccount}
	Direct        = &check.Mechanism{ID: "gke-direct", Cloud: Cloud}
)

var (
	onImpersonate = []*check.Mechanism{Impersonation}
	onGKE         = []*check.Mechanism{Impersonation, Direct}
)

// Cloud is Google's IAM.
var Cloud check.Cloud = cloud{}

type cloud struct{}

func (cloud) Terms() check.Terms {
	return check.Terms{
		Name:            inventory.GCP,
		Marks:           marks,
		NamedIDs:        true,
		TrustResource:   "google_service_account_iam",
		IssuerForm:      "PROJECT" + gcp.PoolSuffix,
		ClusterSwitches: "metadataServer: true",
		Overarching:     "deny policies that are not in the files, principal access boundaries and service perimeters",
		ReferToID:       func(i *inventory.Identity) string { return repair.Refer(&i.Meta, "email", "gcp_service_account_email") },
		ReferToIssuer: func(c *inventory.Cluster) string {
			return repair.Refer(&c.Meta, "workload_identity_config[0].workload_pool", "identity_namespace")
		},
	}
}

func (cloud) Prove(p *check.Path, link finding.Link) check.Verdict {
	switch {
	case link == finding.Issuer:
		return p.ProveIssuer()
	case link == finding.Trust && p.Mechanism == Direct:
		return check.Skipped("roles are granted to the account itself")
	case link == finding.Trust:
		return proveTrust(p)
	case p.Mechanism == Direct && len(p.Needs) == 0 && len(Of(kube.Of(p)).Grants) > 0:
		return check.Skipped("it holds " + Of(kube.Of(p)).Grants[0].Role.Text + "; " + p.WhyNoNeeds())
	}
	return p.ProvePermission()
}

var marks = lazy.Compile(`(?i)google|gserviceaccount|svc\.id\.goog|iam\.serviceAccounts|\bgcloud\b`)
