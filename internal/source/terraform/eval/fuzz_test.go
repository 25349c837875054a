package eval

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// FuzzModule evaluates any text as HCL, JSON and state, and demands that leaving out prose changes no value.
func FuzzModule(f *testing.F) {
	for _, seed := range []string{
		"# a\nvariable \"a\" {\n  description = \"b\"\n  default = {\n  description = \"c\"\n}\n}\nresource \"a\" \"b\" {\n  c = var.a\n}\n",
		"resource \"a\" \"b\" {\n  c = <<-T\n  # kept\n  T\n  d = [for k, v in var.x : try(k.y, lower(v))]\n  count = var.n\n}\n",
		"# a comment that ends in a no-break space\u00a0\n",
		`{"resource": {"a": {"b": {"c": "${var.a}"}}}}`, `{"version": 4, "resources": [{"instances": [{}]}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = files.Decode(text)
		if whole, diags := hclsyntax.ParseConfig(text, "a.tf", hcl.InitialPos); !diags.HasErrors() {
			lean, diags := parseNative(File{"a.tf", text})
			if diags.HasErrors() {
				t.Fatal(diags)
			}
			for i, block := range whole.Body.(*hclsyntax.Body).Blocks {
				for name, attr := range block.Body.Attributes {
					want, _ := attr.Expr.Value(nil)
					if got, _ := lean.Blocks[i].Body.Attributes[name].Expr.Value(nil); name != "description" && !got.RawEquals(want) {
						t.Fatalf("%s is %#v, want %#v", name, got, want)
					}
				}
			}
		}
		_, _ = ParseState(File{"a.tfstate", text})
		m := Parse("/", []File{{"a.tf", text}, {"b.tf.json", text}})
		New(m, Options{FS: files.New("/"), Symbols: sym.NewTable(), Resolve: func(Call) Resolution { return Resolution{Reason: "none"} }}).Top().Walk(func(s *Scope) {
			for _, d := range s.Declarations() {
				for _, b := range d.Instances() {
					b.Args()
				}
			}
		})
	})
}
