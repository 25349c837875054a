package program

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// What the App Configuration provider refuses in an object before it signs in. Source: verifyObject in internal/controller/utils.go.

var appConfigSpecInvalid = &check.Rule{Rule: &finding.Rule{
	ID:       "appconfig-spec-invalid",
	Varied:   true,
	Link:     finding.Client,
	Severity: finding.Error,
	Title:    "The App Configuration provider refuses the object before it signs in",
	Doc:      "The provider checks its selectors, data options and refresh intervals first. Its status then says only that it failed, as it does for a refused sign-in.",
	Symptoms: finding.Errors(
		"key field is required when type is json, yaml or properties",
		"key field is not allowed when type is default",
		"separator field is not allowed when type is",
		"a selector must specify either 'keyFilter' or 'snapshotName'",
		"in one selector causes ambiguity",
		"is not allowed when 'snapshotName' is set",
		"are not supported in label filters",
		"configMap data type must be json or yaml when FeatureFlag is set",
		"featureFlag.selectors must be specified when FeatureFlag is set",
		"refresh.interval can not be shorter than",
		"refresh.interval: time: <reason>",
		"with name '<name>' already exists in namespace",
	),
}}

// A verifier keeps the first fault. It passes over any value that is not known.
type verifier struct {
	*view
	fault *check.Fault
}

func (v *verifier) refuse(rule *check.Rule, at *inventory.Node, symptom, message, advice string) {
	if v.fault == nil {
		v.fault = &check.Fault{Rule: rule, At: at.Origin, Symptom: symptom, Message: message, Advice: advice}
	}
}

// invalid is for the faults whose error says all that there is to say.
func (v *verifier) invalid(at *inventory.Node, text, advice string) {
	v.refuse(appConfigSpecInvalid, at, text, "the provider refuses the object: "+text, advice)
}

func (v *verifier) known(n *inventory.Node) bool {
	return n.Kind == inventory.String && v.Symbols.Known(n.Text)
}

func absent(n *inventory.Node) bool { return n.Present() == sym.No }

func present(n *inventory.Node) bool { return n.Present() == sym.Yes }

func verifyAppConfig(in *view, o *inventory.Object) *check.Fault {
	v, spec := &verifier{view: in}, o.Spec()
	if absent(spec.Get("endpoint")) && absent(spec.Get("connectionStringReference")) {
		v.refuse(authFieldsInvalid, spec, "spec: one of endpoint and connectionStringReference field must be set",
			"the object names no store", "set spec.endpoint to the store's URL")
		v.fault.Blank = spec.Get("endpoint").Kind != inventory.Absent
	}
	v.endpoint("spec.endpoint", spec.Get("endpoint"))
	v.clientIDs(spec.Get("auth"))
	secret := spec.Get("secret")
	v.clientIDs(secret.Get("auth"))
	for _, vault := range secret.Each("auth", "keyVaults") {
		v.endpoint("the vault's uri", vault.Get("uri"))
		v.clientIDs(vault)
		if absent(vault.Get("workloadIdentity")) && absent(vault.Get("managedIdentityClientId")) && absent(vault.Get("servicePrincipalReference")) {
			v.refuse(authFieldsInvalid, vault, "secret.auth.keyVaults: authentication method must be specified for Key Vault '"+vault.String("uri")+"'",
				"an entry of secret.auth.keyVaults has no way to sign in, and does not inherit one", "give it a workloadIdentity block, or remove the entry")
		}
	}
	v.dataOptions(spec.Get("target", "configMapData"))
	v.dataOptions(secret.Get("target", "secretData"))
	for _, selector := range slices.Concat(spec.Each("configuration", "selectors"), spec.Each("featureFlag", "selectors")) {
		v.selector(selector)
	}
	v.featureFlags(spec)
	v.interval("configuration", spec, time.Second)
	v.interval("featureFlag", spec, time.Second)
	v.interval("secret", spec, time.Minute)
	v.target(o, "ConfigMap", spec.Get("target", "configMapName"))
	v.target(o, "Secret", secret.Get("target", "secretName"))
	return v.fault
}

func (v *verifier) endpoint(field string, n *inventory.Node) {
	// A name that is not known leaves the rest of the URL to be judged.
	text := v.Symbols.Replace(n.Text, func(string, *sym.Symbol) string { return "name" })
	u, err := url.Parse(strings.ToLower(text))
	if strings.Contains(text, ";") {
		v.Symbols.Secret(n.Text, "connection string")
		v.refuse(authFieldsInvalid, n, "spec.endpoint in body must be of type uri", field+" holds a connection string", "write only the https://HOST that it starts with")
	}
	if n.Kind != inventory.String || err != nil || !v.known(n) && !strings.Contains(n.Text, "://") {
		return
	}
	const advice = "write it as https://HOST, with nothing after that"
	invalid := "endpoint: " + strconv.Quote(n.Text) + " is not a valid endpoint. "
	switch {
	case u.Scheme == "":
		v.refuse(authFieldsInvalid, n, "spec.endpoint in body must be of type uri", field+" has no scheme, so the API server refuses the object", advice)
	case u.Host == "":
		v.refuse(authFieldsInvalid, n, invalid+"Host must be specified", field+" has no host", advice)
	case u.Scheme != "https":
		v.refuse(authFieldsInvalid, n, invalid+"Only https scheme is allowed", field+" is not https", advice)
	case strings.Trim(u.Path, "/") != "" && v.known(n):
		v.refuse(authFieldsInvalid, n, invalid+"Only host name is allowed", field+" has a path", advice)
	}
}

// clientIDs judges only a node's identity. One under workloadIdentity has a path, and the rules about ids.
func (v *verifier) clientIDs(auth *inventory.Node) {
	if id := auth.Get("managedIdentityClientId"); v.known(id) && uuid.Validate(id.Text) != nil && absent(auth.Get("workloadIdentity")) {
		v.refuse(authFieldsInvalid, id, "ManagedIdentityClientId in auth field is not a valid uuid", "managedIdentityClientId is no GUID", "give the identity's client id")
	}
}

func (v *verifier) dataOptions(n *inventory.Node) {
	kind := n.Value("type").Or("default").Text
	switch {
	case n.Kind != inventory.Map || !v.Symbols.Known(kind):
	case kind == "default" && v.known(n.Get("key")) && n.String("key") != "":
		v.invalid(n.Get("key"), "key field is not allowed when type is default", "remove key, or set type")
	case kind != "default" && n.String("key") == "":
		v.invalid(n, "key field is required when type is json, yaml or properties", "set key to the file's name")
	case (kind == "default" || kind == "properties") && present(n.Get("separator")):
		v.invalid(n.Get("separator"), "separator field is not allowed when type is "+kind, "remove separator")
	}
}

var escaped = lazy.Compile(`\\.`)

func (v *verifier) selector(n *inventory.Node) {
	key := n.Get("keyFilter")
	label := n.Get("labelFilter")
	snapshot := n.Get("snapshotName")
	switch {
	case absent(key) && absent(snapshot):
		v.invalid(n, "a selector must specify either 'keyFilter' or 'snapshotName'", "add keyFilter")
	case present(snapshot) && present(key):
		v.invalid(key, "set both 'keyFilter' and 'snapshotName' in one selector causes ambiguity", "keep one")
	case present(snapshot) && present(label):
		v.invalid(label, "'labelFilter' is not allowed when 'snapshotName' is set", "remove labelFilter")
	case present(snapshot) && present(n.Get("tagFilters")):
		v.invalid(n.Get("tagFilters"), "'tagFilters' is not allowed when 'snapshotName' is set", "remove tagFilters")
	case v.known(label) && strings.ContainsAny(escaped.ReplaceAllString(label.Text, ""), "*,"):
		v.invalid(label, "non-escaped reserved wildcard character '*' and multiple labels separator ',' are not supported in label filters", "write one selector for each label")
	}
}

func (v *verifier) featureFlags(spec *inventory.Node) {
	flags, kind := spec.Get("featureFlag"), spec.Value("target", "configMapData", "type").Or("default").Text
	switch {
	case flags.Kind != inventory.Map:
	case kind == "default" || kind == "properties":
		v.invalid(flags, "configMap data type must be json or yaml when FeatureFlag is set", "set spec.target.configMapData.type and key")
	case len(flags.Each("selectors")) == 0 && flags.Get("selectors").Rest() == "":
		v.invalid(flags, "featureFlag.selectors must be specified when FeatureFlag is set", "add a selector")
	}
}

func (v *verifier) interval(section string, spec *inventory.Node, least time.Duration) {
	n := spec.Get(section, "refresh", "interval")
	switch d, err := time.ParseDuration(n.Text); {
	case !v.known(n) || n.Text == "":
	case err != nil:
		v.invalid(n, section+".refresh.interval: "+err.Error(), "write it in h, m or s, such as 24h")
	case d < least:
		v.invalid(n, section+".refresh.interval can not be shorter than "+least.String(), "lengthen it")
	}
}

// target refuses to take over a ConfigMap or Secret that the files declare. A live one may be the provider's own.
func (v *verifier) target(o *inventory.Object, kind string, name *inventory.Node) {
	other := v.One(o, kind, o.Namespace.Text, name.Text)
	if v.fault != nil || !v.known(name) || other == nil || other.Source != "" || other.Unit != o.Unit || present(other.Root.Get("metadata", "ownerReferences")) {
		return
	}
	v.invalid(name, "a "+kind+" with name '"+name.Text+"' already exists in namespace '"+o.Namespace.Text+"'", "remove that "+kind+", or name another")
	v.fault.Related = check.See(other.Origin, "it is declared here")
}
