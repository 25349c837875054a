package ledger

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

const bareKey = `^\s*(eks\.amazonaws\.com|azure\.workload\.identity|iam\.gke\.io)/[\w-]+`

var (
	bareAssignment = lazy.Compile(bareKey + `\s*=`)
	// colonInValue leaves out what may be a template, a comment or a part of a flow map.
	colonInValue = lazy.Compile(bareKey + `: +[\w./:@-]+: [\w./:@ -]*$`)
)

// slipIn says why a setting's line cannot be read, if the line alone shows it.
func slipIn(file string, text, line []byte, number int) inventory.Slip {
	switch filepath.Ext(file) {
	case ".tf", ".tofu", ".tfvars", ".hcl":
		if bareAssignment.Match(line) && isCode(text, number) {
			return inventory.BareKey
		}
	case ".yaml", ".yml":
		if colonInValue.Match(line) {
			return inventory.ColonInValue
		}
	}
	return inventory.NoSlip
}

// isCode reports whether a line of HCL starts outside every heredoc and comment.
func isCode(text []byte, line int) bool {
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // the reader reports what does not parse
	i := slices.IndexFunc(tokens, func(t hclsyntax.Token) bool { return t.Range.Start.Line == line })
	return i >= 0 && tokens[i].Type == hclsyntax.TokenIdent
}
