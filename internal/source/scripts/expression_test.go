package scripts

import (
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
)

func testWorkflow(dir string) *workflowRun {
	lib := newLibrary(&source.Env{FS: files.New(dir), Symbols: sym.NewTable()})
	w := newWorkflowRun(newReading(lib).newRun(&file{path: dir + "/a.yml"}, choice{}), dir+"/a.yml", nil)
	w.setContext("inputs.stage", value{text: "Prod"})
	w.setContext("inputs.none", value{})
	w.setContext("vars.PROD_ROLE", value{text: "deploy"})
	return w
}

func TestExpressions(t *testing.T) {
	w := testWorkflow(t.TempDir())
	for _, c := range []struct {
		expression, text string
		truth            sym.Tri
	}{
		{`inputs.stage == 'prod' && 'it''s' || 'b'`, "it's", sym.Yes},
		{`inputs.stage != 'prod' && 'a' || inputs.none`, "", sym.No},
		{`true || false && false`, "true", sym.Yes},
		{`!(inputs.none || false)`, "true", sym.Yes},
		{`inputs.none == false`, "true", sym.Yes},
		{`vars[format('{0}_role', inputs['stage'])]`, "deploy", sym.Yes},
		{`format('{{{0}}}', 'a')`, "{a}", sym.Yes},
		{`startsWith(inputs.stage, 'PR') && !endsWith(inputs.stage, '*')`, "true", sym.Yes},
		{`contains(fromJSON('["dev", "test"]'), inputs.stage)`, "false", sym.No},
		{`secrets.A && false`, "<an expression>", sym.No},
		{`secrets.A == 'x' || always()`, "<an expression>", sym.Yes},
		{`contains(github.event.labels.*.name, 'x')`, "<an expression>", sym.Maybe},
		{`inputs.stage ==`, "<an expression>", sym.Maybe},
		{strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000), "<an expression>", sym.Maybe},
	} {
		if got := w.evaluate(c.expression); w.Symbols.Show(got.text) != c.text || got.truth != c.truth {
			t.Errorf("%.60s gives %q and %v", c.expression, w.Symbols.Show(got.text), got.truth)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{`a.b[c] == 'd'`, `format()`, `contains(fromJSON(), 1)`, `!`, `a.`, `f(,`, `'`} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(_ *testing.T, text string) {
		w := testWorkflow(dir)
		w.attempt(func(*run) { w.evaluate(text) })
	})
}
