package source

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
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
	// Gap stands for it in its root's result until it has been followed.
	Gap *inventory.Gap
}

// Holds reports whether a line is one of the command's.
func (c *Command) Holds(at inventory.Pos) bool {
	below := at.Line - c.Start.Line
	return at.File == c.Start.File && (below == 0 || c.Lines && below > 0 && below < strings.Count(c.Text, "\n"))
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
