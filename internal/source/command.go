package source

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A Command is shell that a root module runs when it is applied. Its texts may hold symbols.
type Command struct {
	Text string
	// Start is where it is written. With Lines set, each further line of Text is on the next line there.
	Start inventory.Pos
	Lines bool
	// Dir is the absolute working directory.
	Dir         string
	Environment []Variable
	// Doubt is nil unless it is a guess that the command runs.
	Doubt *inventory.Doubt
	// Foreign is set when it cannot be followed as it is run, and is only searched for what it may change.
	Foreign bool
	// Gap stands for it in its root's result until it has been followed.
	Gap *inventory.Gap
}

// Holds reports whether a line is one of the command's.
func (c *Command) Holds(at inventory.Pos) bool {
	below := at.Line - c.Start.Line
	return at.File == c.Start.File && (below == 0 || c.Lines && below > 0 && below < strings.Count(c.Text, "\n"))
}

var (
	alters = lazy.Compile(`(?s)kubectl\b.*\s(patch|annotate|set\s+(sa|serviceaccount|env))\s|(set-iam-policy|remove-iam-policy-binding)\s|federated-credential\s+(update|delete)`)
	fills  = lazy.Compile(`(?s)\b(sed|envsubst|yq)\b.*kubectl\b.*\s(apply|create|replace)\s`)
)

// CommandMatters reports whether a command could set up identity, change what does, or fill in a manifest.
func CommandMatters(command string) bool {
	return CommandHides(command) != 0 || alters.MatchString(command) || fills.MatchString(command)
}

// CommandHides is ScriptHides for a command that may also apply an account with an identity.
func CommandHides(command string) inventory.Hides {
	hides := ScriptHides(strings.ReplaceAll(command, "\\\n", " "))
	for _, key := range inventory.IdentityKeys {
		if strings.Contains(command, key) && strings.Contains(command, "kubectl") {
			hides |= inventory.HidesObjects
		}
	}
	return hides
}
