// Package redact decides what of the user's text may be printed: identity settings, names and structure.
// Everything else is hidden, so a secret needs no telling name, and what cannot be parsed is not shown.
//
// Source lines go through Read, a library's errors through Message, and idpath's own messages through
// sym.Table.Show, once Register has told it what they might quote.
package redact

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A place is where a value stands in a document. The items of a list have the list's place.
type place struct {
	key, parent string
	// variable is set when the key is a program's own, as in env or a ConfigMap, and so may mean anything.
	variable bool
	// secret is set inside what the user has marked as secret.
	secret bool
}

func (p place) below(key string) place {
	return place{
		key:      key,
		parent:   p.key,
		variable: holdsVariables(p.key),
		secret:   p.secret || slices.Contains(secretKeys, p.key),
	}
}

// secretKeys are the fields that Kubernetes, Kustomize and Terraform keep for secrets.
var secretKeys = []string{"stringData", "literals", "set_sensitive", "set_wo", "sensitive_fields"}

func holdsVariables(key string) bool {
	return slices.Contains([]string{"data", "env", "environment", "var", "variable", "setting", "substitute", "secret"}, lastWord(key))
}

// entry is the place of a field of a map whose other fields sibling gives.
// In pairs such as {name: X, value: Y}, it is X that says what Y is.
func (p place) entry(key string, sibling func(key string) string) place {
	inner := p.below(key)
	switch {
	case key == "name":
		inner.variable = p.key == "data"
	case key == "values" && sibling("variable") != "":
		inner.key = sibling("variable") // a condition of an IAM policy
	case key != "value":
	case sibling("op") != "":
		inner = p.along(strings.Split(sibling("path"), "/"))
		inner.key = strings.ReplaceAll(inner.key, "~1", "/")
	case strings.HasPrefix(p.key, "set") || p.key == "parameters":
		inner = p.along(helmPath.FindAllString(sibling("name"), -1))
	case sibling("name") != "":
		inner.key = sibling("name")
		inner.variable = true
	}
	if kind := sibling("kind"); strings.HasSuffix(kind, "Secret") && !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "name"}, key) {
		inner.secret = inner.secret || kind != "ExternalSecret"
	}
	return inner
}

// helmPath matches the steps of a name that is given to helm --set.
var helmPath = lazy.Compile(`(?:\\+.|[^.\\\[\]])+`)

func (p place) along(steps []string) place {
	p = p.below("")
	for _, step := range steps {
		if strings.Trim(step, "0123456789-") != "" {
			p = p.below(step)
		}
	}
	return p
}

// A role is what a key says of its value.
type role uint8

const (
	other role = iota
	// id takes one of the ids that clouds hand out.
	id
	// name takes a name, a path or a word of some API.
	name
	// host takes the address of a service.
	host
	// command takes a command line, or a part of one.
	command
)

func (p place) role() role {
	switch {
	case isIDKey(p.key):
		return id
	case p.secret, p.variable && !cloudVariable.MatchString(p.key):
		return other
	}
	word := lastWord(p.key)
	switch parent := lastWord(p.parent); {
	case nameWords[word], slices.Contains(nameKeys, p.key), parent == "label", parent == "selector", p.parent == "permissions":
		return name
	case word == "key" && slices.Contains([]string{"ref", "expression", "toleration", "item"}, parent):
		return name
	case slices.Contains([]string{"url", "uri", "endpoint", "host"}, word):
		return host
	case word == "command" || word == "arg":
		return command
	}
	return other
}

var (
	idKey = lazy.Compile(`(?i)((client|tenant|subscription|principal|object|application|identity|resource)[_-]?ids?|arns?|gcp-service-?account)$`)
	// cloudVariable matches the variables that the clouds' SDKs and Terraform's providers read.
	cloudVariable = lazy.Compile(`^(AZURE|ARM|AWS|GOOGLE|GCP|CLOUDSDK)_`)

	// nameWords are the last words of keys whose values are names, or words and sizes that an API defines.
	nameWords = setOf(`name namespace kind version image repository tag chart release region location zone project cluster pool
		account serviceaccount role identity identifier audience aud subject sub issuer member principal federated service scope
		provider resource action effect sid test operator op type mode policy selector aadpodidbinding container
		ref reference path file dir source base component bucket profile alias prefix addon group
		port protocol replica count size cpu memory interval timeout second expiration`)
	// quantityWords are those among them whose values are numbers, with any unit.
	quantityWords = setOf(`port replica cpu memory interval timeout second expiration`)
	quantity      = lazy.Compile(`^(\d{1,9}(\.\d{1,3})?[A-Za-z]{0,2}){1,3}$`)
	nameKeys      = []string{
		"variable", "for_each", "AWS", "account_id", "project_id", "client_id_list", "thumbprint_list", "node_metadata",
		"azure.workload.identity/use", "AZURE_TOKEN_CREDENTIALS", "AWS_STS_REGIONAL_ENDPOINTS",
		"uses", "permissions", "branches", "environment", "role-to-assume", "attribute",
		"ARM_ENVIRONMENT", "AZURE_ENVIRONMENT", "GOOGLE_APPLICATION_CREDENTIALS",
	}
)

func isIDKey(key string) bool {
	// The pattern is slow, and few keys end as it does.
	return inventory.EndsIn(key, "id", "ids", "arn", "arns", "account") && idKey.MatchString(key[max(0, len(key)-len("gcp-service-account")):])
}

// lastWord is that of a key in any case style, in lower case and in the singular.
func lastWord(key string) string {
	isLower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	isUpper := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	start := len(key)
	for start > 0 && isLower(key[start-1]) {
		start--
	}
	if start == len(key) {
		for start > 0 && isUpper(key[start-1]) {
			start--
		}
	} else if start > 0 && isUpper(key[start-1]) {
		start--
	}
	word := strings.ToLower(key[start:])
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	if word == "alias" {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// shows reports whether a value may be printed where it stands.
func (p place) shows(value string) bool {
	if isStructure(value) {
		return true
	}
	switch p.role() {
	case id:
		return isID(value)
	case name:
		if quantityWords[lastWord(p.key)] {
			return quantity.MatchString(value)
		}
		return isName(value) || isCloudName(value)
	case host:
		return hostURL.MatchString(value) && isName(value) || isCloudName(value)
	}
	return !p.secret && isCloudName(value)
}
