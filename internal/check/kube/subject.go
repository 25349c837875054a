package kube

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Whether any account could have a subject. Source: "Object Names and IDs" in the Kubernetes documentation.

var SubjectImpossible = &finding.Rule{
	ID:       "subject-impossible",
	Link:     finding.Trust,
	Severity: finding.Error,
	InFiles:  true,
	Title:    "The trust names an account that cannot exist",
	Doc: "A token's subject is system:serviceaccount:NAMESPACE:NAME, a GKE member ends in [NAMESPACE/NAME], and a Pod Identity association names both parts. " +
		"Each part has only lower-case letters, digits and dashes; a name may also have dots. A namespace has at most 63 characters, and a name 253. " +
		"A trust for any other text matches no token.",
}

// hole stands for a part that is not known, or a wildcard.
const hole = "\x00"

func withHoles(t *sym.Table, text string) string {
	text = t.Replace(t.Resolve(text), func(string, *sym.Symbol) string { return hole })
	for found := t.Placeholder(text); found != "" && strings.Contains(text, found); found = t.Placeholder(text) {
		text = strings.ReplaceAll(text, found, hole)
	}
	return text
}

// An Impossibility says why no account has a subject.
type Impossibility struct {
	// Why completes "which".
	Why string
	// Blank is set when a part may only be waiting for a value.
	Blank bool
	// Advice is set when the form is right, and only a name is at fault.
	Advice string
}

// MeantForAccount reports whether a subject is written as a ServiceAccount's, rightly or not.
func MeantForAccount(subject string) bool {
	lower := strings.ToLower(strings.TrimSpace(subject))
	return strings.HasPrefix(lower, "system:") || strings.HasPrefix(lower, "serviceaccount")
}

// ImpossibleSubject returns nil if some account could have the subject. With wild, * and ? stand for anything.
func ImpossibleSubject(t *sym.Table, subject string, wild bool) *Impossibility {
	text := withHoles(t, subject)
	if wild {
		text = strings.NewReplacer("*", hole, "?", hole).Replace(text)
	}
	rest, prefixed := strings.CutPrefix(text, inventory.SubjectPrefix)
	start, _, open := strings.Cut(text, hole)
	couldGoOn := open && strings.HasPrefix(inventory.SubjectPrefix, start) //nolint:gocritic // the known start may be the shorter
	switch {
	case !prefixed && couldGoOn:
		return nil
	case !prefixed:
		return &Impossibility{Why: "does not start with " + inventory.SubjectPrefix, Blank: text == ""}
	case strings.Contains(rest, inventory.SubjectPrefix):
		return &Impossibility{Why: "has its prefix twice"}
	}
	return impossibleParts(rest, ":")
}

// ImpossibleAccount is ImpossibleSubject for NAMESPACE/NAME.
func ImpossibleAccount(t *sym.Table, ref string) *Impossibility {
	return impossibleParts(withHoles(t, ref), "/")
}

var (
	notInNamespace = lazy.Compile("[^a-z0-9\x00-]")
	notInName      = lazy.Compile("[^a-z0-9\x00.-]")
	blankPart      = lazy.Compile(`^$|^[-.]|[-.]$`)
	// shouted is a word that someone is meant to replace.
	shouted = lazy.Compile(`^[A-Z][A-Z0-9_-]*$`)
)

func impossibleParts(text, separator string) *Impossibility {
	parts := strings.Split(text, separator)
	switch {
	case len(parts) > 2:
		return &Impossibility{Why: "has more parts than a namespace and a name"}
	case len(parts) == 1 && strings.Contains(text, hole):
		return nil
	case len(parts) == 1:
		return &Impossibility{Why: "lacks a namespace, or the " + separator + " after it", Blank: text == "" || shouted.MatchString(text)}
	}
	longest := []int{validation.DNS1123LabelMaxLength, validation.DNS1123SubdomainMaxLength}
	for i, what := range []string{"namespace", "name"} {
		illegal := []*lazy.Regexp{notInNamespace, notInName}[i].FindString(parts[i])
		switch {
		case shouted.MatchString(parts[i]):
		case illegal == "*" || illegal == "?":
			return &Impossibility{Why: "is compared letter by letter, so its " + illegal + " is no wildcard"}
		case illegal != "":
			return &Impossibility{
				Why:    `has "` + illegal + `" in its ` + what + ", where Kubernetes allows none",
				Advice: "use only lower-case letters, digits and dashes in the " + what + ", here and in Kubernetes",
			}
		case len(strings.ReplaceAll(parts[i], hole, "")) > longest[i]:
			return &Impossibility{
				Why:    fmt.Sprintf("has a %s longer than the %d characters that Kubernetes allows", what, longest[i]),
				Advice: "shorten the " + what + ", here and in Kubernetes",
			}
		case blankPart.MatchString(parts[i]):
			return &Impossibility{Why: "has a " + what + " that is empty or cut short", Blank: true}
		}
	}
	return nil
}

// Flaw is the finding for a trust with this impossible value. identity may be nil.
func (i *Impossibility) Flaw(trust *inventory.Meta, identity *inventory.Identity, written inventory.Value, form string) check.Flaw {
	return check.Flaw{
		In: trust,
		Spoils: func(p *check.Path) bool {
			return identity != nil && p.Identity == identity && (p.Accepted() != sym.Yes || hasImpossibleAccount(p))
		},
		Fault: check.Fault{
			At:      written.Origin,
			Doubt:   check.UnprovenIf(i.Blank),
			Message: trust.Address + " trusts " + written.Text + ", which " + i.Why + ", so no token can match it",
			Advice:  cmp.Or(i.Advice, "write it as "+form),
		},
	}
}

// hasImpossibleAccount reports whether a path's account could not be created, so that a trust which matches it is of no use.
func hasImpossibleAccount(p *check.Path) bool {
	why := ImpossibleSubject(p.World.Symbols, p.Subject(), false)
	return why != nil && (p.TrustOnly || Of(p) != nil && why.Advice != "")
}

// ImpossibleAssociations finds those that nothing uses and no account could. One that nearly fits a workload is reported there.
func ImpossibleAssociations(w *check.World) (flaws []check.Flaw) {
	for _, p := range SignIns(w) {
		a := p.Association
		if a == nil || !p.TrustOnly {
			continue
		}
		written := inventory.Text(a.Namespace.Text+"/"+a.Account.Text, a.Account.Origin)
		if inventory.NamespaceName.Refuses(w.Symbols, a.Namespace.Text) {
			written.Origin = a.Namespace.Origin
		}
		if why := ImpossibleAccount(w.Symbols, written.Text); why != nil && !why.Blank {
			flaw := why.Flaw(&a.Meta, nil, written, "the namespace and name of one ServiceAccount")
			flaw.Spoils = func(other *check.Path) bool { return other == p.Path }
			flaws = append(flaws, flaw)
		}
	}
	return flaws
}

// SubjectForm is how advice spells a subject.
const SubjectForm = inventory.SubjectPrefix + "NAMESPACE:NAME"
