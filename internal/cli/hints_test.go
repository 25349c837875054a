package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"
)

// These tests hold what help and messages tell a user to type to the commands and flags that exist.

func commandNamed(name string) *cobra.Command {
	for _, cmd := range allCommands(Process{}) {
		if cmd.Name() == name {
			cmd.InitDefaultHelpFlag()
			return cmd
		}
	}
	return nil
}

var (
	// ownCommandInText matches a command of idpath up to the end of its clause.
	ownCommandInText = regexp.MustCompile(`\bidpath ([a-z-]+)((?: [^\s,;|]+)*)`)
	// otherProgramInText starts a clause whose flags are not idpath's.
	otherProgramInText = regexp.MustCompile(`\b(az|aws|gcloud|kubectl|git|helm|Helm|terraform|eksctl|jq|clone|controller|server's)\b[^;]*`)
	flagInText         = regexp.MustCompile(`(?:^|[ (])--([a-z][a-z-]*)`)
)

// missingFlags lists the flags that a text names and their command lacks. Those that follow no command need to be in one of some.
func missingFlags(text string, some []*cobra.Command) (missing []string) {
	look := func(text string, commands ...*cobra.Command) {
		for _, m := range flagInText.FindAllStringSubmatch(text, -1) {
			if m[1] != "help" && !slices.ContainsFunc(commands, func(cmd *cobra.Command) bool { return cmd.Flags().Lookup(m[1]) != nil }) {
				missing = append(missing, "--"+m[1])
			}
		}
	}
	rest := ownCommandInText.ReplaceAllStringFunc(text, func(clause string) string {
		m := ownCommandInText.FindStringSubmatch(clause)
		cmd := commandNamed(m[1])
		if cmd == nil {
			return clause // it is prose
		}
		own, _, _ := strings.Cut(m[2], " -- ")
		look(own, cmd)
		return ""
	})
	look(otherProgramInText.ReplaceAllString(rest, ""), some...)
	return missing
}

// missingInHints is missingFlags for the hints that one run of a command has printed.
func missingInHints(command, stderr string) (missing []string) {
	cmd := commandNamed(command)
	for line := range strings.Lines(stderr) {
		if text, isHint := strings.CutPrefix(line, "hint: "); isHint && cmd != nil {
			missing = append(missing, missingFlags(text, []*cobra.Command{cmd})...)
		}
	}
	return missing
}

func TestMissingFlagsAreNoticed(t *testing.T) {
	for text, want := range map[string][]string{
		"add --live, or run idpath check --live -w deploy/api": {"--live"},
		"run idpath grant . --diff; then add --write":          {"--diff"},
		"fetch it: git fetch --unshallow; or add --to":         nil,
		"idpath rehearse -w sa/api -- aws --version":           nil,
	} {
		if got := missingInHints("migrate", "hint: "+text); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

// sentenceOf joins the literal parts of a concatenation, with X for each other part.
func sentenceOf(n ast.Node) (text string, isText bool) {
	switch n := n.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(n.Value); err == nil && n.Kind == token.STRING {
			return text, true
		}
	case *ast.BinaryExpr:
		left, isLeft := sentenceOf(n.X)
		right, isRight := sentenceOf(n.Y)
		if n.Op == token.ADD && (isLeft || isRight) {
			return left + right, true
		}
	}
	return "X", false
}

// These packages read, or speak of, the command lines of other programs.
var otherProgramsPackages = []string{"source/scripts", "check/program"}

// othersFlags are named in messages without their program before them.
var othersFlags = []string{"--service-account-issuer", "--query", "--client-id", "--username"}

func TestMessagesNameOnlyFlagsThatExist(t *testing.T) {
	all, seen := allCommands(Process{}), 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		if slices.ContainsFunc(otherProgramsPackages, func(dir string) bool { return strings.Contains(filepath.ToSlash(path), dir) }) {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(n ast.Node) bool {
			text, isText := sentenceOf(n)
			// A shorter text is an argument for another program, and no message.
			if !isText || len(strings.Fields(text)) < 3 || !flagInText.MatchString(text) {
				return true
			}
			seen++
			for line := range strings.Lines(text) {
				for _, flag := range missingFlags(line, all) {
					if !slices.Contains(othersFlags, flag) {
						t.Errorf("%s names %s, which does not exist there: %s", path, flag, line)
					}
				}
			}
			return false
		})
		return nil
	})
	if err != nil || seen < 100 {
		t.Errorf("read %d messages with a flag: %v", seen, err)
	}
}

// callsIn returns the arguments of each call of idpath in a shell text.
func callsIn(t *testing.T, text string) (calls [][]string) {
	t.Helper()
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for n := range syntax.Preorder(script) {
		call, isCall := n.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, text[word.Pos().Offset():word.End().Offset()])
		}
		for i, word := range words {
			if word == "idpath" {
				calls = append(calls, words[i+1:])
			}
		}
	}
	return calls
}

func TestHelpLeadsWithExamplesThatParse(t *testing.T) {
	root := rootCommand(Process{})
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Name() == "version" {
			continue
		}
		help, _, _ := run(t.TempDir(), append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if !strings.HasPrefix(help, cmd.Short+".\n\nExamples:\n") {
			t.Errorf("the help of %s does not lead with an example:\n%s", cmd.Name(), help)
		}
		calls := callsIn(t, cmd.Example)
		if cmd != root && !slices.ContainsFunc(calls, func(args []string) bool { return args[0] == cmd.Name() }) {
			t.Errorf("no example of %s runs it", cmd.Name())
		}
		for _, args := range calls {
			if called := commandNamed(args[0]); called == nil {
				t.Errorf("an example of %s runs %s, which is no command", cmd.Name(), args[0])
			} else if err := called.ParseFlags(args[1:]); err != nil {
				t.Errorf("an example of %s: %v", cmd.Name(), err)
			}
		}
	}
}

func TestHelpShowsTheThreeWaysIn(t *testing.T) {
	help, _, _ := run(t.TempDir(), "--help")
	want := regexp.MustCompile(`(?s)I have an error:\n  explain .*I want a gate:\n  check .*I am setting up:\n  grant .*Other commands:\n.*  completion `)
	if !want.MatchString(help) {
		t.Errorf("got\n%s", help)
	}
}
