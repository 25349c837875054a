package cli

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

const projectDir = "../.."

func keepCurrent(t *testing.T, file string, generate func(old string) string) {
	t.Helper()
	old, err := os.ReadFile(file)
	if err != nil && !*update {
		t.Fatal(err)
	}
	want := generate(string(old))
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(old)); diff != "" {
		t.Errorf("%s is out of date; run go test ./internal/cli -run Docs -update\n%s", file, diff)
	}
}

func TestDocsListTheRules(t *testing.T) {
	keepCurrent(t, projectDir+"/docs/rules.md", func(string) string {
		stdout, _, _ := run(abs(t, projectDir), "rules", "--format", "markdown")
		return stdout
	})
}

func TestDocsShowRealOutput(t *testing.T) {
	session := regexp.MustCompile("(?s)(```console\n\\$ (?:go run ./cmd/)?idpath ([^\n]*)\n).*?```")
	for _, page := range []string{"README.md", "docs/tofu-controller-on-aks.md"} {
		keepCurrent(t, filepath.Join(projectDir, page), func(old string) string {
			if !session.MatchString(old) {
				t.Errorf("%s shows no command", page)
			}
			return session.ReplaceAllStringFunc(old, func(block string) string {
				m := session.FindStringSubmatch(block)
				stdout, stderr, status := run(abs(t, projectDir), strings.Fields(m[2])...)
				if status != exitOK {
					t.Errorf("%s: idpath %s exits %d: %s", page, m[2], status, stderr)
				}
				return m[1] + stdout + "```"
			})
		})
	}
}

func TestDocsNameEveryFlag(t *testing.T) {
	page := readTree(t, projectDir+"/docs")["commands.md"]
	for _, cmd := range allCommands(Process{}) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !strings.Contains(page, "`--"+f.Name) {
				t.Errorf("docs/commands.md lacks --%s of %s", f.Name, cmd.Name())
			}
		})
	}
}

// The guide promises that the runner's own token works on old runners too.
func TestExampleHoldsOnEveryRunnerThatReadsATokenFile(t *testing.T) {
	for tag, status := range map[string]int{"v0.13.1": exitFound, "v0.14.0": exitOK, "v0.15.1": exitOK, "v0.16.0-rc.7": exitOK, "v0.16.5": exitOK} {
		tree := readTree(t, projectDir+"/examples/tofu-controller-aks")
		tree["flux/network.yaml"] = strings.Replace(tree["flux/network.yaml"], "v0.16.5", tag, 1)
		if stdout, _, got := run(writeTree(t, tree), "check", "--fail-on", "unknown"); got != status {
			t.Errorf("%s: exit status %d\n%s", tag, got, stdout)
		}
	}
}
