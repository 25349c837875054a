package terraform

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
)

// This file compares what two readings of one root wire.

// A wire is one tie between an account or a job, an identity and a permission.
type wire struct {
	address string
	kind    wireKind
	// identity and caller are its ends, as they are written. For a permission, caller is the role.
	identity, caller string
}

type wireKind uint8

const (
	annotated wireKind = iota
	trusted
	associated
	permitted
)

func (w wire) signsIn() bool { return w.kind != permitted }

var accountInTrust = lazy.Compile(`(?:system:serviceaccount:|\.svc\.id\.goog\[)([^:/]+)[:/]([^\]]+)`)

// account is NAMESPACE/NAME where the caller is one.
func (w wire) account() string {
	if m := accountInTrust.FindStringSubmatch(w.caller); m != nil {
		return m[1] + "/" + m[2]
	}
	return w.caller
}

func wiringOf(r *source.Result) (all []wire) {
	for _, c := range r.Credentials {
		all = append(all, wire{c.Address, trusted, c.Parent.Text, c.Subject.Text})
	}
	for _, a := range r.Associations {
		all = append(all, wire{a.Address, associated, a.Role.Text, a.Namespace.Text + "/" + a.Account.Text})
	}
	for _, g := range r.Grants {
		if strings.Contains(g.Principal.Text, ".svc.id.goog") {
			all = append(all, wire{g.Address, trusted, g.Scope.Text, g.Principal.Text})
		} else if !g.OnResource {
			all = append(all, wire{g.Address, permitted, g.Principal.Text, g.Role.Text})
		}
	}
	for _, i := range r.Identities {
		all = append(all, roleWiring(i)...)
	}
	annotations := func(address, caller string, doc *inventory.Node) {
		doc.Walk(func(_ []string, n *inventory.Node) {
			if inventory.IsIdentityKey(n.Key) && n.Text != "" {
				all = append(all, wire{address, annotated, n.Text, caller})
			}
		})
	}
	for _, o := range r.Objects {
		annotations(o.Address, o.Namespace.Text+"/"+o.Name.Text, o.Root)
	}
	for _, c := range r.Charts {
		release := "release " + c.Namespace.Text + "/" + c.Name.Text
		for _, layer := range c.Values {
			annotations(c.Address, release, layer)
		}
		for _, set := range c.Sets {
			if wiringText.MatchString(set.Name.Text) && set.Value.Text != "" {
				all = append(all, wire{c.Address, annotated, set.Value.Text, release})
			}
		}
	}
	return all
}

func roleWiring(role *inventory.Identity) (all []wire) {
	if role.Trust == nil {
		return nil
	}
	for _, s := range role.Trust.Statements {
		if !slices.ContainsFunc(s.Principals, func(p inventory.Principal) bool { return p.Type == "Federated" }) {
			continue
		}
		n := len(all)
		for _, subject := range aws.SubjectValues(&inventory.Policy{Statements: []*inventory.Statement{s}}) {
			all = append(all, wire{role.Address, trusted, role.ID.Text, subject.Text})
		}
		if len(all) == n {
			all = append(all, wire{role.Address, trusted, role.ID.Text, role.Address})
		}
	}
	return all
}

// onlyAdds reports whether all sign-ins stay, and no account gets a second way to sign in. Otherwise two features are alternatives.
// When several features come at once, they are also held against each other.
func onlyAdds(before, after []wire, several bool) bool {
	rivals := before
	if several {
		rivals = after
	}
	for _, old := range before {
		if old.signsIn() && !slices.Contains(after, old) {
			return false
		}
	}
	for _, added := range after {
		competes := func(old wire) bool {
			isOtherWay := (old.kind == associated) != (added.kind == associated) || old.kind == added.kind && old.identity != added.identity
			return old.signsIn() && old.account() == added.account() && isOtherWay && (old.address != added.address || old.kind != annotated)
		}
		if added.signsIn() && !slices.Contains(before, added) && slices.ContainsFunc(rivals, competes) {
			return false
		}
	}
	return true
}

// touches reports whether a reading could change what is said of the sign-ins that are on by default.
func (r *reader) touches(byDefault, now []wire) bool {
	if slices.ContainsFunc(byDefault, func(w wire) bool { return !slices.Contains(now, w) }) {
		return true
	}
	return slices.ContainsFunc(now, func(added wire) bool {
		if slices.Contains(byDefault, added) {
			return false
		}
		// A thing that is there by default carries no doubt, so it must not gain a sign-in.
		if added.signsIn() && r.supposal.byDefault[added.address] {
			return true
		}
		return slices.ContainsFunc(byDefault, func(w wire) bool {
			return w.signsIn() && (w.account() == added.account() || r.sameIdentity(w.identity, added.identity))
		})
	})
}

// sameIdentity reports whether two texts are ids or names of one identity.
func (r *reader) sameIdentity(a, b string) bool {
	return a == b || slices.ContainsFunc(r.Identities, func(i *inventory.Identity) bool {
		handles := []string{i.ID.Text, i.ResourceID, i.ObjectID, i.Name.Text, "serviceAccount:" + i.ID.Text}
		return slices.Contains(handles, a) && slices.Contains(handles, b)
	})
}
