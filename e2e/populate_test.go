//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// populate adds accounts with roles, and pods that have been injected. Each pod is a workload of its own, which is the most work.
func (c *cluster) populate(namespace string, accounts, pods int) {
	c.tb.Helper()
	ca, _ := os.ReadFile(c.file("ca.pem")) // without it the requests fail
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	create := func(resource string, count int, body func(i int) string) {
		var g errgroup.Group
		g.SetLimit(16)
		for i := range count {
			g.Go(func() error {
				request, _ := http.NewRequest(http.MethodPost, c.url+"/api/v1/namespaces/"+namespace+"/"+resource, strings.NewReader(body(i)))
				request.Header = http.Header{"Authorization": {"Bearer admin"}, "Content-Type": {"application/json"}}
				response, err := client.Do(request)
				if err != nil {
					return err
				}
				if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
					return fmt.Errorf("%s", text)
				}
				return response.Body.Close()
			})
		}
		if err := g.Wait(); err != nil {
			c.tb.Fatal(err)
		}
	}
	create("serviceaccounts", accounts, func(i int) string {
		return fmt.Sprintf(`{"metadata": {"name": "app-%[1]d", "annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::123456789012:role/app-%[1]d"}}}`, i)
	})
	create("pods", pods, func(i int) string {
		return fmt.Sprintf(`{"metadata": {"name": "pod-%[1]d", "labels": {"app": "app-%[2]d"}}, "spec": {"serviceAccountName": "app-%[2]d",
"volumes": [{"name": "aws-iam-token", "projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": "sts.amazonaws.com"}}]}}],
"containers": [{"name": "app", "image": "app", "volumeMounts": [{"name": "aws-iam-token", "mountPath": "/var/run/secrets/eks.amazonaws.com/serviceaccount"}],
"env": [{"name": "AWS_ROLE_ARN", "value": "arn:aws:iam::123456789012:role/app-%[2]d"},
{"name": "AWS_WEB_IDENTITY_TOKEN_FILE", "value": "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"}]}]}}`, i, i%accounts)
	})
}

// BenchmarkLargeCluster compares a live check with kubectl's own listing of the same objects.
func BenchmarkLargeCluster(b *testing.B) {
	c := startCluster(b, eksIssuer)
	c.apply(namespace("shop"))
	c.populate("shop", 1000, 10_000)
	for name, args := range map[string][]string{
		"kubectl": {tool("kubernetes", "kubectl"), "get", "pods,sa", "-A", "-o", "json"},
		"idpath":  {idpath(), "check", "--live", "--no-cloud", "-A", "--format", "json"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cmd := command(b, "", []string{"KUBECONFIG=" + c.file("kubeconfig")}, args...)
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "MiB")
				b.ReportMetric(float64(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())/float64(time.Second), "cpu-s")
			}
		})
	}
}
