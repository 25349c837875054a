package snapshot

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// FuzzRead demands that any text is refused, or can be merged, written again and read back.
func FuzzRead(f *testing.F) {
	released, err := os.ReadFile("../../cli/testdata/snapshots/format-1.json")
	if err != nil {
		f.Fatal(err)
	}
	var parts map[string]json.RawMessage
	if err := json.Unmarshal(released, &parts); err != nil {
		f.Fatal(err)
	}
	whole, _ := json.Marshal(parts) // without its indentation, so that fewer mutations are wasted
	f.Add(whole)
	f.Add([]byte(`{"snapshot": 1, "madeBy": "idpath", "units": {"a": {"dir": ".", "parent": "b"}, "b": {"dir": "b"}}, "objects": [{"unit": "a"}], "releases": [{"unit": "b"}]}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		inv := &inventory.Inventory{Symbols: sym.NewTable()}
		facts, err := Read(inv.Symbols, "a.json", text)
		if err != nil {
			return
		}
		again, err := Write(Source{Name: "a"}, []Reading{{Inventory: &facts.Inventory}})
		if err != nil {
			t.Fatal(err)
		}
		facts.AddTo(View{Inventory: inv, FS: files.New(dir)})
		second, err := Read(inv.Symbols, "b.json", again)
		if err != nil {
			t.Fatalf("%v\n%s", err, again)
		}
		second.AddTo(View{Inventory: inv, FS: files.New(dir)})
	})
}
