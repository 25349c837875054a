package azureapi

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

const (
	identityVersion = "2024-11-30"
	graphPermission = "the Microsoft Graph permission Application.Read.All"
)

type managedIdentity struct{ ClientID, PrincipalID, TenantID string }

type credential struct {
	Name, Issuer, Subject string
	Audiences             []string
}

// ReadIdentities finds each among the managed identities of every subscription, and else among the applications.
func (r *Reader) ReadIdentities(ctx context.Context, wanted []source.Wanted) {
	if len(wanted) == 0 || !r.signIn(ctx) {
		return
	}
	type match struct {
		resource[managedIdentity]
		wanted []source.Wanted
	}
	var matches []match
	left := source.Distinct(wanted)
	_ = search(ctx, r, azure.IdentityType, identityVersion, inventory.HidesIdentities, func(all []resource[managedIdentity]) bool {
		for _, each := range all {
			m := match{resource: each}
			// One that is named by its principal id is read too, so that the mistake can be told.
			left = slices.DeleteFunc(left, func(w source.Wanted) bool {
				is := strings.EqualFold(w.ID, each.Properties.ClientID) || strings.EqualFold(w.ID, each.Properties.PrincipalID) || strings.EqualFold(w.Name, each.Name)
				if is {
					m.wanted = append(m.wanted, w)
				}
				return is && w.ID != ""
			})
			if len(m.wanted) > 0 {
				matches = append(matches, m)
			}
		}
		return len(left) == 0
	})
	source.Each(matches, func(m match) {
		identity := &inventory.Identity{
			Meta: r.Meta("managed identity "+m.Name, m.ID), Cloud: inventory.Azure, ResourceID: m.ID, ObjectID: m.Properties.PrincipalID, Account: m.Properties.TenantID,
			Name: source.Field(m.Name, m.ID, "name"), ID: source.Field(m.Properties.ClientID, m.ID, "properties.clientId"),
		}
		found, err := list[resource[credential]](ctx, r, r.arm, m.ID+"/federatedIdentityCredentials?api-version="+identityVersion)
		var credentials []credential
		for _, c := range found {
			c.Properties.Name = c.Name
			credentials = append(credentials, c.Properties)
		}
		r.add(identity, credentials, err, "the permission Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials/read, as in the Reader role")
		r.readGrants(ctx, identity, identity.ObjectID, m.wanted)
	})
	source.Each(left, func(w source.Wanted) {
		if sym.GUID.Fits(w.ID) {
			r.readApplication(ctx, w)
		}
	})
}

// add records an identity. It owns its trusts only if all of them could be read.
func (r *Reader) add(identity *inventory.Identity, credentials []credential, err error, permission string) {
	identity.Declared = err == nil
	if err != nil {
		r.fail("the federated credentials of "+identity.Address, permission, err, inventory.HidesTrusts, identity.ID.Text)
		credentials = nil
	}
	r.Record(func() {
		r.Identities = append(r.Identities, identity)
		for _, c := range credentials {
			id := identity.ResourceID + "/federatedIdentityCredentials/" + c.Name
			made := &inventory.Credential{
				Meta: r.Meta("federated credential "+c.Name, id), Parent: source.Field(identity.ResourceID, id, "id"), LiveName: c.Name,
				Issuer: source.Field(c.Issuer, id, "issuer"), Subject: source.Field(r.subjectOf(c), id, "subject"),
			}
			for _, audience := range c.Audiences {
				made.Audiences = append(made.Audiences, source.Field(audience, id, "audiences"))
			}
			r.Credentials = append(r.Credentials, made)
		}
	})
}

// subjectOf stands in for the subject of a flexible credential, which has an expression in its place that only Graph's beta gives.
// Entra takes those from some CI services only, so one for another issuer than the cluster's is no pod's trust.
// Source: "Flexible federated identity credentials" in MicrosoftDocs/entra-docs.
func (r *Reader) subjectOf(c credential) string {
	switch {
	case c.Subject != "":
		return c.Subject
	case c.Issuer == r.Cluster.Issuer.Text:
		return sym.Anything
	}
	return "whatever its expression matches"
}

func (r *Reader) readApplication(ctx context.Context, w source.Wanted) {
	key := "(appId='" + w.ID + "')"
	var application struct{ ID, DisplayName string }
	var principal struct {
		ID             string
		AccountEnabled *bool
	}
	err := r.graph.get(ctx, "/v1.0/applications"+key, &application)
	principalErr := r.graph.get(ctx, "/v1.0/servicePrincipals"+key, &principal)
	switch {
	case statusOf(err) == http.StatusNotFound && statusOf(principalErr) == http.StatusNotFound:
		r.Record(func() {
			r.Absent[w.ID] = inventory.Absence{Where: "the tenant that you are signed in to", Doubt: "it may be in another tenant"}
		})
		return
	case statusOf(err) == http.StatusNotFound:
		r.Fail(inventory.Azure, "client id "+w.ID, "it is no application of this tenant, and in no subscription that you may read", "the Reader role on the identity's subscription", inventory.HidesIdentities, w.ID)
		return
	case err != nil:
		r.fail("client id "+w.ID, "the Reader role on the identity's subscription, or for an application "+graphPermission, err, inventory.HidesIdentities, w.ID)
		return
	}
	id := "/applications/" + application.ID
	identity := &inventory.Identity{
		Meta: r.Meta("application "+application.DisplayName, id), Cloud: inventory.Azure, Application: true, ResourceID: id, ObjectID: application.ID, Account: sym.Anything,
		Name: source.Field(application.DisplayName, id, "displayName"), ID: source.Field(w.ID, id, "appId"),
	}
	credentials, err := list[credential](ctx, r, r.graph, "/v1.0/applications"+key+"/federatedIdentityCredentials")
	r.add(identity, credentials, err, graphPermission)
	if statusOf(principalErr) == http.StatusNotFound {
		return
	}
	if principalErr != nil {
		r.fail("the service principal of "+identity.Address, graphPermission, principalErr, inventory.HidesGrants, w.ID)
		principal.ID = sym.Anything
	} else {
		r.readGrants(ctx, identity, principal.ID, []source.Wanted{w})
	}
	made := &inventory.ServicePrincipal{Meta: r.Meta("the service principal of "+identity.Address, id), ClientID: w.ID, ObjectID: principal.ID}
	if principal.AccountEnabled != nil {
		made.Enabled = source.Field(strconv.FormatBool(*principal.AccountEnabled), "/servicePrincipals/"+principal.ID, "accountEnabled")
	}
	r.Record(func() { r.Principals = append(r.Principals, made) })
}

type aksCluster struct {
	FQDN, PrivateFQDN string
	OIDCIssuerProfile struct {
		Enabled   bool
		IssuerURL string
	}
	SecurityProfile struct{ WorkloadIdentity struct{ Enabled bool } }
}

// ReadCluster finds the cluster in AKS.
func (r *Reader) ReadCluster(ctx context.Context, _ func(namespace, account string) bool) {
	if !r.signIn(ctx) {
		return
	}
	_ = search(ctx, r, azure.ClusterType, "2025-10-01", inventory.HidesIssuer|inventory.HidesWebhook, func(all []resource[aksCluster]) bool {
		i := slices.IndexFunc(all, func(c resource[aksCluster]) bool {
			p := c.Properties
			return r.Issuer != "" && p.OIDCIssuerProfile.IssuerURL == r.Issuer || slices.ContainsFunc([]string{p.FQDN, p.PrivateFQDN}, func(host string) bool {
				return host != "" && strings.Contains(r.Server, "//"+host)
			})
		})
		if i < 0 {
			return false
		}
		c, id, p := r.Cluster, all[i].ID, all[i].Properties
		c.Cloud = inventory.Azure
		c.ID = id
		c.Name = source.Field(all[i].Name, id, "name")
		c.HasIssuer.On = sym.Of(p.OIDCIssuerProfile.Enabled)
		c.HasIssuer.Value = source.Field("false", id, "properties.oidcIssuerProfile.enabled")
		if r.Issuer == "" && p.OIDCIssuerProfile.Enabled {
			c.Issuer = source.Field(p.OIDCIssuerProfile.IssuerURL, id, "properties.oidcIssuerProfile.issuerURL")
		}
		// When it is off, the webhook may still have been installed by hand.
		c.Webhook.On = sym.Of(p.SecurityProfile.WorkloadIdentity.Enabled).Or(sym.Maybe)
		return true
	})
}
