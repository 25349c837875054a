package scripts

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Which repository a folder of workflows is in, and which secrets and variables it has.

type repository struct {
	inventory.Repository
	// top is its folder, and branch the likeliest default branch.
	top, branch string
}

func (r *repository) fromTop(path string) string {
	rel, _ := filepath.Rel(r.top, path) // both are absolute
	return filepath.ToSlash(rel)
}

// unnamed is a repository of which nothing is known.
func (j *jobReading) unnamed(top, whose string) *repository {
	part := func(label string, kind sym.Kind, shape *sym.Shape) string {
		return j.Symbols.New(sym.Symbol{
			Key: "github " + top + " " + whose + label, Label: whose + label, Kind: kind, Shape: shape, Group: "github",
			Needs: "the repository's name, as github.repository in .idpath.yaml",
		})
	}
	return &repository{top: top, branch: "main", Repository: inventory.Repository{
		Owner: part("owner", sym.Free, sym.GitHubName), Name: part("repository", sym.Free, sym.GitHubName),
		OwnerID: part("owner's id", sym.Ambient, sym.Number), ID: part("repository's id", sym.Ambient, sym.Number),
		Immutable: sym.Maybe, Issuer: github.Issuer, IsCallers: whose != "",
	}}
}

var (
	// remoteURL leaves out any credentials before the host.
	remoteURL   = lazy.Compile(`\[remote "(upstream|origin)"\][^\[]*?\burl *= *\S*(?:github\.com|\.ghe\.com)[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?\s`)
	ownName     = lazy.Compile(`github\.repository *== *'([\w.-]+/[\w.-]+)'`)
	writeGrant  = lazy.Compile(`(?m)^ +(contents|packages|pull-requests|issues|checks|statuses|deployments|security-events): *write\b`)
	branchNames = lazy.Compile(`\b(main|master)\b`)
)

func (j *jobReading) getenv(name string) string {
	for _, entry := range slices.Backward(j.Environ) {
		if text, found := strings.CutPrefix(entry, name+"="); found {
			return text
		}
	}
	return ""
}

func (j *jobReading) repositoryAt(top string, workflows []*file) *repository {
	r := j.unnamed(top, "")
	var all strings.Builder
	for _, f := range workflows {
		all.WriteString(f.text)
	}
	text := all.String()
	r.AsksToWrite = writeGrant.MatchString(text)
	if names := branchNames.FindAllString(strings.ReplaceAll(text, "@master", ""), -1); len(names) > 0 && !slices.Contains(names, "main") {
		r.branch = "master"
	}
	if head, _ := j.FS.ReadText(filepath.Join(top, ".git", "refs", "remotes", "origin", "HEAD")); len(head) > 0 { // it is only a hint
		r.branch = strings.TrimSpace(strings.TrimPrefix(string(head), "ref: refs/remotes/origin/"))
	}
	switch stated := j.Stated.Repository; {
	case stated.Text != "":
		r.name(stated.Text, inventory.NamedExactly, "the settings say")
	case j.getenv("GITHUB_REPOSITORY") != "" && filepath.Clean(j.getenv("GITHUB_WORKSPACE")) == top:
		r.name(j.getenv("GITHUB_REPOSITORY"), inventory.NamedExactly, "GITHUB_REPOSITORY says")
		r.ID = cmp.Or(j.getenv("GITHUB_REPOSITORY_ID"), r.ID)
		r.OwnerID = cmp.Or(j.getenv("GITHUB_REPOSITORY_OWNER_ID"), r.OwnerID)
	default:
		j.nameByHints(r, text)
		j.nameByTerraform(r, text)
	}
	r.Immutable = j.Stated.Immutable.Bool(r.Immutable)
	r.Issuer = j.Stated.Issuer.Or(r.Issuer).Text
	r.IssuerStated = j.Stated.Issuer.Text != ""
	r.Template = j.template(r)
	return r
}

func (r *repository) name(full string, by inventory.NameSource, source string) {
	owner, name, _ := strings.Cut(full, "/")
	r.NamedBy = by
	r.Source = source
	if strings.Contains(full, "@") {
		r.Immutable = sym.Yes
		owner, r.OwnerID, _ = strings.Cut(owner, "@")
		name, r.ID, _ = strings.Cut(name, "@")
	}
	r.Owner = owner
	r.Name = name
}

func (j *jobReading) nameByHints(r *repository, workflows string) {
	var names []string
	for _, m := range ownName.FindAllStringSubmatch(workflows, -1) {
		names = append(names, m[1])
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) == 1 {
		r.name(names[0], inventory.NamedByHint, "a condition in its workflows says")
		return
	}
	config, _ := j.FS.ReadText(filepath.Join(r.top, ".git", "config")) // it is only a hint
	for _, m := range remoteURL.FindAllStringSubmatch(string(config)+"\n", -1) {
		if r.NamedBy == inventory.NotNamed || m[1] == "upstream" {
			r.name(m[2], inventory.NamedByHint, "its Git remote says")
		}
	}
}

// nameByTerraform takes the one repository for which Terraform writes a secret or variable that the workflows read.
func (j *jobReading) nameByTerraform(r *repository, workflows string) {
	workflows = strings.ToUpper(workflows)
	var found *inventory.JobValue
	for _, v := range j.Declared.JobValues {
		switch name := v.Repository.Text; {
		case name == "" || !strings.Contains(workflows, "."+strings.ToUpper(v.Name.Text)):
		case r.NamedBy != inventory.NotNamed && !strings.EqualFold(name, r.Name):
		case found != nil && found.Repository.Text != name:
			return
		case found == nil || found.Owner.Text == "":
			found = v
		}
	}
	if found == nil {
		return
	}
	if r.NamedBy == inventory.NotNamed {
		r.Name = found.Repository.Text
	}
	if owner := found.Owner.Text; owner != "" && !strings.EqualFold(owner, r.Owner) && (r.NamedBy == inventory.NotNamed || j.Symbols.Known(owner)) {
		r.Owner = owner
	} else if owner == "" && r.NamedBy != inventory.NotNamed {
		return // the owner may still be a fork's
	}
	r.NamedBy = inventory.NamedByTerraform
	r.Source = found.Address + " says"
}

// owns reports whether something that Terraform makes for an owner and a repository is this one's. Either may be absent.
func (j *jobReading) owns(r *repository, owner, name inventory.Value) bool {
	sameOwner := owner.Text == "" || j.Symbols.Equal(j.Symbols.Fold(owner.Text), j.Symbols.Fold(r.Owner)) != sym.No
	return sameOwner && !r.IsCallers && (name.Text == "" || strings.EqualFold(name.Text, r.Name))
}

// template finds the claims of a custom subject. An organisation's holds only for a repository that opts in.
func (j *jobReading) template(r *repository) *inventory.SubjectTemplate {
	if keys := j.Stated.Template; keys != nil {
		return &inventory.SubjectTemplate{Meta: inventory.Meta{Address: "the settings", Origin: keys[0].Origin}, Keys: keys}
	}
	var own, shared *inventory.SubjectTemplate
	for _, t := range j.Declared.Templates {
		if j.owns(r, t.Owner, t.Repository) && t.Repository.Text == "" {
			shared = t
		} else if j.owns(r, t.Owner, t.Repository) {
			own = t
		}
	}
	switch {
	case own == nil || own.UseDefault == sym.Yes:
		return nil
	case own.UseDefault == sym.Maybe || own.Exists() != sym.Yes || own.Doubt != nil:
		return &inventory.SubjectTemplate{Meta: own.Meta, Keys: []inventory.Value{inventory.Text(sym.Anything, own.Origin)}}
	case len(own.Keys) > 0:
		return own
	}
	return shared
}

// secret is the value of one as the present job sees it. A called workflow has those that it is passed, and its environment's.
func (w *workflowRun) secret(name string) value {
	passed, isPassed := w.caller.secrets[strings.ToLower(name)]
	switch {
	case strings.EqualFold(name, "GITHUB_TOKEN"):
		return value{text: w.named("secrets." + name)}
	case w.caller.secrets == nil:
		return w.stored(name, true)
	case w.environment != "" && (!isPassed || w.written(name, true, w.environment) != nil):
		return w.stored(name, true)
	case isPassed:
		return passed
	}
	w.signing.lacks[w.place] = &inventory.Lack{
		Why: "its caller does not pass it the secret " + name, Advice: "pass " + name + " under secrets, or write secrets: inherit",
		At: inventory.KeyOrigin(w.caller.job.Origin), Near: w.place, Sure: true,
	}
	return value{at: w.place}
}

// written lists what Terraform writes under a name, for an environment or with "" for the whole repository or organisation.
func (w *workflowRun) written(name string, isSecret bool, environment string) (found []*inventory.JobValue) {
	for _, v := range w.signing.Declared.JobValues {
		if v.Secret == isSecret && strings.EqualFold(v.Name.Text, name) && strings.EqualFold(v.Environment.Text, environment) &&
			w.signing.owns(w.signing.repository, v.Owner, v.Repository) {
			found = append(found, v)
		}
	}
	if own := slices.DeleteFunc(slices.Clone(found), func(v *inventory.JobValue) bool { return v.Repository.Text == "" }); len(own) > 0 {
		return own
	}
	return found
}

// idForm matches the values of secrets that are ids. Any other stays unknown, so that it cannot be printed.
var idForm = lazy.Compile(`^(arn:[\w-]+:iam:\S+|projects/\S+|\S+@\S+\.gserviceaccount\.com|\d{12}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})$`)

// stored is a secret or variable of the job's environment, repository or organisation.
func (w *workflowRun) stored(name string, isSecret bool) value {
	j, context := w.signing, "vars."
	if isSecret {
		context = "secrets."
	}
	for _, key := range []string{w.environment + "/" + name, name} {
		for _, stated := range slices.Backward(j.Stated.IDs) {
			if strings.EqualFold(stated.Key, key) {
				return value{text: stated.Text, at: inventory.Locate(stated.Origin).At}
			}
		}
	}
	found := w.written(name, isSecret, w.environment)
	if found == nil && !w.Symbols.HasToken(w.environment) {
		found = w.written(name, isSecret, "")
	}
	if len(found) > 1 {
		found = inventory.Nearest(j.unit(j.file, w.environment), found, func(v *inventory.JobValue) *inventory.Meta { return &v.Meta })
	}
	isOther := func(v *inventory.JobValue) bool { return v.Value.Text != found[0].Value.Text }
	if len(found) > 0 && !slices.ContainsFunc(found, isOther) {
		if v := found[0].Value; v.Text != "" && (!isSecret || w.Symbols.Bare(v.Text) != nil || idForm.MatchString(v.Text)) {
			return value{text: v.Text, at: inventory.Locate(v.Origin, found[0].Origin).At}
		}
	} else if len(found) == 0 {
		w.noteNearMiss(name, isSecret)
	}
	return value{at: w.place, text: w.unknown(sym.Symbol{
		Key: j.repository.top + " " + w.environment + " " + context + strings.ToUpper(name), Label: context + name,
		Needs: "the ids that are set by hand in GitHub, under github.ids in .idpath.yaml",
	})}
}

// noteNearMiss looks for one of that name which Terraform writes where the job cannot see it. It may be set by hand as well.
func (w *workflowRun) noteNearMiss(name string, isSecret bool) {
	j := w.signing
	delete(j.lacks, w.place)
	for _, v := range j.Declared.JobValues {
		if !strings.EqualFold(v.Name.Text, name) || !j.owns(j.repository, v.Owner, v.Repository) || !w.Symbols.Known(v.Environment.Text+w.environment) {
			continue
		}
		lack := &inventory.Lack{At: w.place, Near: v.Origin}
		switch {
		case v.Secret != isSecret && (v.Environment.Text == "" || strings.EqualFold(v.Environment.Text, w.environment)):
			kind, context := "variable", "vars."
			if v.Secret {
				kind, context = "secret", "secrets."
			}
			lack.Why = v.Address + " writes " + name + " as a " + kind + ", which is not where the job reads it"
			lack.Advice = "read " + context + name
		case v.Secret == isSecret && w.environment == "":
			lack.Why = v.Address + " writes " + name + " only for environment " + v.Environment.Text + ", and the job has none"
			lack.Advice = "give the job its environment, or write " + name + " for the repository"
		default:
			continue
		}
		j.lacks[w.place] = lack
	}
}
