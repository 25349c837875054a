package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"

	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/model/finding"
)

// The scripts have these commands beside testscript's own:
//
//	base NAME...                      adds the files of testdata/bases/NAME.txtar, a repository that works
//	edit FILE OLD NEW                 replaces text, in which \n is a line break; an empty OLD appends
//	keep                              makes the edits so far part of the fixed repository
//	finds SEVERITY RULE FILE LINE ... the edited repository has this finding, at a line that holds LINE, saying
//	                                  each further argument, and no other error; undone, it no longer has it
//	paths STATUS...                   the edited repository has paths of exactly these statuses and no error
//	commit, revert                    commit all files to a Git repository, or go back to the last commit
//
// finds and paths undo the edits.

type example struct {
	bases string
	// fixed holds the text of each edited file as it was.
	fixed map[string]string
}

func exampleOf(ts *testscript.TestScript) *example { return ts.Value("example").(*example) }

func write(ts *testscript.TestScript, name, text string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o750))
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
}

func checked(ts *testscript.TestScript) *finding.Report {
	r, err := checkFolder(ts.MkAbs("."))
	ts.Check(err)
	stdout, _, _ := run(ts.MkAbs("."), "check", "--verbose")
	ts.Logf("%s", stdout)
	return r
}

func undo(ts *testscript.TestScript) {
	for name, text := range exampleOf(ts).fixed {
		write(ts, name, text)
	}
	clear(exampleOf(ts).fixed)
}

// repairInMemory runs the repairs on every example, which must neither fail nor write a symbol.
func repairInMemory(ts *testscript.TestScript) {
	patch, stderr, status := run(ts.MkAbs("."), "check", "--diff", "--unsafe-fixes")
	if status == exitFailure || strings.Contains(patch, "zqx") {
		ts.Fatalf("--diff fails: %s%s", patch, stderr)
	}
	ts.Logf("%s", patch)
}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"base": func(ts *testscript.TestScript, _ bool, names []string) {
		for _, name := range names {
			archive, err := txtar.ParseFile(filepath.Join(exampleOf(ts).bases, name+".txtar"))
			ts.Check(err)
			for _, f := range archive.Files {
				write(ts, f.Name, string(f.Data))
			}
		}
	},
	"edit": func(ts *testscript.TestScript, _ bool, args []string) {
		name, old, with := args[0], strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
		data, _ := os.ReadFile(ts.MkAbs(name)) // a new file starts empty
		text, fixed := string(data), exampleOf(ts).fixed
		if _, edited := fixed[name]; !edited {
			fixed[name] = text
		}
		switch {
		case old == "":
			write(ts, name, text+with+"\n")
		case !strings.Contains(text, old):
			ts.Fatalf("%s does not hold %q", name, old)
		default:
			write(ts, name, strings.Replace(text, old, with, 1))
		}
	},
	"keep": func(ts *testscript.TestScript, _ bool, _ []string) { clear(exampleOf(ts).fixed) },
	"finds": func(ts *testscript.TestScript, _ bool, args []string) {
		severity, rule, file := finding.Severity(args[0]), args[1], args[2]
		found := false
		for _, f := range checked(ts).Findings {
			if f.Severity == finding.Error && (f.Rule != rule || severity != finding.Error) {
				ts.Fatalf("unexpected error from %s", f.Rule)
			}
			line := strings.Split(ts.ReadFile(f.Location.File), "\n")[f.Location.Line-1]
			says := !slices.ContainsFunc(args[4:], func(want string) bool { return !strings.Contains(f.Message+f.Fix+f.Symptom, want) })
			found = found || f.Rule == rule && f.Severity == severity && f.Location.File == file && strings.Contains(line, args[3]) && says
		}
		if !found {
			ts.Fatalf("no such finding")
		}
		repairInMemory(ts)
		undo(ts)
		if fixed := checked(ts); fixed.Has(finding.Error) || slices.ContainsFunc(fixed.Findings, func(f finding.Finding) bool { return f.Rule == rule }) {
			ts.Fatalf("the fixed repository is not clean")
		}
	},
	"paths": func(ts *testscript.TestScript, _ bool, want []string) {
		r := checked(ts)
		var got []string
		for _, p := range r.Paths {
			got = append(got, string(p.Status))
		}
		if slices.Sort(got); !slices.Equal(got, want) || r.Has(finding.Error) {
			ts.Fatalf("got paths %v", got)
		}
		undo(ts)
	},
	"commit": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(ts.Exec("git", "init", "-q", "-b", "main"))
		ts.Check(ts.Exec("git", "add", "-A"))
		ts.Check(ts.Exec("git", "commit", "-qm", "change"))
	},
	"revert": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(ts.Exec("git", "reset", "-q", "--hard"))
		ts.Check(ts.Exec("git", "clean", "-qfd"))
	},
	// status runs a command and demands an exit status, which "! exec" cannot tell apart. Its hints may name only flags that it has.
	"status": func(ts *testscript.TestScript, _ bool, args []string) {
		got := "0"
		if err, failed := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); failed {
			got = strconv.Itoa(err.ExitCode())
		}
		if got != args[0] {
			ts.Fatalf("exit status %s", got)
		}
		if len(args) > 2 && args[1] == "idpath" {
			if missing := missingInHints(args[2], ts.ReadFile("stderr")); len(missing) > 0 {
				ts.Fatalf("a hint names %v, which the command lacks", missing)
			}
		}
	},
}

// scriptParams gives each script these variables too.
func scriptParams(t *testing.T, dir string, variables ...string) testscript.Params {
	t.Helper()
	bases := abs(t, "testdata/bases")
	return testscript.Params{Dir: dir, Cmds: maps.Clone(commands), Setup: func(env *testscript.Env) error {
		env.Values["example"] = &example{bases: bases, fixed: map[string]string{}}
		env.Vars = slices.Concat(env.Vars, variables, []string{
			"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		})
		return nil
	}}
}

func runScripts(t *testing.T, dir string) {
	t.Helper()
	testscript.Run(t, scriptParams(t, dir))
}

func TestCommandLine(t *testing.T) { runScripts(t, "testdata/scripts") }

func TestRuleExamples(t *testing.T) { runScripts(t, "testdata/rules") }

func TestPublicReports(t *testing.T) { runScripts(t, "testdata/reports") }

func TestEveryRuleHasAnExample(t *testing.T) {
	var scripts strings.Builder
	for _, text := range readTree(t, "testdata") {
		scripts.WriteString(text)
	}
	e2e := readTree(t, projectDir+"/e2e")
	commandLine := readTree(t, "testdata/scripts")
	tests := map[string]string{finding.AtRunTime: readTree(t, ".")["probe_test.go"], finding.InLogs: commandLine["explain.txtar"] + commandLine["explain-denials.txtar"] + commandLine["explain-sdks.txtar"], finding.WhenCompared: readTree(t, "testdata/scripts")["since.txtar"], finding.WhenLive: e2e["live_test.go"] + e2e["cloud_test.go"]}
	for _, r := range catalog.Rules() {
		if r.Only != "" {
			if !strings.Contains(tests[r.Only], r.ID) {
				t.Errorf("%s: no test shows it %s", r.ID, r.Only)
			}
		} else if !strings.Contains(scripts.String(), "\nfinds "+string(r.Severity)+" "+r.ID+" ") {
			t.Errorf("%s: no example in testdata/rules shows it as %s", r.ID, r.Severity)
		}
	}
}
