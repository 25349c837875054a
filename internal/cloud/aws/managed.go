package aws

import (
	_ "embed"
	"encoding/json"
	"path"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
)

//go:embed managed.tsv
var managedTable string

// A managedPolicy is a row of the table.
type managedPolicy struct {
	path string
	// policy gives nil for one that is listed only because it holds a Deny.
	policy func() *inventory.Policy
}

var managedPolicies = sync.OnceValue(func() map[string]managedPolicy {
	all := map[string]managedPolicy{}
	for line := range strings.Lines(managedTable) {
		name, text, isRow := strings.Cut(line, "\t")
		if !isRow {
			continue
		}
		all[path.Base(name)] = managedPolicy{name, sync.OnceValue(func() *inventory.Policy {
			var statements any
			if json.Unmarshal([]byte(text), &statements) != nil {
				return nil
			}
			return inventory.ParsePolicy(inventory.FromJSON(name, map[string]any{"Statement": statements}, nil))
		})}
	}
	return all
})

// ManagedName is the name of the policy with this ARN if AWS manages it, and else "".
func ManagedName(arn string) string {
	if _, name, ok := strings.Cut(arn, ":iam::aws:policy/"); ok {
		return path.Base(name)
	}
	return ""
}

// ManagedPath is what follows "policy/" in the ARN of a policy in the table, or "".
func ManagedPath(name string) string { return managedPolicies()[name].path }

// Managed returns the document of a policy that AWS manages, or nil if that is not in the table.
// mayDeny is false for such a policy too, if it is known to hold no Deny.
func Managed(name string) (policy *inventory.Policy, mayDeny bool) {
	row, listed := managedPolicies()[name]
	if !listed {
		return nil, false
	}
	return row.policy(), true
}

// KnownActions lists the actions and patterns that the policies in the table name. AWS has many more.
func KnownActions() (all []string) {
	for _, row := range managedPolicies() {
		if policy := row.policy(); policy != nil {
			for _, s := range policy.Statements {
				for _, action := range s.Actions {
					all = append(all, action.Text)
				}
			}
		}
	}
	return all
}
