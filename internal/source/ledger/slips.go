package ledger

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

const bareKey = `(eks\.amazonaws\.com|azure\.workload\.identity|iam\.gke\.io)/[\w-]+`

var (
	// bareAssignment has both of the signs that HCL takes after an object's key.
	bareAssignment = lazy.Compile(`(?:^|[{,])\s*(` + bareKey + `)\s*[=:]`)
	// colonInValue leaves out what may be a template, a comment or a part of a flow map.
	colonInValue = lazy.Compile(`^\s*` + bareKey + `: +[\w./:@-]+: [\w./:@ -]*$`)
)

// slipIn says why a setting's line cannot be read, if the line alone shows it.
func slipIn(file string, text, line []byte, number int) inventory.Slip {
	switch filepath.Ext(file) {
	case ".tf", ".tofu", ".tfvars", ".hcl":
		for _, match := range bareAssignment.Get().FindAllSubmatchIndex(line, -1) {
			if isCode(text, number, match[2]) {
				return inventory.BareKey
			}
		}
	case ".yaml", ".yml":
		if colonInValue.Match(line) {
			return inventory.ColonInValue
		}
	}
	return inventory.NoSlip
}

// isCode reports whether a name starts at an offset in a line of HCL, outside every string, heredoc and comment.
func isCode(text []byte, line, offset int) bool {
	for _, earlier := range bytes.SplitAfterN(text, []byte("\n"), line)[:line-1] {
		offset += len(earlier)
	}
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // the reader reports what does not parse
	return slices.ContainsFunc(tokens, func(t hclsyntax.Token) bool { return t.Type == hclsyntax.TokenIdent && t.Range.Start.Byte == offset })
}
