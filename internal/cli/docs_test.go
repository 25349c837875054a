package cli

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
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

func pages(t *testing.T) []string {
	t.Helper()
	found, _ := filepath.Glob(projectDir + "/docs/*.md") // the pattern is valid
	return append(found, projectDir+"/README.md")
}

// copyExamples keeps the samples out of the project's work tree, all of which an edit would be checked against.
func copyExamples(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(projectDir+"/examples")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// runSample runs a command line of the docs, which may end in "< FILE".
func runSample(t *testing.T, dir, line string) (stdout, stderr string, status int) {
	t.Helper()
	args, file, redirected := strings.Cut(line, " < ")
	var out, errs bytes.Buffer
	p := Process{Args: strings.Fields(args), Dir: dir, Stdout: &out, Stderr: &errs}
	if redirected {
		input, err := os.ReadFile(filepath.Join(dir, strings.TrimSpace(file)))
		if err != nil {
			t.Fatal(err)
		}
		p.Stdin = bytes.NewReader(input)
	}
	status = Run(p)
	return out.String(), errs.String(), status
}

func TestDocsShowRealOutput(t *testing.T) {
	session := regexp.MustCompile("(?s)(```console\n\\$ (?:go run ./cmd/)?idpath ([^\n]*)\n).*?```")
	dir := copyExamples(t)
	for _, page := range pages(t) {
		keepCurrent(t, page, func(old string) string {
			return session.ReplaceAllStringFunc(old, func(block string) string {
				m := session.FindStringSubmatch(block)
				stdout, stderr, status := runSample(t, dir, m[2])
				if status != exitOK && !strings.Contains(m[2], "--diff") {
					t.Errorf("%s: idpath %s exits %d: %s", page, m[2], status, stderr)
				}
				return m[1] + stdout + "```"
			})
		})
	}
}

// Each command on an example is run, in a copy. Of the others, the flags must parse.
func TestDocsCommandsWork(t *testing.T) {
	command := regexp.MustCompile(`(?m)(?:^|\| |` + "`" + `)idpath ([a-z-]+ [^\n#>|` + "`" + `]*)`)
	for _, page := range pages(t) {
		text, _ := os.ReadFile(page) // it has been listed
		dir := copyExamples(t)
		for _, m := range command.FindAllStringSubmatch(string(text), -1) {
			args := strings.Fields(m[1])
			i := slices.IndexFunc(allCommands(Process{}), func(c *cobra.Command) bool { return c.Name() == args[0] })
			if i < 0 {
				continue // it is prose
			}
			if err := allCommands(Process{})[i].ParseFlags(args[1:]); err != nil {
				t.Errorf("%s: idpath %s: %v", page, m[1], err)
			}
			if strings.Contains(m[1], "examples/") && args[0] != "rehearse" {
				if _, stderr, status := runSample(t, dir, m[1]); status == exitFailure {
					t.Errorf("%s: idpath %s: %s", page, m[1], stderr)
				}
			}
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	notInAnchor := regexp.MustCompile(`[^a-z0-9 \n#-]`)
	for _, page := range pages(t) {
		text, _ := os.ReadFile(page) // it has been listed
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), m[1])
			if m[1] == "" {
				target = page
			}
			other, _ := os.ReadFile(target) // it may be a folder
			headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(other)), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || m[2] != "" && !strings.Contains(headings, "#-"+m[2]+"\n") {
				t.Errorf("%s links to %s", page, m[0])
			}
		}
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
