//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func archive(files map[string]string) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for name, text := range files {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}) // a buffer takes all
		_, _ = w.Write([]byte(text))
	}
	_, _ = w.Close(), zipped.Close()
	return out.String()
}

func accountModule(name string) string {
	return `variable "role" {}
resource "kubernetes_service_account" "a" {
metadata {
name = "` + name + `"
annotations = { "eks.amazonaws.com/role-arn" = var.role }
}
}`
}

func accountChart(name string) map[string]string {
	return map[string]string{
		name + "/Chart.yaml":       "{apiVersion: v2, name: " + name + ", version: 1.2.0}",
		name + "/templates/a.yaml": account("default", name, `eks.amazonaws.com/role-arn: "{{ .Values.role }}"`),
	}
}

func TestDownload(t *testing.T) {
	tree := accountChart("git-chart")
	tree["modules/a/main.tf"] = accountModule("git-module")
	repository := writeTree(t, tree)
	run(t, repository, nil, "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && git tag v1 && git update-server-info").expect(0)

	digest := func(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
	layer, metadata := archive(accountChart("oci-chart")), `{"apiVersion": "v2", "name": "oci-chart", "version": "1.2.0"}`
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": {"mediaType": "application/vnd.cncf.helm.config.v1+json", "digest": %q, "size": %d},
"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": %q, "size": %d}]}`, digest(metadata), len(metadata), digest(layer), len(layer))
	pages := map[string]string{
		"/.well-known/terraform.json":              `{"modules.v1": "/modules/"}`,
		"/modules/shop/account/aws/versions":       `{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "1.4.0"}, {"version": "2.0.0"}]}]}`,
		"/modules/shop/account/aws/1.4.0/download": `{"location": "/module.tar.gz"}`,
		"/module.tar.gz":                           archive(map[string]string{"main.tf": accountModule("registry-module")}),
		"/escape.tar.gz":                           archive(map[string]string{"../../../escaped.tf": ""}),
		"/charts/index.yaml":                       `{apiVersion: v1, entries: {http-chart: [{apiVersion: v2, name: http-chart, version: 1.2.0, urls: [a.tgz]}]}}`,
		"/charts/a.tgz":                            archive(accountChart("http-chart")),
		"/v2/oci-chart/tags/list":                  `{"tags": ["1.2.0", "2.0.0"]}`,
		"/v2/oci-chart/manifests/1.2.0":            manifest, "/v2/oci-chart/manifests/" + digest(manifest): manifest,
		"/v2/oci-chart/blobs/" + digest(metadata): metadata, "/v2/oci-chart/blobs/" + digest(layer): layer,
	}
	var requests atomic.Int32
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, password, _ := r.BasicAuth()
		switch page, known := pages[r.URL.Path]; {
		case strings.HasPrefix(r.URL.Path, "/git/"):
			http.StripPrefix("/git", http.FileServer(http.Dir(repository+"/.git"))).ServeHTTP(w, r)
		case !known:
			http.NotFound(w, r)
		case strings.HasPrefix(r.URL.Path, "/modules/") && r.Header.Get("Authorization") != "Bearer hunter2",
			(strings.HasPrefix(r.URL.Path, "/charts/") || strings.HasPrefix(r.URL.Path, "/v2/")) && password != "hunter2":
			w.Header().Set("WWW-Authenticate", `Basic realm="a"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if w.Header().Set("Content-Type", "application/json"); page == manifest {
				w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
				w.Header().Set("Docker-Content-Digest", digest(manifest))
			}
			w.Header().Set("Content-Length", fmt.Sprint(len(page)))
			_, _ = w.Write([]byte(page))
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()

	fill := strings.NewReplacer("PLAIN", plain.Listener.Addr().String(), "SECURE", secure.Listener.Addr().String(), "ROLE", "arn:aws:iam::111122223333:policy/a", "; ", "\n").Replace
	home := writeTree(t, map[string]string{
		"ca.pem":                             string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})),
		".terraform.d/credentials.tfrc.json": fill(`{"credentials": {"SECURE": {"token": "hunter2"}}}`),
		".config/helm/repositories.yaml":     fill(`repositories: [{name: shop, url: "http://PLAIN/charts", username: a, password: hunter2}]`),
		".config/helm/registry/config.json":  fill(`{"auths": {"PLAIN": {"auth": "YTpodW50ZXIy"}}}`),
	})
	dir := writeTree(t, map[string]string{"main.tf": fill(`
module "registry" {; source = "SECURE/shop/account/aws"; version = "~> 1.0"; role = "ROLE"; }
module "git" {; source = "git::http://PLAIN/git//modules/a?ref=v1"; role = "ROLE"; }
module "escape" { source = "http://PLAIN/escape.tar.gz" }
module "gone" { source = "git::http://a:hunter2@PLAIN/gone" }
resource "helm_release" "http" {; name = "a"; chart = "shop/http-chart"; values = ["role: ROLE"]; }
resource "helm_release" "oci" {; name = "b"; repository = "oci://PLAIN"; chart = "oci-chart"; version = "1.x"; values = ["role: ROLE"]; }`),
		"app.yaml": fill(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a},
spec: {source: {repoURL: "http://PLAIN/git", targetRevision: v1, path: git-chart, helm: {valuesObject: {role: "ROLE"}}}}}`),
	})
	check := func(args ...string) result {
		return run(t, dir, []string{"HOME=" + home, "SSL_CERT_FILE=" + home + "/ca.pem"}, append([]string{idpath(), "check", "--verbose"}, args...)...)
	}
	found := []string{"default/registry-module", "default/git-module", "default/http-chart", "default/oci-chart", "default/git-chart", "5 broken", "!hunter2", "!.cache"}

	check().expect(0, "add --download")
	if n := requests.Load(); n != 0 {
		t.Errorf("%d requests without --download", n)
	}
	check("--download").expect(1, append(found, "downloading chart shop/http-chart", "module.escape (main.tf:11): its download failed", "module.gone (main.tf:12): its download failed")...)
	requests.Store(0)
	check().expect(1, found...)
	if n := requests.Load(); n != 0 {
		t.Errorf("%d requests with all in the cache", n)
	}
	if _, err := os.Stat(filepath.Join(home, ".cache/escaped.tf")); err == nil {
		t.Error("an archive wrote outside its folder")
	}
}
