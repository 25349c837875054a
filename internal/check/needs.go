package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/sym"
)

// A known program has many needs, so they are judged and reported together.

// Described completes "the identity may", with a star for each part of the resource that may be anything.
func (a *Permission) Described() string { return strings.ReplaceAll(a.What, sym.Anything, "*") }

// hasProgramNeeds reports whether a known program has stated its needs on the path.
func (p *Path) hasProgramNeeds() bool {
	return slices.ContainsFunc(p.Needs, func(need Access) bool { return need.Program != "" })
}

// Lacking lists the needs of known programs that are surely refused: with features those that only a feature has, and else the others.
func (p *Path) Lacking(features bool) []*Permission {
	if !p.hasProgramNeeds() {
		return nil
	}
	return Filter(p.Permissions(), func(a *Permission) bool {
		// A caller that is itself the principal is declared nowhere, so a grant that was meant for the need is the evidence that all are in view.
		fallsShort := p.Identity == nil && a.Allowed == sym.No && len(a.Failing) > 0
		return a.Program != "" && (a.Feature != "") == features && (a.Answer == sym.No || fallsShort)
	})
}

// proveProgram judges the permission link by the needs without which a program does not work at all, if it has any.
func (p *Path) proveProgram() Verdict {
	all := p.Permissions()
	judged := Filter(all, func(a *Permission) bool { return a.Feature == "" })
	if len(judged) == 0 {
		judged = all
	}
	var grants []string
	for _, a := range judged {
		if a.Allowed != sym.Yes {
			detail := "it is not known that the identity may " + a.Described()
			if a.Doubt != "" {
				detail += ", since " + a.Doubt
			}
			return Unknown(detail, cmp.Or(a.Needs, Input("the identity's other grants, in view")))
		}
		if !slices.Contains(grants, a.By.Address) {
			grants = append(grants, a.By.Address)
		}
	}
	if len(judged) == 0 {
		return Skipped(p.WhyNoNeeds())
	}
	verb := " lets it "
	if len(grants) > 1 {
		verb = " let it "
	}
	detail := strings.Join(grants, " and ") + verb + judged[0].Described()
	if more := len(judged) - 1; more > 0 {
		detail += fmt.Sprintf(", and %d more that it is known to need", more)
	}
	return OK(detail)
}
