package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/idpath/idpath/internal/model/finding"
)

// crashed matches what is said of a panic that was recovered from, and of a format that lacks an argument.
var crashed = regexp.MustCompile(`idpath failed on it|runtime error|%!\w\(`)

// A visit runs commands in one folder, and demands of each what holds for any input.
type visit struct {
	*testing.T
	dir string
	// input is all the text of the folder. Output that only repeats it is no fault.
	input string
}

func (v visit) run(args ...string) (stdout string, status int) {
	stdout, stderr, status := run(v.dir, args...)
	if status == exitFailure && !strings.Contains(stderr, "idpath: error: ") {
		v.Errorf("%q fails without a reason: %s", args, stderr)
	}
	if crashed.MatchString(stdout+stderr) && !crashed.MatchString(v.input) {
		v.Errorf("%q crashes: %s%s", args, stdout, stderr)
	}
	if strings.Contains(stdout+stderr, "zqx") && !strings.Contains(v.input, "zqx") {
		v.Errorf("%q shows a token: %s%s", args, stdout, stderr)
	}
	return stdout, status
}

// followUps are what a user may do after a check. None uses the network.
var followUps = []func(visit, *finding.Report){
	func(v visit, _ *finding.Report) { v.run("check", "--verbose") },
	func(v visit, _ *finding.Report) { v.run("check", "--diff", "--unsafe-fixes") },
	func(v visit, _ *finding.Report) { v.run("can-i", "--list") },
	visit.askPermissions,
	visit.readOwnSnapshot,
	visit.grantAndMigrate,
}

func (v visit) askPermissions(*finding.Report) {
	for _, q := range [][2]string{
		{"s3:GetObject", "s3://shop-orders/in/a.csv"},
		{"Microsoft.KeyVault/vaults/secrets/getSecret/action", "kv-shop"},
		{"storage.objects.get", "gs://shop-orders/a"},
	} {
		v.run("who-can", "--action", q[0], "--resource", q[1])
	}
}

func (v visit) readOwnSnapshot(*finding.Report) {
	text, status := v.run("snapshot", ".")
	if status != exitOK {
		return
	}
	other := visit{v.T, writeTree(v, map[string]string{"facts.json": text, "app.yaml": readTree(v, "testdata/snapshots")["app.yaml"]}), v.input}
	if _, status := other.run("check", "app.yaml", "--facts", "facts.json"); status == exitFailure {
		v.Errorf("a snapshot cannot be read back:\n%s", text)
	}
}

func (v visit) grantAndMigrate(r *finding.Report) {
	if len(r.Paths) == 0 || r.Paths[0].Workload == nil {
		return
	}
	p := r.Paths[0]
	v.run("grant", "--workload="+p.Workload.Kind+"/"+p.Workload.Name, "--identity="+cmp.Or(p.Identity, "new"))
	v.run("migrate", "--to", "pod-identity", "--diff")
	v.run("migrate", "--to", "workload-identity", "--diff")
}

// exercise checks a tree, and then runs one of the follow-ups.
func exercise(t *testing.T, tree map[string]string, followUp int) {
	v := visit{t, filepath.Join(t.TempDir(), "repo"), strings.Join(slices.Collect(maps.Values(tree)), "\n")}
	for name := range tree {
		if !filepath.IsLocal(name) {
			t.Skip("a file is outside the folder")
		}
	}
	if err := writeFiles(v.dir, tree); err != nil {
		t.Skip(err)
	}
	stdout, status := v.run("check", "--format", "json")
	if status == exitFailure {
		return
	}
	r := &finding.Report{}
	if err := json.Unmarshal([]byte(stdout), r); err != nil {
		t.Fatal(err)
	}
	if err := keepsContract(v.dir, r, status); err != nil {
		t.Errorf("%v\n%s", err, stdout)
	}
	followUps[followUp%len(followUps)](v, r)
}

func treeOf(archive *txtar.Archive) map[string]string {
	tree := map[string]string{}
	for _, f := range archive.Files {
		tree[f.Name] = string(f.Data)
	}
	return tree
}

// FuzzRepository reads any archive as a repository, which takes it through every reader, rule and repair.
func FuzzRepository(f *testing.F) {
	for i, name := range []string{
		"bases/terragrunt", "bases/flux-release", "bases/job-aws", "bases/job-azure", "bases/job-google",
		"rules/argo-generators", "rules/flux-variables", "rules/crossplane-aws", "rules/ack", "rules/aso-role-assignment", "rules/config-connector",
		"scripts/can-i-aws", "scripts/can-i-azure", "scripts/can-i-google",
	} {
		text, err := os.ReadFile(filepath.Join("testdata", name+".txtar"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(txtar.Format(&txtar.Archive{Files: txtar.Parse(text).Files})), uint8(i))
	}
	f.Fuzz(func(t *testing.T, archive string, followUp uint8) {
		exercise(t, treeOf(txtar.Parse([]byte(archive))), int(followUp))
	})
}
