//go:build unix

package cli

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idpath/idpath/internal/model/finding"
)

// Each copy has the same few workloads under the same names, which is the hardest case for joining them.
const workloadsInCopy = 5

// A layout is one way in which a repository grows.
type layout struct {
	// few is the smaller of the two sizes that are compared.
	few int
	// add puts one more copy of a fleet in a tree.
	add func(tree, fleet map[string]string, name string)
}

var layouts = map[string]layout{
	"roots": {few: 30, add: func(tree, fleet map[string]string, name string) {
		for file, text := range fleet {
			tree[name+"/"+file] = strings.NewReplacer(`project = "shop"`, `project = "`+name+`"`, "shop.", name+".").Replace(text)
		}
	}},
	// One root is read for 40 environments at most.
	"environments": {few: 4, add: func(tree, fleet map[string]string, name string) {
		tree["infra/main.tf"] = "variable \"cluster\" {}\n" + strings.ReplaceAll(fleet["main.tf"], `= "main"`, "= var.cluster")
		tree["infra/env/"+name+".tfvars"] = fmt.Sprintf("cluster = %q\n", name)
		tree["base/apps.yaml"] = fleet["apps.yaml"]
		tree["base/kustomization.yaml"] = "resources: [apps.yaml]\n"
		tree["overlays/"+name+"/kustomization.yaml"] = "resources: [../../base]\n"
	}},
}

const (
	gitHubProvider = `resource "aws_iam_openid_connect_provider" "github" {
  url            = "https://token.actions.githubusercontent.com"
  client_id_list = ["sts.amazonaws.com"]
}
`
	workflowRole = `resource "aws_iam_role" "NAME" {
  name = "NAME"
  assume_role_policy = jsonencode({ Statement = [{
    Effect    = "Allow", Action = "sts:AssumeRoleWithWebIdentity", Principal = { Federated = aws_iam_openid_connect_provider.github.arn }
    Condition = { StringEquals = { "token.actions.githubusercontent.com:sub" = "repo:octo-org/shop:ref:refs/heads/main" } }
  }] })
}
`
	workflowText = `on: {push: {branches: [main]}}
permissions: {id-token: write}
jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: aws-actions/configure-aws-credentials@v4
        with: {role-to-assume: "arn:aws:iam::123456789012:role/NAME", aws-region: eu-west-1}
`
)

// generateWorkflows writes workflows that each sign in as a role of their own.
func generateWorkflows(tb testing.TB, workflows int) string {
	tb.Helper()
	tree := map[string]string{".idpath.yaml": "version: 1\ngithub: {repository: octo-org/shop}\n", "ci/main.tf": gitHubProvider}
	for i := range workflows {
		name := fmt.Sprint("deploy-", i)
		tree["ci/main.tf"] += strings.ReplaceAll(workflowRole, "NAME", name)
		tree[".github/workflows/"+name+".yml"] = strings.ReplaceAll(workflowText, "NAME", name)
	}
	return writeTree(tb, tree)
}

func generateCopies(tb testing.TB, layout, kind string, copies int) string {
	tb.Helper()
	tree := map[string]string{}
	for i := range copies {
		layouts[layout].add(tree, fleetFiles(kind, workloadsInCopy), fmt.Sprintf("prod%03d", i))
	}
	return writeTree(tb, tree)
}

func TestGeneratedCopiesAreOK(t *testing.T) {
	for layout := range layouts {
		for kind := range fleets {
			if r := mustCheck(t, generateCopies(t, layout, kind, 3)); r.Count(finding.OK) != 3*workloadsInCopy || len(r.Findings) > 0 {
				t.Errorf("%s of %s: %d of %d paths are ok; findings: %v", layout, kind, r.Count(finding.OK), len(r.Paths), r.Findings)
			}
		}
	}
}

func TestGeneratedWorkflowsAreOK(t *testing.T) {
	if r := mustCheck(t, generateWorkflows(t, 3)); r.Count(finding.OK) != 3 || len(r.Findings) > 0 {
		t.Errorf("%d of %d paths are ok; findings: %v", r.Count(finding.OK), len(r.Paths), r.Findings)
	}
}

// BenchmarkGrowth reports how many times the time and the memory it takes to check ten times as much.
func BenchmarkGrowth(b *testing.B) {
	for _, kind := range slices.Sorted(maps.Keys(fleets)) {
		for _, name := range slices.Sorted(maps.Keys(layouts)) {
			b.Run(name+"/"+kind, func(b *testing.B) {
				compareSizes(b, generateCopies(b, name, kind, layouts[name].few), generateCopies(b, name, kind, 10*layouts[name].few))
			})
		}
		b.Run("workloads/"+kind, func(b *testing.B) { compareSizes(b, generateFleet(b, kind, 300), generateFleet(b, kind, 3000)) })
	}
	b.Run("workflows", func(b *testing.B) { compareSizes(b, generateWorkflows(b, 30), generateWorkflows(b, 300)) })
}

// compareSizes runs the program on two trees in turn, and reports the ratios of the medians.
func compareSizes(b *testing.B, dirs ...string) {
	b.Helper()
	var seconds, peaks [2][]float64
	for b.Loop() {
		for i, dir := range dirs {
			cmd := exec.CommandContext(b.Context(), "idpath", "check", "--format", "json")
			cmd.Dir = dir
			start := time.Now()
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
			peaks[i] = append(peaks[i], float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
		}
	}
	b.ReportMetric(median(seconds[1]), "s/large")
	b.ReportMetric(median(seconds[1])/median(seconds[0]), "time-ratio")
	b.ReportMetric(median(peaks[1])/median(peaks[0]), "memory-ratio")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
