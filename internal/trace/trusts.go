package trace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/inventory"
	"github.com/idpath/idpath/internal/sym"
)

// A Trusted is a ServiceAccount that some trust spells out.
type Trusted struct {
	// Meta is that of the credential, role or binding.
	Meta *inventory.Meta
	// Identity is nil when it is not in view.
	Identity        *inventory.Identity
	Namespace, Name inventory.Value
	Wild            bool
}

// Subject is the sub claim that is trusted.
func (t Trusted) Subject() string { return inventory.Subject(t.Namespace.Text, t.Name.Text) }

// Trusted lists every such account.
func (w *World) Trusted() []Trusted { return w.trusted }

var (
	subjectForm = regexp.MustCompile(`^system:serviceaccount:([^:]*):([^:]*)$`)
	memberForm  = regexp.MustCompile(`(?:\[|/subject/ns/)([^/]*)/(?:sa/)?([^/\]]*)\]?$`)
)

func (w *World) indexTrusts() {
	add := func(meta *inventory.Meta, identity *inventory.Identity, form *regexp.Regexp, v inventory.Value) {
		if m := form.FindStringSubmatch(v.Text); m != nil {
			w.trusted = append(w.trusted, Trusted{meta, identity, inventory.Text(m[1], v.Origin), inventory.Text(m[2], v.Origin), strings.ContainsAny(v.Text, "*?")})
		}
	}
	for _, identity := range w.Identities {
		switch identity.Cloud {
		case inventory.Azure:
			w.credentials[identity] = w.credentialsOf(identity)
			for _, c := range w.credentials[identity] {
				if w.Symbols.Matcher().MatchFold(c.Parent.Text, identity.ResourceID) == sym.Yes {
					add(&c.Meta, identity, subjectForm, c.Subject)
				}
			}
		case inventory.AWS:
			for _, v := range SubjectValues(identity.Trust) {
				add(&identity.Meta, identity, subjectForm, v)
			}
		case inventory.GCP:
			for _, b := range w.bindingsOn(identity.ID.Text, "") {
				add(&b.Meta, identity, memberForm, b.Principal)
			}
		}
	}
}

// SubjectValues lists what the Allow statements of a trust policy accept as the sub claim.
func SubjectValues(p *inventory.Policy) []inventory.Value {
	var out []inventory.Value
	for _, s := range p.Statements {
		for _, c := range s.Conditions {
			if s.Effect.Text == "Allow" && c.Claim() == "sub" && !strings.Contains(c.Operator.Text, "Not") {
				out = append(out, c.Values...)
			}
		}
	}
	return out
}

// credentialsOf lists the credentials that are, or may be, on an identity.
// One that surely belongs to an identity of its own unit is no other's.
func (w *World) credentialsOf(identity *inventory.Identity) []*inventory.Credential {
	on := func(c *inventory.Credential, i *inventory.Identity) sym.Tri {
		return w.Symbols.Matcher().MatchFold(c.Parent.Text, i.ResourceID)
	}
	return slices.DeleteFunc(slices.Clone(w.Credentials), func(c *inventory.Credential) bool {
		match := on(c, identity)
		if match == sym.No || match == sym.Yes && c.Unit == identity.Unit {
			return match == sym.No
		}
		return slices.ContainsFunc(w.Identities, func(other *inventory.Identity) bool {
			return other != identity && other.Unit == c.Unit && other.Cloud == inventory.Azure && on(c, other) == sym.Yes
		})
	})
}

// CredentialsOn lists the credentials that surely are on an identity.
func (w *World) CredentialsOn(identity *inventory.Identity) []*inventory.Credential {
	return slices.DeleteFunc(slices.Clone(w.credentials[identity]), func(c *inventory.Credential) bool {
		return w.Symbols.Matcher().MatchFold(c.Parent.Text, identity.ResourceID) != sym.Yes
	})
}

// findTarget ties what the path asks for to an identity in view: by its id, or failing that by whom it trusts.
func (p *Path) findTarget() {
	byMatch := map[sym.Tri][]*inventory.Identity{}
	for _, identity := range p.World.Identities {
		if identity.Cloud == p.Cloud {
			match := sym.Maybe
			if p.Ref.Text != "" {
				match = p.M.Fork().Match(identity.ID.Text, p.Ref.Text)
			}
			byMatch[match] = append(byMatch[match], identity)
		}
	}
	trusts := func(identity *inventory.Identity) bool {
		return slices.ContainsFunc(p.World.trusted, func(t Trusted) bool {
			return t.Identity == identity && !t.Wild && p.M.Fork().Match(t.Subject(), p.Subject()) == sym.Yes
		})
	}
	named := func(identity *inventory.Identity) bool {
		return p.Cloud != inventory.Azure && p.M.Fork().Match(shortName(identity.ID.Text), shortName(p.Ref.Text)) == sym.Yes
	}
	keep := func(list []*inventory.Identity, test func(*inventory.Identity) bool) []*inventory.Identity {
		return slices.DeleteFunc(slices.Clone(list), func(i *inventory.Identity) bool { return !test(i) })
	}
	for _, step := range []struct {
		join  Join
		found []*inventory.Identity
	}{{Exactly, byMatch[sym.Yes]}, {Possibly, keep(byMatch[sym.Maybe], named)}, {BySubject, keep(byMatch[sym.Maybe], trusts)}} {
		if len(step.found) == 0 {
			continue
		}
		found := step.found
		if declared := keep(found, func(i *inventory.Identity) bool { return i.Declared }); len(declared) > 0 {
			found = declared
		}
		if same := keep(found, func(i *inventory.Identity) bool { return p.M.Equal(i.ID.Text, p.Ref.Text) == sym.Yes }); len(same) > 0 {
			found = same
		}
		// Environments often repeat a name. If several remain, none is taken.
		if found = inventory.Nearest(p.Owner().Unit, found, func(i *inventory.Identity) *inventory.Meta { return &i.Meta }); len(found) == 1 {
			if p.Target, p.Join = found[0], step.join; step.join == Exactly {
				p.M.Match(p.Target.ID.Text, p.Ref.Text)
			}
		}
		return
	}
}

// shortName is the role name in an ARN, or the account id in an e-mail.
func shortName(id string) string {
	id, _, _ = strings.Cut(id[strings.LastIndex(id, "/")+1:], "@")
	return id
}
