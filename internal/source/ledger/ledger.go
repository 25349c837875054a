// Package ledger finds, by a plain search, each place where a file of any language speaks of a workload's identity.
// It is the backstop for the readers: what they miss is still counted, and listed.
package ledger

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// languages names the kinds of file that are searched, by their extension or whole name.
var languages = map[string]string{
	".yaml": "", ".yml": "", ".json": "", ".tf": "", ".tofu": "", ".tfvars": "", ".hcl": "",
	".tpl": "", ".tftpl": "", ".tmpl": "", ".template": "", ".in": "", ".envsubst": "", ".j2": "Jinja", ".jinja": "Jinja", ".liquid": "Liquid", ".gotmpl": "Helmfile",
	".sh": "shell", ".bash": "shell", ".azcli": "shell", ".ps1": "PowerShell", ".mk": "Make", "makefile": "Make", "justfile": "just",
	".bicep": "Bicep", ".bicepparam": "Bicep", ".jsonnet": "Jsonnet", ".libsonnet": "Jsonnet", ".cue": "CUE", ".k": "KCL", ".pkl": "Pkl", ".nix": "Nix", ".toml": "TOML",
	".py": "Python", ".ts": "TypeScript", ".js": "JavaScript", ".go": "Go", ".cs": "C#", ".java": "Java", ".kt": "Kotlin", ".rb": "Ruby", ".rs": "Rust",
}

// Language says whether a file is code or configuration. name is empty for YAML, JSON, HCL and their templates.
func Language(path string) (name string, searched bool) {
	base := strings.ToLower(filepath.Base(path))
	if name, searched = languages[filepath.Ext(base)]; searched {
		return name, !strings.HasSuffix(base, ".tfstate.json")
	}
	name, searched = languages[base]
	return name, searched
}

// A sign is a way in which a kind of setting is written.
type sign struct {
	kind inventory.SettingKind
	// words make the search quick: a file with none of them has no such setting.
	words   []string
	pattern *lazy.Regexp
}

// key matches an annotation's or label's key where it is given a value: also with its dots escaped, or in a JSON pointer.
func key(domain, name string) *lazy.Regexp {
	return lazy.Compile(strings.ReplaceAll(domain, ".", `\\*\.`) + `(/|~1)` + name + `(\\*["'\]]|\s*[:=]|\s*$)`)
}

var signs = []sign{
	{inventory.AnnotationSetting, []string{"role-arn"}, key("eks.amazonaws.com", "role-arn")},
	{inventory.AnnotationSetting, []string{"client-id"}, key("azure.workload.identity", "client-id")},
	{inventory.AnnotationSetting, []string{"gcp-service-account"}, key("iam.gke.io", "gcp-service-account")},
	{inventory.LabelSetting, []string{"identity/use", "identity~1use"}, key("azure.workload.identity", "use")},
	{inventory.LabelSetting, []string{"aadpodidbinding"}, lazy.Compile(`\baadpodidbinding["']?\s*[:=]`)},
	{inventory.TrustSetting, []string{"svc.id.goog"}, lazy.Compile(`svc\.id\.goog(\[|/subject/|/namespace/)`)},
	{inventory.TrustSetting, []string{"namespace_service_accounts"}, lazy.Compile(`^\s*namespace_service_accounts\s*=\s*\[`)},
	{inventory.TrustSetting, []string{"dentity_association", "dentityAssociation", "dentity-association"}, lazy.Compile(
		`^resource "aws_eks_pod_identity_association"|^kind: PodIdentityAssociation|PodIdentityAssociation\(|create-pod-identity-association`)},
	{inventory.TrustSetting, []string{subjectWord}, lazy.Compile(subjectWord)},
	{inventory.JobSetting, []string{jobWord}, lazy.Compile("[\"'`]" + jobWord + `[\w$*<{%]`)},
}

// The starts of a ServiceAccount's subject, and of a GitHub Actions job's.
const (
	subjectWord = "system:serviceaccount:"
	jobWord     = "repo:"
)

// federates tells a cloud's trust from the other files that spell a subject, such as Kubernetes's own role bindings.
var federates = lazy.Compile(`(?i)oidc|federat|:sub\b|WebIdentity`)

var (
	comment = lazy.Compile(`^\s*(#|//|/?\*|--\s|\{\{-?\s*/\*)`)
	// prose is a line that describes a setting, or looks for one.
	prose      = lazy.Compile(`(?i)^\s*["']?(description|echo|printf|write-host|grep|log\w*)\b|\| *grep\b|jsonpath`)
	blockStart = lazy.Compile(`^(?:resource\s+"?([\w-]+)"?\s+"?([\w-]+)|(module)\s+"?([\w-]+)|[a-z]+\b)`)
)

// ownReport matches the start of a report of check, which is often kept in the repository as a baseline.
var ownReport = lazy.Compile(`^\{\s*"schema": ?\d+,\s*"paths": ?\[`)

// Search lists the settings in a file's text. file is how reports name it.
func Search(file string, text []byte) (found []*inventory.Setting) {
	present := slices.DeleteFunc(slices.Clone(signs), func(s sign) bool {
		has := slices.ContainsFunc(s.words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
		return !has || (s.words[0] == subjectWord || s.words[0] == jobWord) && !federates.Match(text)
	})
	if len(present) == 0 || ownReport.Match(text) {
		return nil
	}
	isTerraform := slices.Contains([]string{".tf", ".tofu"}, filepath.Ext(file))
	language, _ := Language(file)
	block, number := "", 0
	for line := range bytes.Lines(text) {
		number++
		if m := blockStart.FindSubmatch(line); isTerraform && m != nil {
			block = strings.TrimSuffix(string(m[1])+string(m[3])+"."+string(m[2])+string(m[4]), ".")
		}
		line = bytes.TrimRight(line, "\n")
		i := slices.IndexFunc(present, func(s sign) bool { return s.pattern.Match(line) })
		if i >= 0 && !comment.Match(line) && !prose.Match(line) {
			at := inventory.Pos{File: file, Line: number, Column: 1}
			found = append(found, &inventory.Setting{At: at, Kind: present[i].kind, Block: block, Language: language, Slip: slipIn(file, text, line, number)})
		}
	}
	return found
}
