package cli

import (
	"strings"
	"testing"
)

func TestAnswersOnTheExamplesSayWhatIsSo(t *testing.T) {
	const orders = " s3://shop-orders/a examples/permissions -w deploy/orders"
	dir := copyExamples(t)
	for _, c := range []struct {
		command string
		status  int
		texts   []string
	}{
		{"can-i s3:GetObjcet" + orders, exitFound, []string{"did you mean s3:GetObject?", "fix: check the spelling", "!allow it to call"}},
		{"can-i s3:getobject" + orders, exitOK, []string{"!did you mean"}},
		{"can-i s3:DeleteObject" + orders, exitFound, []string{"allow it to call s3:DeleteObject", "!did you mean"}},
		{"can-i s3:ReplicateTags" + orders, exitFound, []string{"allow it to call s3:ReplicateTags", "!did you mean"}},
		{"who-can --action storage.object.get --resource gs://b/a examples/gke", exitOK, []string{"did you mean storage.objects.get?"}},
		{"who-can --action Microsoft.KeyVault/vault/secrets/getSecret/action --resource kv examples/missing-label", exitFailure, []string{"did you mean Microsoft.KeyVault/vaults/"}},
		{"can-i storage.objects.get gs://b/a examples/permissions -w deploy/orders", exitFound, []string{"an identity on Google Cloud"}},
		{"can-i --list examples/github-actions", exitOK, []string{"pipeline [production]"}},
		{"check --verbose examples/programs", exitFound, []string{"is not judged until its client link is mended", "!nothing is known"}},
		{"check examples/tofu-controller-aks/platform examples/tofu-controller-aks/flux examples/tofu-controller-aks/stacks", exitOK, []string{"!not in view"}},
	} {
		t.Run(c.command, func(t *testing.T) {
			stdout, stderr, status := run(dir, strings.Fields(c.command)...)
			liveResult{t, stdout + stderr, status}.expect(c.status, c.texts...)
		})
	}
}
