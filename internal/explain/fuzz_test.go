package explain

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/check/catalog"
)

// FuzzText reads any log, with a token between two parts of it. The token must not come out.
func FuzzText(f *testing.F) {
	f.Add("AADSTS700213: No matching federated identity record found for presented assertion subject 'system:serviceaccount:a:b'. Issuer: 'https://a/'", "##[error]repo:a/b:ref:refs/heads/c")
	f.Add(`User: arn:aws:sts::111122223333:assumed-role/a/i-0a1b2c3d4e5f60718 is not authorized to perform: s3:PutObject on resource: \"arn:aws:s3:::b/k\" with an explicit deny in a service control policy`, "")
	f.Add("The client 'x' with object id '22222222-2222-2222-2222-222222222222' does not have authorization to perform action 'Microsoft.Network/dnsZones/read' over scope '", "/subscriptions/s' or the scope is invalid.")
	f.Add("Caller: appid=11111111-1111-1111-1111-111111111111;oid=2;xms_mirid=/subscriptions/s does not have secrets get permission on key vault 'kv;location=a'", "\x1b[31m403 &quot;Forbidden")
	f.Add("a@b.iam.gserviceaccount.com does not have storage.objects.get access to", `2030-01-01T00:00:00Z stderr F Required "container.clusters.get" permission(s) for "projects/a/b".`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const claims = "c2VjcmV0Q2xhaW1z"
		if strings.Contains(before+after, claims[:4]) {
			return
		}
		e := Text(before + " eyJhbGciOiJSUzI1NiJ9." + claims + ".c2ln " + after)
		if shown, _ := json.Marshal(e); strings.Contains(string(shown), claims) {
			t.Errorf("the token is shown: %s", shown)
		}
		if len(e.Denials) > mostDenials || len(Calls(e)) > len(e.Denials) {
			t.Errorf("%d denials give %d calls", len(e.Denials), len(Calls(e)))
		}
		seen := map[string]bool{}
		for _, c := range e.Causes {
			if seen[c.Rule] || catalog.Rule(c.Rule) == nil {
				t.Errorf("%s is given twice, or is no rule", c.Rule)
			}
			seen[c.Rule] = true
		}
	})
}
