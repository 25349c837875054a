package manifest

import "bytes"

// DefinitionKind is that of the objects that define other kinds.
const DefinitionKind = "CustomResourceDefinition"

// WithoutSchemas blanks the spec of each CustomResourceDefinition, which is most of a controller's manifests and bears on no link.
// Every other line keeps its number. ok is false if there is none.
func WithoutSchemas(text []byte) (lean []byte, ok bool) {
	if !bytes.Contains(text, []byte("kind: "+DefinitionKind)) {
		return text, false
	}
	for _, chunk := range chunks(text) {
		isDefinition := onlyValue(chunk, "kind:") == DefinitionKind && Irrelevant(onlyValue(chunk, "apiVersion:"), DefinitionKind)
		inSpec := false
		for line := range bytes.Lines(chunk) {
			if line[0] > ' ' && line[0] != '#' {
				inSpec = isDefinition && string(line) == "spec:\n"
			}
			if inSpec {
				line = []byte("\n")
				ok = true
			}
			lean = append(lean, line...)
		}
	}
	return lean, ok
}
