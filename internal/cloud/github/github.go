// Package github is how GitHub Actions makes a job's token. It does no I/O.
//
// Source: "OpenID Connect reference" and "Events that trigger workflows" in github/docs.
package github

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Issuer is that of github.com. An enterprise may add /SLUG.
const Issuer = "https://" + IssuerHost

// IssuerHost is Issuer without its scheme.
const IssuerHost = "token.actions.githubusercontent.com"

// The variables through which a job asks for its token.
const (
	EnvRequestURL   = "ACTIONS_ID_TOKEN_REQUEST_URL"
	EnvRequestToken = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
)

// What the login actions and GitHub itself say when a job may not ask for a token, as seen in public logs.
const (
	ErrNoRequestURL  = "Unable to get ACTIONS_ID_TOKEN_REQUEST_URL env variable"
	ErrAzureNoToken  = "Failed to fetch federated token from GitHub"
	ErrGoogleNoToken = "GitHub Actions did not inject $ACTIONS_ID_TOKEN_REQUEST_TOKEN"
	ErrAWSNoToken    = "Credentials could not be loaded, please check your action inputs: Could not load credentials from any providers"
	ErrCeiling       = "is requesting 'id-token: write', but is only allowed 'id-token: none'"
)

var ownIssuer = lazy.Compile(`^https://(token\.actions\.githubusercontent\.com/[\w-]+|token\.actions\.[\w-]+\.ghe\.com(/[\w-]+)?|[\w.-]+/_services/token)$`)

// IsOwnIssuer reports whether a URL is the issuer of one enterprise or server.
func IsOwnIssuer(url string) bool { return ownIssuer.MatchString(url) }

// A Form is one way in which a repository's subjects may be written.
type Form struct {
	// Immutable puts the ids after the owner and the name, as for repositories that are created, renamed or moved after 15 July 2026.
	Immutable bool
	// Template lists the claims of a custom subject. It is nil for the default.
	Template []string
}

// segment is the repository as a subject spells it.
func (f Form) segment(r *inventory.Repository) string {
	if f.Immutable {
		return r.Owner + "@" + r.OwnerID + "/" + r.Name + "@" + r.ID
	}
	return r.Owner + "/" + r.Name
}

// unknownClaims are in every token, and no file says what they hold.
var unknownClaims = []string{
	"actor", "actor_id", "run_id", "run_number", "run_attempt", "check_run_id", "sha", "workflow_sha", "job_workflow_sha",
	"repository_visibility", "ref_protected", "enterprise", "enterprise_id", "jti", "exp", "iat", "nbf",
}

// IsPullRequest reports whether an event's subject says pull_request in place of a ref.
func IsPullRequest(event string) bool {
	return event == "pull_request" || event == "pull_request_target"
}

// Token is the one that a job gets when it runs for a trigger, on a ref that fits it.
func Token(job *inventory.Job, trigger inventory.Trigger, ref string, form Form, audience string) inventory.Token {
	r := job.Repository
	name := r.Owner + "/" + r.Name
	claims := map[string]string{
		"iss": r.Issuer, "aud": audience, "event_name": trigger.Event, "workflow": job.Workflow,
		"repository": name, "repository_id": r.ID, "repository_owner": r.Owner, "repository_owner_id": r.OwnerID,
		"ref": ref, "ref_type": "branch", "base_ref": "", "head_ref": "",
		"workflow_ref": name + "/" + job.File + "@" + ref, "job_workflow_ref": name + "/" + job.JobFile + "@" + ref,
		"runner_environment": [...]string{"self-hosted", sym.Anything, "github-hosted"}[job.Hosted],
	}
	unknown := unknownClaims
	context := "ref:" + ref
	switch {
	case trigger.Choice == inventory.UnknownRef:
		context = sym.Anything
		unknown = slices.Concat(unknown, []string{"ref_type", "base_ref", "head_ref"})
	case IsPullRequest(trigger.Event):
		context = "pull_request"
		unknown = slices.Concat(unknown, []string{"base_ref", "head_ref"})
	case strings.HasPrefix(ref, "refs/tags/"):
		claims["ref_type"] = "tag"
	}
	if trigger.Event == "" {
		unknown = slices.Concat(unknown, []string{"event_name", "workflow", "workflow_ref"})
	}
	for _, claim := range unknown {
		claims[claim] = sym.Anything
	}
	if environment := job.Environment.Text; environment != "" {
		claims["environment"] = environment
		context = "environment:" + escape(environment)
	}
	claims["sub"] = subject(claims, form, form.segment(r), context)
	return inventory.Token{Issuer: r.Issuer, Subject: claims["sub"], Audience: audience, Claims: claims}
}

func escape(value string) string { return strings.ReplaceAll(value, ":", "%3A") }

func subject(claims map[string]string, form Form, repository, context string) string {
	if form.Template == nil {
		return "repo:" + repository + ":" + context
	}
	var parts []string
	for _, key := range form.Template {
		switch value, known := claims[key]; {
		case key == "repo":
			parts = append(parts, "repo:"+repository)
		case key == "context":
			parts = append(parts, context)
		case known:
			parts = append(parts, key+":"+escape(value))
		default:
			parts = append(parts, key+":"+sym.Anything)
		}
	}
	return strings.Join(parts, ":")
}

// customKey matches the claims that stand in a subject only through a template.
var customKey = lazy.Compile(`^(repository(_owner)?(_id)?|repository_visibility|(job_)?workflow(_ref|_sha)?|actor(_id)?|event_name|` +
	`ref_type|ref_protected|base_ref|head_ref|runner_environment|enterprise(_id)?|repo_property_\w+)$`)

// TemplateOf works out the template that a trusted subject is written for. It returns nil for the default form.
func TemplateOf(subject string) (keys []string) {
	isCustom := false
	parts := strings.Split(subject, ":")
	for i := 0; i < len(parts); i += 2 {
		switch key := parts[i]; key {
		case "pull_request", "*":
			i-- // it has no value
			keys = append(keys, "context")
		case "ref", "environment":
			keys = append(keys, "context")
		default:
			isCustom = isCustom || customKey.MatchString(key)
			keys = append(keys, key)
		}
	}
	if !isCustom {
		return nil
	}
	return keys
}
