package permit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A Question is an action on a resource, as the user wrote them.
type Question struct {
	Action, Resource string
	cloud            inventory.Cloud
	context          []inventory.ContextKey
}

// A form is how one cloud writes its actions and resources.
type form struct {
	action  *lazy.Regexp
	example string
	// resource gives the id of what a text spells out, or "".
	resource func(action, text string) string
}

var forms = map[inventory.Cloud]form{
	inventory.AWS:   {lazy.Compile(`^[A-Za-z0-9-]+:[A-Za-z0-9-]+$`), "an ARN or s3://BUCKET/KEY", awsResource},
	inventory.Azure: {lazy.Compile(`^\w+(\.\w+)+(/[\w.-]+)*/(?i:read|write|delete|action)$`), "a resource id, or the URL or name of a vault, store or storage account", azureResource},
	inventory.GCP:   {lazy.Compile(`^[a-z][a-zA-Z0-9]*(\.[a-zA-Z0-9_]+){2}$`), "projects/..., gs://BUCKET or a service account's e-mail", googleResource},
}

var arn = lazy.Compile(`^arn:[a-z-]+:[a-z0-9-]+:[^:]*:[^:]*:.`)

func awsResource(_, text string) string {
	if path, ok := strings.CutPrefix(text, "s3://"); ok && path != "" {
		return "arn:aws:s3:::" + path
	}
	if text == "*" || arn.MatchString(text) {
		return text
	}
	return ""
}

var azureName = lazy.Compile(`^[A-Za-z0-9-]+$`)

func azureResource(action, text string) string {
	switch kind := azure.KindOf(action); {
	case strings.HasPrefix(strings.ToLower(text), "/subscriptions/"):
		return text
	case kind != "" && azureName.MatchString(text):
		return azure.ResourceID(kind, text)
	}
	return azure.IDOfURL(text)
}

func googleResource(_, text string) string {
	if name := gcp.ResourceName(text); strings.HasPrefix(name, "projects/") {
		return name
	}
	if strings.HasSuffix(text, ".gserviceaccount.com") {
		return "projects/" + cmp.Or(gcp.ProjectOf(text), "-") + "/serviceAccounts/" + text
	}
	return ""
}

// Parse reads a question. With no resource, any one will do. conditions are KEY=VALUE.
func Parse(action, resource string, conditions []string) (Question, error) {
	q := Question{Action: action, Resource: resource}
	for cloud, f := range forms {
		if f.action.MatchString(action) {
			q.cloud = cloud
		}
	}
	switch {
	case strings.ContainsAny(action, "*?"):
		return q, hint.With(fmt.Errorf("%s stands for many actions", action), "ask about one, or see them all with idpath can-i --list")
	case q.cloud == "":
		return q, hint.With(fmt.Errorf("%q is not written as any cloud's action", action),
			"write it as in s3:GetObject, "+azure.GetSecret+" or storage.objects.get")
	case len(conditions) > 0 && q.cloud != inventory.AWS:
		return q, hint.With(errors.New("--condition is for AWS"), "leave it out; other clouds' conditions are not evaluated")
	}
	for _, text := range conditions {
		name, value, ok := strings.Cut(text, "=")
		if !ok || !strings.Contains(name, ":") {
			return q, hint.With(fmt.Errorf("--condition takes KEY=VALUE, not %q", name), "write it as in --condition s3:prefix=logs/, or with no value for a key that the call lacks")
		}
		i := slices.IndexFunc(q.context, func(k inventory.ContextKey) bool { return strings.EqualFold(k.Name, name) })
		if i < 0 {
			i = len(q.context)
			q.context = append(q.context, inventory.ContextKey{Name: name})
		}
		if value != "" {
			q.context[i].Values = append(q.context[i].Values, value)
		}
	}
	return q, nil
}

// Access is the question as far as it can be put with nothing in view. Its Resource is empty unless that is spelt out.
func (q Question) Access() check.Access {
	need := check.Access{Cloud: q.cloud, Action: q.Action, Context: q.context}
	if id := forms[q.cloud].resource(q.Action, q.Resource); id != "" {
		need = aimedAt(need, id)
	}
	return need
}

// aimedAt gives a need the resource that the cloud checks when the call is aimed at this one.
func aimedAt(need check.Access, id string) check.Access {
	id, keys := aws.OnS3(need.Action, id)
	need.Resource = inventory.Text(id, nil)
	need.Context = slices.Concat(need.Context, keys)
	return need
}

// on puts the question for one path. A Terraform address means the resource that is nearest to it.
func (q Question) on(p *check.Path) (need check.Access, err error) {
	need = q.Access()
	if need.Resource.Text != "" || q.Resource == "" {
		return need, nil
	}
	t := p.World.Symbols
	named := slices.Clone(p.World.Resources)
	for _, i := range p.World.Identities {
		named = append(named, &inventory.Resource{Meta: i.Meta, Declared: i.Declared, ID: cmp.Or(i.ResourceID, i.ID.Text)})
	}
	named = check.Filter(named, func(r *inventory.Resource) bool { return forms[q.cloud].resource(q.Action, r.ID) != "" })
	found := p.Meant(check.Filter(named, func(r *inventory.Resource) bool { return strings.HasPrefix(q.Resource+"/", t.Show(r.Address)+"/") }))
	if found == nil {
		var addresses []string
		for _, r := range named {
			if isOfService(r.ID, q.Action) {
				addresses = append(addresses, t.Show(r.Address))
			}
		}
		advice := "write it as " + forms[q.cloud].example
		if len(addresses) > 0 {
			advice += ", or give one of these addresses: " + hint.SomeOf(addresses)
		}
		return need, hint.With(fmt.Errorf("%s is not a resource for %s", t.Show(q.Resource), q.Action), advice)
	}
	rest := strings.TrimPrefix(q.Resource, t.Show(found.Address))
	switch first, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/"); {
	case rest == "":
	case strings.HasPrefix(found.ID, gcp.Bucket("")):
		rest = "/objects" + rest
	case found.Kind == inventory.StorageAccount && !strings.HasSuffix(first, "Services"):
		rest = azure.ContainerPart(first)
	}
	return aimedAt(need, found.ID+rest), nil
}

// isOfService is false for an ARN of another service than the action's. The roles that STS assumes are IAM's.
func isOfService(id, action string) bool {
	parts := strings.Split(id, ":")
	service, _, _ := strings.Cut(strings.ToLower(action), ":")
	return parts[0] != "arn" || len(parts) < 3 || parts[2] == service || parts[2] == "iam" && service == "sts"
}
