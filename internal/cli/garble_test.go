package cli

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// Random bytes seldom parse. This file garbles the tests' own repositories in ways that do, and so reaches the code behind the parsers.

var (
	garbled     = flag.Int("garbled", 0, "how many garbled repositories to check")
	garbledFrom = flag.Int("garbled-from", 0, "the number of the first garbled repository")
)

var (
	// assignment matches a line of YAML, JSON or HCL, up to its value, and then the value.
	assignment = regexp.MustCompile(`^(\s*(?:- )?"?[\w./:-]+"?(?::| +=))(?: (.*?))?(,?)$`)
	atom       = regexp.MustCompile(`"[^"{}]*"|\b[a-z]\w*(?:\.\w+)+|\[[^\[\]]*\]|\{[^{}]*\}`)
	scriptWord = regexp.MustCompile(`(?:'[^']*')+|\S+`)

	oddValues = []string{
		`null`, `""`, `[]`, `{}`, `[null]`, `[""]`, `[[]]`, `[{}]`, `{"": null}`, `0`, `-1`, `1e99`, `true`, `"*"`, `"/"`, `":"`, `"."`, `".."`, `"@"`, `" "`,
		`"é世"`, `"a\nb"`, `"${var.unset}"`, `"${UNSET}"`, `"{{ .unset }}"`, `"${{ inputs.unset }}"`, `"<unset>"`, `var.unset`, `[data.a.b.c]`, `data.a.b.c`,
	}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// garbleValue gives an odd value, or this one cut at a mark.
func garbleValue(random *rand.Rand, value string) string {
	text := strings.Trim(value, `"`)
	var cuts []string
	for i, c := range text {
		if strings.ContainsRune(":/.@-=", c) {
			cuts = append(cuts, text[:i], text[:i+1], text[i:], text[i+1:])
		}
	}
	if len(cuts) == 0 || strings.ContainsAny(text, `"{[(`) || random.IntN(2) == 0 {
		return pick(random, oddValues)
	}
	return `"` + pick(random, cuts) + `"`
}

// entryEnd is the line after the entry that starts at a line, with all that is indented below it.
func entryEnd(lines []string, start int) int {
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	end := start + 1
	for end < len(lines) && (depth(lines[end]) > depth(lines[start]) || lines[end] == "") {
		end++
	}
	opens := strings.HasSuffix(lines[start], "{") || strings.HasSuffix(lines[start], "[") || strings.HasSuffix(lines[start], "(")
	if opens && end < len(lines) {
		end++
	}
	return end
}

// garble drops or repeats one entry of a text, or changes one value.
func garble(random *rand.Rand, text string) string {
	lines := strings.Split(text, "\n")
	i := random.IntN(len(lines))
	end := entryEnd(lines, i)
	entry, atoms := assignment.FindStringSubmatch(lines[i]), atom.FindAllStringIndex(lines[i], -1)
	switch way := random.IntN(10); {
	case way == 0 && entry == nil:
		lines = slices.Insert(lines, end, lines[i:end]...)
	case way < 6 && len(atoms) > 0:
		at := pick(random, atoms)
		lines[i] = lines[i][:at[0]] + garbleValue(random, lines[i][at[0]:at[1]]) + lines[i][at[1]:]
	case way < 8 && entry != nil:
		comma := ""
		if strings.HasSuffix(lines[end-1], ",") {
			comma = ","
		}
		lines = slices.Replace(lines, i, end, entry[1]+" "+garbleValue(random, entry[2])+comma)
	default:
		lines = slices.Delete(lines, i, end)
	}
	return strings.Join(lines, "\n")
}

// scriptTree gives a script's repository as it is at a random line. It follows base, cp, rm and edit.
func scriptTree(t *testing.T, random *rand.Rand, path string) map[string]string {
	parse := func(path string) *txtar.Archive {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return archive
	}
	script := parse(path)
	tree := treeOf(script)
	kept := maps.Clone(tree)
	states := []map[string]string{}
	for line := range strings.Lines(string(script.Comment)) {
		var words []string
		for _, word := range scriptWord.FindAllString(line, -1) {
			word = strings.TrimSuffix(strings.TrimPrefix(word, "'"), "'")
			words = append(words, strings.NewReplacer("''", "'", `\n`, "\n").Replace(word))
		}
		switch {
		case len(words) > 1 && words[0] == "base":
			for _, name := range words[1:] {
				maps.Copy(tree, treeOf(parse(filepath.Join("testdata/bases", name+".txtar"))))
			}
			kept = maps.Clone(tree)
		case len(words) == 3 && words[0] == "cp" && tree[words[1]] != "":
			tree[words[2]] = tree[words[1]]
			kept[words[2]] = tree[words[1]]
		case len(words) == 4 && words[0] == "edit" && words[2] == "":
			tree[words[1]] += words[3] + "\n"
		case len(words) == 4 && words[0] == "edit":
			tree[words[1]] = strings.Replace(tree[words[1]], words[2], words[3], 1)
		case len(words) == 2 && words[0] == "rm":
			delete(tree, words[1])
		case len(words) == 1 && words[0] == "keep":
			kept = maps.Clone(tree)
		case len(words) > 0 && slices.Contains([]string{"finds", "paths", "repairs", "withholds"}, words[0]):
			states = append(states, tree)
			tree = maps.Clone(kept)
		}
	}
	return pick(random, append(states, tree))
}

// withSnapshot puts a snapshot of a tree in place of its Terraform.
func withSnapshot(t *testing.T, tree map[string]string) map[string]string {
	facts, _, _ := run(writeTree(t, tree), "snapshot", ".")
	maps.DeleteFunc(tree, func(name, _ string) bool { return filepath.Ext(name) == ".tf" })
	tree["facts.json"] = facts
	tree[".idpath.yaml"] = "version: 1\nfacts: facts.json\n"
	return tree
}

// gateChange commits one tree, and checks the change to another.
func gateChange(t *testing.T, from, to map[string]string) {
	if from[".git/config"]+to[".git/config"] != "" {
		return // it may be garbled too
	}
	v := visit{t, writeTree(t, from), fmt.Sprint(from, to)}
	commit := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git add -A && git -c user.name=- -c user.email=- commit -qm - && git rm -rq .")
	commit.Dir = v.dir
	commit.Env = []string{"PATH=" + os.Getenv("PATH")}
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := writeFiles(v.dir, to); err != nil {
		t.Fatal(err)
	}
	v.run("check", "--since", "HEAD")
}

// Each repository follows from its number and the test data. One that fails is printed, to be cut down to a script.
func TestGarbledRepositories(t *testing.T) {
	if *garbled == 0 {
		t.Skip("this is a search, as fuzzing is: ask for it with -garbled N")
	}
	var scripts []string
	for _, pattern := range []string{"rules/*", "repairs/*", "gate/*", "migrate/*", "scripts/can-i*", "scripts/grant*", "scripts/terragrunt.*", "scripts/jobs*", "scripts/deployers*"} {
		found, _ := filepath.Glob(filepath.Join("testdata", pattern)) // the patterns are well formed
		scripts = append(scripts, found...)
	}
	for n := *garbledFrom; n < *garbledFrom+*garbled; n++ {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(n), 0))
			tree := scriptTree(t, random, pick(random, scripts))
			names := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(name string) bool { return filepath.Ext(name) == ".patch" })
			if len(names) == 0 {
				t.Skip("the script copies its files from elsewhere")
			}
			before := maps.Clone(tree)
			if random.IntN(3) == 0 {
				tree = withSnapshot(t, tree)
				tree["facts.json"] = garble(random, garble(random, tree["facts.json"]))
			} else {
				for range 1 + random.IntN(8) {
					name := pick(random, names)
					tree[name] = garble(random, tree[name])
				}
			}
			defer func() {
				if p := recover(); p != nil {
					t.Errorf("panic: %v\n%s", p, debug.Stack())
				}
				if t.Failed() {
					for _, name := range slices.Sorted(maps.Keys(tree)) {
						t.Logf("\n-- %s --\n%s", name, tree[name])
					}
				}
			}()
			exercise(t, tree, n)
			gateChange(t, before, tree)
			gateChange(t, tree, before)
		})
	}
}
