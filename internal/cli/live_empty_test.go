package cli

import (
	"net/http"
	"strings"
	"testing"
)

func TestLiveCheckThatCanListNothingFails(t *testing.T) {
	r := newLiveRig(t, "https://issuer.example", "")
	r.set("forbidden", "403")
	r.route = func(request *http.Request) string {
		if strings.HasPrefix(request.URL.Path, "/api/") || strings.HasPrefix(request.URL.Path, "/apis/") {
			return "forbidden"
		}
		return ""
	}
	r.check("--no-cloud").expect(exitFailure, "nothing could be listed in namespace shop of context here: not allowed",
		"it needs permission to list serviceaccounts, pods and workloads in namespace shop", "!no identity path found")
	r.check("--no-cloud", "--fail-on", "never").expect(exitFailure)

	// Files are still judged, and what was refused is listed.
	r.write("files/account.yaml", `{apiVersion: v1, kind: ServiceAccount,
  metadata: {namespace: shop, name: api, annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/api"}}}`)
	r.check("--no-cloud", "files").expect(exitOK, "ServiceAccount shop/api", "not allowed")
}

func TestLiveCheckSaysWhyItFoundNothing(t *testing.T) {
	r := newLiveRig(t, "https://issuer.example", "")
	r.check("--no-cloud").expect(exitOK, "nothing in namespace shop signs in; -n chooses another, and -A looks in all")
	r.check("--no-cloud", "-w", "deploy/nope").expect(exitFailure, "context here has no Deployment/shop/nope", "kubectl get deployments -A lists them")

	r.set("/api/v1/namespaces/shop/serviceaccounts", "403")
	r.check("--no-cloud").expect(exitOK, "no sign-in was seen in namespace shop, but what was not read may hold some", "!nothing in namespace")
}
