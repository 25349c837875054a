package gcpapi

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
)

// ReadIdentities reads each service account, with the bindings on it and on all that is above it.
func (r *Reader) ReadIdentities(ctx context.Context, wanted []source.Wanted) {
	if len(wanted) == 0 || !r.signIn(ctx) {
		return
	}
	r.noteWanted(source.Distinct(wanted))
	emails := map[string][]string{}
	source.Each(source.Distinct(wanted), func(w source.Wanted) {
		if project := r.readAccount(ctx, w.ID); project != "" {
			r.Record(func() { emails[project] = append(emails[project], w.ID) })
		}
	})
	source.Each(slices.Collect(maps.Keys(emails)), func(project string) {
		r.readProject(ctx, project)
		r.readInherited(ctx, project, emails[project])
	})
	r.readResources(ctx, wanted)
	r.readRoles(ctx)
}

// readAccount returns the account's project, or "" if it could not be read.
func (r *Reader) readAccount(ctx context.Context, email string) (project string) {
	if !strings.Contains(email, "@") || strings.ContainsAny(email, ":/ ") {
		return "" // a rule reports it
	}
	var account struct {
		ProjectID, UniqueID string
		Disabled            bool
	}
	// Under the wildcard a missing account gives 403 and not 404, so the project is named where it is known. Source: serviceAccounts.get in IAM's reference.
	project = cmp.Or(gcp.ProjectOf(email), "-")
	path := "/v1/projects/" + url.PathEscape(project) + "/serviceAccounts/" + url.PathEscape(email)
	if err := r.call(ctx, "iam", path, nil, &account); isNotFound(err) {
		r.Record(func() { r.Absent[email] = inventory.Absence{Where: "Google Cloud"} })
		return ""
	} else if err != nil {
		r.fail("service account "+email, "iam.serviceAccounts.get", err, inventory.HidesIdentities, email)
		return ""
	}
	project = cmp.Or(account.ProjectID, project)
	id := "projects/" + project + "/serviceAccounts/" + email
	identity := &inventory.Identity{
		Meta: r.Meta(email, id), Cloud: inventory.GCP, Name: source.Field(email, id, "email"), ID: source.Field(email, id, "email"), ResourceID: id, ObjectID: account.UniqueID, Account: project,
	}
	if account.Disabled {
		identity.Disabled = source.Field("true", id, "disabled")
	}
	var p policy
	err := r.call(ctx, "iam", path+":getIamPolicy?options.requestedPolicyVersion=3", new(""), &p)
	identity.Declared = err == nil
	if err != nil {
		r.fail("the IAM policy of "+email, "iam.serviceAccounts.getIamPolicy", err, inventory.HidesTrusts, email)
	}
	r.Record(func() { r.Identities = append(r.Identities, identity) })
	r.addBindings(p, email, id, id)
	return project
}
