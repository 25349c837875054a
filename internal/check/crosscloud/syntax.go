package crosscloud

import (
	"path"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Source: "Maps/Objects" in Terraform's Types and Values, and "Plain Style" in the YAML specification.
var slips = map[inventory.Slip]check.Fault{
	inventory.BareKey: {
		Message: "the key has no quotes, so Terraform reads it as one undeclared resource divided by another",
		Advice:  "put the key in double quotes",
	},
	inventory.ColonInValue: {
		Message: "the value holds a colon and a space, so the file is not valid YAML",
		Advice:  "leave only the identity after the key",
	},
}

// SettingMalformed keeps a line that was meant to name an identity from being only listed as not read.
var SettingMalformed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "setting-malformed",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "An identity annotation or label is not valid HCL or YAML",
		Doc: "In Terraform, a key with dots and a slash needs quotes. In YAML, a value cannot hold a colon and a space, " +
			"as it does when the key has been pasted twice. Neither file can be applied.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, s := range w.Settings {
			if s.Slip == inventory.NoSlip {
				continue
			}
			fault := slips[s.Slip]
			fault.At = s.At
			flaws = append(flaws, check.Flaw{Fault: fault, In: &inventory.Meta{Unit: &inventory.Unit{Dir: path.Dir(s.At.File)}}})
		}
		return flaws
	},
}
