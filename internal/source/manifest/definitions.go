package manifest

import "bytes"

const definitionKind = "CustomResourceDefinition"

// WithoutSchemas blanks the spec of each CustomResourceDefinition, which is most of a controller's manifests and bears on no link.
// Every other line keeps its number. ok is false if there is none.
func WithoutSchemas(text []byte) (lean []byte, ok bool) {
	if !bytes.Contains(text, []byte("kind: "+definitionKind)) {
		return text, false
	}
	for _, chunk := range chunks(text) {
		isDefinition := onlyValue(chunk, "kind:") == definitionKind && Irrelevant(onlyValue(chunk, "apiVersion:"), definitionKind)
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
