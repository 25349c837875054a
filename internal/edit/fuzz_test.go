package edit

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/idpath/idpath/internal/model/inventory"
)

// holdsInOrder reports whether a text has all of another's letters and digits, in their order.
func holdsInOrder(text, other string) bool {
	for _, c := range other {
		if !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", c) {
			continue
		}
		var found bool
		if _, text, found = strings.Cut(text, string(c)); !found {
			return false
		}
	}
	return true
}

// FuzzEdit makes each kind of edit at any place of any text. An edit may be refused, but one that only adds must lose nothing.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"§x: 1\nlabels:\n    app: a # why\n\nenv:\n- name: A\n  value: old\n---\ny: 2\n",
		"a: &a {b: 1}\nlabels: *a\npatch: |\n  §env: [{name: A}, {name: B}]\n",
		"{\n  §\"labels\": {\"app\": \"old\"}, \"env\": []\n}\n{}\n",
		"resource \"a\" \"b\" {\n  x = §\"old\"\n  labels = { app = 1 }\n  env {\n    name = \"A\"\n  }\n}\n",
		"b {\n  §values = [<<-E\n    labels: {}\n  E\n  ]\n  env = [{ name = \"A\" }]\n}\n",
		// These once caused a panic.
		"§\"", "§", "§values: |\n", "§b {\n}\n", "§resource {}\n", "a: b\u2028c: {}\n§",
	} {
		f.Add(seed)
	}
	adding := []Edit{
		{Merge: tree("", text("NEW", "v"))},
		{Merge: tree("", tree("NEW", text("k", "v"))), Up: 1},
		{Nest: Block("NEW", text("k", "v"))},
		{Add: "NEW {}\n"},
		{Copy: "NEW", Merge: tree("", text("x", "v"))},
	}
	changing := []Edit{
		{Merge: tree("", tree("labels", text("a/b", "true")))},
		{Merge: tree("", tree("values", tree("labels", text("k", "v"))))},
		{Merge: tree("", tree("env", &inventory.Node{Kind: inventory.Null, Key: "#A"}, tree("#B", text("value", "v"))))},
		{Merge: tree("", inventory.NewList("x", nil, text("", "v"))), Existing: true},
		{Merge: tree("", Same("y")), Beside: "x"},
		{Merge: tree("", tree("values", &inventory.Node{Kind: inventory.Null, Key: "gone"}))},
		{Value: text("", "new"), Old: "old"},
		{Drop: true},
		{Remove: true},
	}
	f.Fuzz(func(t *testing.T, marked string) {
		if !utf8.ValidString(marked) || strings.Contains(marked, "\r") {
			t.Skip("files are decoded before they are edited")
		}
		before, after, _ := strings.Cut(marked, "§")
		at := inventory.Pos{Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])}
		for _, name := range []string{"a.yaml", "a.tf"} {
			for _, e := range adding {
				e.At = at
				if got, err := apply(name, before+after, e); err == nil && !holdsInOrder(got, before+after) {
					t.Errorf("%s: %+v loses text: %q", name, e, got)
				}
			}
			for _, e := range changing {
				e.At = at
				_, _ = apply(name, before+after, e) // the gate judges the result
			}
		}
	})
}
