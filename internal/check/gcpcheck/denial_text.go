package gcpcheck

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

const permissionForm = `['"]?(?P<action>[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+)['"]?`

// Each API has its own words. These are as public reports quote Cloud Storage, BigQuery, Secret Manager, Monitoring, Compute Engine and Cloud SQL.
var (
	namedDenial = lazy.Compile(`does not have ` + permissionForm + ` (?:access|permission)(?: to [\w ./-]*?\. Permission '[\w.]+' denied on resource(?: '(?P<resource>[^\s']+)')?)?|` +
		`Permission ` + permissionForm + ` denied(?: (?:on|for) resource ['"]?(?P<resource>[^\s'"(]+))?|` +
		`Required ` + permissionForm + ` permission(?:\(s\))? for ['"]?(?P<resource>[^\s'"]+)|` +
		`missing permission ` + permissionForm + `(?: on resource (?P<resource>[^\s'"]+))?`)
	bareDenial = lazy.Compile(`googleapi: Error 403|\bPERMISSION_DENIED\b|[cC]ode ?= ?"?PermissionDenied|User not authorized to perform this action|The client is not authorized to make this request|` +
		`You don't have the needed permissions to perform this operation|api_core\.exceptions\.(?:Forbidden|PermissionDenied)`)
	perimeter = lazy.Compile(`vpcServiceControlsUniqueIdentifier|Request is prohibited by organization's policy`)

	callerWord    = lazy.Compile(`([^\s'"(]+) (?:with additional claims )?$`)
	wholeCaller   = lazy.Compile(`^(?:/namespaces/|serviceAccount:)?([\w.-]+@[\w.-]+\.gserviceaccount\.com|[\w.:-]+\.svc\.id\.goog)$`)
	wholeResource = lazy.Compile(`^(?://[a-z]+\.googleapis\.com/)?((?:projects|instances)/[\w.:@/-]*\w)[.,]*$`)
	bucketInURL   = lazy.Compile(`.*(?:/storage/v1/b/|gs://)([a-z0-9][\w.-]{1,220}[a-z0-9])(?:[/?\s'":]|$)`)
)

// Denials reads Google Cloud's denials in a text that has single spaces.
func Denials(text string) (all []check.Denial) {
	if perimeter.MatchString(text) {
		return []check.Denial{withCauses(check.Denial{Limit: "a VPC Service Controls perimeter"})}
	}
	for _, m := range check.FindAll(namedDenial, text) {
		d := check.Denial{Action: m.Group("action"), Resource: check.IfWhole(wholeResource, m.Group("resource"))}
		// Without these the sign-in itself fails, which has its own symptoms.
		if d.Action == gcp.GetAccessToken || d.Action == "iam.serviceAccounts.getOpenIdToken" {
			continue
		}
		word := check.FirstGroup(callerWord, m.Before())
		d.Caller = check.IfWhole(wholeCaller, word)
		switch {
		// Nodes run as the project's default Compute Engine account unless they are given another.
		case strings.HasSuffix(word, "-compute@developer.gserviceaccount.com"):
			d.Kind = check.NodeCaller
		case strings.HasSuffix(word, gcp.PoolSuffix):
			d.Kind = check.AccountCaller
		}
		if bucket := check.FirstGroup(bucketInURL, m.Before()); d.Resource == "" && bucket != "" && strings.HasPrefix(d.Action, "storage.") {
			d.Resource = gcp.Bucket(bucket)
		}
		all = append(all, withCauses(d))
	}
	if all == nil && bareDenial.MatchString(text) {
		all = append(all, withCauses(check.Denial{Bare: true}))
	}
	return all
}

func withCauses(d check.Denial) check.Denial {
	d.Cloud = inventory.GCP
	d.Kind = cmp.Or(d.Kind, check.SomeCaller)
	if email := d.Caller; email != "" {
		d.Is = func(m *sym.Matcher, i *inventory.Identity) sym.Tri { return m.Match(i.ID.Text, email) }
	}
	switch {
	case d.Kind == check.NodeCaller:
		d.Causes = []*finding.Rule{crosscloud.NodeIdentityUsed}
		d.Like = gcp.ErrActsAsNode
	case d.Limit != "":
		d.Causes = []*finding.Rule{crosscloud.RequestLimited}
	case d.Kind == check.AccountCaller:
		d.Causes = []*finding.Rule{kube.IdentityNotNamed.Rule, crosscloud.GrantMissing.Rule, MemberMalformed.Rule, kube.PodUsesDefaultAccount.Rule}
	case d.Caller == "":
		d.Causes = []*finding.Rule{crosscloud.GrantMissing.Rule, kube.IdentityNotNamed.Rule, crosscloud.NodeIdentityUsed}
	default:
		d.Causes = []*finding.Rule{crosscloud.GrantMissing.Rule, crosscloud.GrantDoesNotWork.Rule}
	}
	return d
}
